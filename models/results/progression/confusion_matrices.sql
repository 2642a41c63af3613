/* Each model's calls against what happened, at its own threshold. */
MODEL (
  name results.confusion_matrices,
  blueprints @workspace_settings('study_kinds'),
  kind VIEW,
  grain (study, dataset, model, split, verdict),
  tags published,
  end '2020-01-01'
);

SELECT
  study::TEXT,
  dataset::TEXT,
  model::TEXT,
  split::TEXT,
  verdict::TEXT,
  n::INT, -- People
  weighted_share::DOUBLE -- Their share of everyone judged, with censoring weights
FROM @every_finding(
  confusion_matrices, dataset::TEXT, model::TEXT, split::TEXT, verdict::TEXT, n::INT, weighted_share::DOUBLE,
  kind := 'progression'
) AS findings
