/* How many episodes remain in a study after each criterion. */
MODEL (
  name results.attrition,
  blueprints @workspace_settings('study_kinds'),
  kind VIEW,
  grain (study, dataset, step),
  tags published,
  end '2020-01-01'
);

SELECT
  study::TEXT,
  dataset::TEXT,
  step::INT, -- The order in which criteria apply; 0 is before any
  criterion::TEXT, -- The condition, as written
  remaining::INT -- Episodes that meet this criterion and all before it
FROM @every_study(attrition, dataset::TEXT, step::INT, criterion::TEXT, remaining::INT) AS steps
