/* The cut behind each study's rule of thumb, and how stable it is. */
MODEL (
  name results.response_rule_cuts,
  blueprints @workspace_settings('study_kinds'),
  kind VIEW,
  grain (study),
  tags published,
  end '2020-01-01'
);

SELECT
  study::TEXT,
  term::TEXT, -- The predictor that the rule uses
  cut::DOUBLE, -- The highest value on the lower side; NULL for a category
  stability::DOUBLE, -- The share of imputations whose own tree makes the same cut; NULL if nothing was imputed
  imputations::INT -- How many there were; 1 if nothing was missing
FROM @every_finding(
  response_rule_cuts, term::TEXT, cut::DOUBLE, stability::DOUBLE, imputations::INT, kind := 'response_rule'
) AS findings
