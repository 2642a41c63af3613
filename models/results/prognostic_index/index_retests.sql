/* Each chosen predictor, tested again in each imputation of the rows that chose it. */
MODEL (
  name results.index_retests,
  blueprints @workspace_settings('study_kinds'),
  kind VIEW,
  grain (study, model, term, imputation),
  tags published,
  end '2020-01-01'
);

SELECT
  study::TEXT,
  model::TEXT, -- served, or alternate (without baseline severity)
  term::TEXT, -- The predictor
  imputation::INT, -- The imputation, from 1
  p_value::DOUBLE, -- Of the F test, given the other chosen predictors
  partial_r2::DOUBLE -- What it adds to R²
FROM @every_finding(
  index_retests, model::TEXT, term::TEXT, imputation::INT, p_value::DOUBLE, partial_r2::DOUBLE,
  kind := 'prognostic_index'
) AS findings
