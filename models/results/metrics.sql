/* One figure on how well a model predicts, with a 95% interval that allows for clusters. */
MODEL (
  name results.metrics,
  blueprints @workspace_settings('study_kinds'),
  kind VIEW,
  grain (study, dataset, model, outcome, split, review, subgroup, metric),
  audits (one_row_per(columns := (study, dataset, model, outcome, split, review, subgroup, metric))),
  tags published,
  end '2020-01-01'
);

SELECT
  study::TEXT,
  dataset::TEXT,
  model::TEXT,
  outcome::TEXT,
  split::TEXT,
  review::INT, -- The review at which the predictions were made; NULL for all
  subgroup::TEXT,
  metric::TEXT, -- Which figure this is
  value::DOUBLE, -- The estimate
  ci_lower::DOUBLE,
  ci_upper::DOUBLE,
  n::INT -- The predictions that it rests on
FROM @every_finding(
  metrics, dataset::TEXT, model::TEXT, outcome::TEXT, split::TEXT, review::INT, subgroup::TEXT, metric::TEXT,
  value::DOUBLE, ci_lower::DOUBLE, ci_upper::DOUBLE, n::INT
) AS findings
