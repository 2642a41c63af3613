/* `core.datasets`, as the claims models read it. Without claims it reads nothing, so that they are never rebuilt. */
MODEL (name core.claims_calendar, kind VIEW, blueprints @workspace_settings('has_claims'), end '2020-01-01');

SELECT dataset::TEXT, as_of::DATE, last_plausible_date::DATE
FROM @IF(
  @has_claims = 'true',
  core.datasets,
  (SELECT NULL AS dataset, NULL AS as_of, NULL AS last_plausible_date WHERE FALSE)
) AS datasets
