/* The Aalen-Johansen risk of the target and of death without it, from the landmark. */
MODEL (
  name results.cumulative_incidence,
  blueprints @workspace_settings('study_kinds'),
  kind VIEW,
  grain (study, dataset, subgroup, event, day),
  tags published,
  end '2020-01-01'
);

SELECT
  study::TEXT,
  dataset::TEXT,
  subgroup::TEXT,
  event::TEXT, -- target or death
  day::INT, -- Days since the landmark
  at_risk::INT, -- People still followed on that day
  incidence::DOUBLE, -- The share who have had the event by then
  ci_lower::DOUBLE,
  ci_upper::DOUBLE
FROM @every_finding(
  cumulative_incidence, dataset::TEXT, subgroup::TEXT, event::TEXT, day::INT, at_risk::INT, incidence::DOUBLE,
  ci_lower::DOUBLE, ci_upper::DOUBLE, kind := 'progression'
) AS findings
