/* One estimate from a study's final fit, for the methods that give any. */
MODEL (
  name results.effects,
  blueprints @workspace_settings('study_kinds'),
  kind VIEW,
  grain (study, model, outcome, term, measure),
  tags published,
  end '2020-01-01'
);

SELECT
  study::TEXT,
  model::TEXT,
  outcome::TEXT,
  term::TEXT, -- The predictor, or one level of it
  measure::TEXT, -- coefficient, odds_ratio or importance
  value::DOUBLE, -- The estimate
  ci_lower::DOUBLE,
  ci_upper::DOUBLE,
  p_value::DOUBLE -- Two-sided, where there is a test
FROM @every_finding(
  effects, model::TEXT, outcome::TEXT, term::TEXT, measure::TEXT, value::DOUBLE, ci_lower::DOUBLE,
  ci_upper::DOUBLE, p_value::DOUBLE
) AS findings
