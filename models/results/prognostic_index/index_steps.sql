/* Every look at every candidate in the staged selection of a prognostic index. */
MODEL (
  name results.index_steps,
  blueprints @workspace_settings('study_kinds'),
  kind VIEW,
  grain (study, model, step, term),
  tags published,
  end '2020-01-01'
);

SELECT
  study::TEXT,
  model::TEXT, -- served, or alternate (without baseline severity)
  step::INT, -- The step, from 1
  stage::TEXT, -- screen, a domain, combined, or partial r2
  action::TEXT, -- screen, add, remove or prune
  term::TEXT, -- The predictor; a category counts as one
  p_value::DOUBLE, -- Of the F test, given the others in the model
  partial_r2::DOUBLE, -- What it adds to R²
  is_selected::BOOLEAN, -- Whether it is in the model after this step
  r2::DOUBLE -- That model's R² on the rows that chose it
FROM @every_finding(
  index_steps, model::TEXT, step::INT, stage::TEXT, action::TEXT, term::TEXT, p_value::DOUBLE, partial_r2::DOUBLE,
  is_selected::BOOLEAN, r2::DOUBLE, kind := 'prognostic_index'
) AS findings
