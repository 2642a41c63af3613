/* The event rate in each quarter of a prognostic index. */
MODEL (
  name results.index_quartiles,
  blueprints @workspace_settings('study_kinds'),
  kind VIEW,
  grain (study, dataset, model, quartile),
  tags published,
  end '2020-01-01'
);

SELECT
  study::TEXT,
  dataset::TEXT,
  split::TEXT,
  model::TEXT, -- served, alternate (without baseline severity), or complete_cases (served, where none of its predictors is missing)
  quartile::INT, -- From 1, the lowest expected scores. Ties stay together.
  index_from::DOUBLE, -- The lowest index in it
  index_to::DOUBLE, -- The highest index in it
  n::INT, -- Episodes
  expected_rate::DOUBLE, -- Their mean predicted chance of the event
  event_rate::DOUBLE, -- The share with the event
  ci_lower::DOUBLE,
  ci_upper::DOUBLE
FROM @every_finding(
  index_quartiles, dataset::TEXT, split::TEXT, model::TEXT, quartile::INT, index_from::DOUBLE, index_to::DOUBLE,
  n::INT, expected_rate::DOUBLE, event_rate::DOUBLE, ci_lower::DOUBLE, ci_upper::DOUBLE, kind := 'prognostic_index'
) AS findings
