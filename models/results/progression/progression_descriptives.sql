/* Each predictor among those with and without the event, unweighted. Censored people are left out. */
MODEL (
  name results.progression_descriptives,
  blueprints @workspace_settings('study_kinds'),
  kind VIEW,
  grain (study, dataset, variable, level, has_event),
  tags published,
  end '2020-01-01'
);

SELECT
  study::TEXT,
  dataset::TEXT,
  variable::TEXT, -- The predictor
  level::TEXT, -- One of its categories; NULL for a number
  has_event::BOOLEAN, -- The group
  n::INT, -- People in the group with that level, or with a value
  share::DOUBLE, -- Their share of the group, for a category
  mean::DOUBLE, -- The mean, for a number
  sd::DOUBLE, -- The standard deviation, for a number
  test::TEXT, -- chi_squared or t_test
  p_value::DOUBLE -- Two-sided, for the variable as a whole
FROM @every_finding(
  progression_descriptives, dataset::TEXT, variable::TEXT, level::TEXT, has_event::BOOLEAN, n::INT, share::DOUBLE,
  mean::DOUBLE, sd::DOUBLE, test::TEXT, p_value::DOUBLE, kind := 'progression'
) AS findings
