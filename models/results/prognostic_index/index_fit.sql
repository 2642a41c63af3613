/* The Hosmer-Lemeshow test of the logistic model of the event on a prognostic index. */
MODEL (
  name results.index_fit,
  blueprints @workspace_settings('study_kinds'),
  kind VIEW,
  grain (study, dataset, model),
  tags published,
  end '2020-01-01'
);

SELECT
  study::TEXT,
  dataset::TEXT,
  split::TEXT,
  model::TEXT, -- served, alternate (without baseline severity), or complete_cases (served, where none of its predictors is missing)
  chi_squared::DOUBLE, -- Over tenths of the predictions, unweighted
  degrees_of_freedom::INT, -- The number of groups, less two unless the dataset is external
  p_value::DOUBLE -- A small one suggests poor calibration
FROM @every_finding(
  index_fit, dataset::TEXT, split::TEXT, model::TEXT, chi_squared::DOUBLE, degrees_of_freedom::INT, p_value::DOUBLE,
  kind := 'prognostic_index'
) AS findings
