/* Each predictor's rank by lasso and by forest, for each outcome. `effects` has the strengths behind them. */
MODEL (
  name results.three_way_rankings,
  blueprints @workspace_settings('study_kinds'),
  kind VIEW,
  grain (study, outcome, position),
  tags published,
  end '2020-01-01'
);

SELECT
  study::TEXT,
  outcome::TEXT,
  position::INT, -- Its place by rank sum, from 1
  term::TEXT, -- The predictor, or one level of it
  lasso_rank::DOUBLE, -- By the size of its mean coefficient
  forest_rank::DOUBLE, -- By its mean Gini importance
  rank_sum::DOUBLE, -- The two ranks added
  is_before_elbow::BOOLEAN, -- Whether the automatic elbow keeps it
  is_selected::BOOLEAN -- Whether the model uses it: by the elbow, or by `keep`
FROM @every_finding(
  three_way_rankings, outcome::TEXT, position::INT, term::TEXT, lasso_rank::DOUBLE, forest_rank::DOUBLE,
  rank_sum::DOUBLE, is_before_elbow::BOOLEAN, is_selected::BOOLEAN, kind := 'three_way'
) AS findings
