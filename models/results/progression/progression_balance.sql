/* How far each time-varying confounder differs between exposed and unexposed person-years, in standard deviations,
   given the year, earlier exposure and the fixed predictors. */
MODEL (
  name results.progression_balance,
  blueprints @workspace_settings('study_kinds'),
  kind VIEW,
  grain (study, term),
  tags published,
  end '2020-01-01'
);

SELECT
  study::TEXT,
  term::TEXT, -- The confounder
  unweighted::DOUBLE, -- Before weighting
  weighted::DOUBLE -- After weighting; under 0.1 either way is usually called balanced
FROM @every_finding(
  progression_balance, term::TEXT, unweighted::DOUBLE, weighted::DOUBLE, kind := 'progression'
) AS findings
