/* A point on a ROC, calibration or net-benefit curve, for the served model and the comparator.
   A progression study also has the ROC curves of its paper's models. */
MODEL (
  name results.curves,
  blueprints @workspace_settings('study_kinds'),
  kind VIEW,
  grain (study, dataset, model, outcome, split, review, subgroup, curve, x),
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
  curve::TEXT, -- roc, calibration, net_benefit, or net_benefit_of_all (calling every row an event)
  x::DOUBLE, -- The false positive rate, the mean prediction in a tenth of the rows, or the threshold
  y::DOUBLE, -- The sensitivity, the observed mean, or the net benefit
  y_lower::DOUBLE, -- The lower end of y's 95% interval; NULL for roc
  y_upper::DOUBLE -- The upper end of y's 95% interval; NULL for roc
FROM @every_finding(
  curves, dataset::TEXT, model::TEXT, outcome::TEXT, split::TEXT, review::INT, subgroup::TEXT, curve::TEXT,
  x::DOUBLE, y::DOUBLE, y_lower::DOUBLE, y_upper::DOUBLE
) AS findings
