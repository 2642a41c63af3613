/* Each regression of a baseline method's final fit, as SQL that gives its probability or score. */
MODEL (
  name results.equations,
  blueprints @workspace_settings('study_kinds'),
  kind VIEW,
  grain (study, model, outcome),
  tags published,
  end '2020-01-01'
);

SELECT
  study::TEXT,
  model::TEXT, -- served, or the model whose coefficients are in `effects`
  outcome::TEXT,
  sql::TEXT -- An expression on `baselines`. It is NULL where one of its predictors is missing.
FROM @every_finding(equations, model::TEXT, outcome::TEXT, sql::TEXT) AS findings
