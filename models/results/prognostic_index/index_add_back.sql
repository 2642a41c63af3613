/* What each predictor left out of a prognostic index would add to it. */
MODEL (
  name results.index_add_back,
  blueprints @workspace_settings('study_kinds'),
  kind VIEW,
  grain (study, model, term),
  tags published,
  end '2020-01-01'
);

SELECT
  study::TEXT,
  model::TEXT, -- served, or alternate (without baseline severity)
  term::TEXT, -- The predictor
  p_value::DOUBLE, -- Of the F test, given the index's predictors
  partial_r2::DOUBLE -- What it would add to R² on the training rows
FROM @every_finding(
  index_add_back, model::TEXT, term::TEXT, p_value::DOUBLE, partial_r2::DOUBLE, kind := 'prognostic_index'
) AS findings
