/* A candidate predictor at a step of a study's final fit, for the methods that select predictors. */
MODEL (
  name results.selection,
  blueprints @workspace_settings('study_kinds'),
  kind VIEW,
  grain (study, model, outcome, step, term),
  tags published,
  end '2020-01-01'
);

SELECT
  study::TEXT,
  model::TEXT,
  outcome::TEXT,
  step::INT, -- The step of the selection, from 1
  term::TEXT, -- The candidate predictor
  score::DOUBLE, -- What the step judged it by
  is_selected::BOOLEAN -- Whether the step chose it
FROM @every_finding(selection, model::TEXT, outcome::TEXT, step::INT, term::TEXT, score::DOUBLE, is_selected::BOOLEAN) AS findings
