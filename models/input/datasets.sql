/* Each dataset's settings, from caseness.yaml. */
MODEL (
  name input.datasets,
  blueprints @workspace_settings('datasets'),
  kind VIEW,
  grain dataset,
  end '2020-01-01'
);

SELECT
  (setting ->> 'dataset')::TEXT AS dataset,
  (setting ->> 'as_of')::DATE AS as_of,
  (setting ->> 'simulated')::BOOLEAN AS is_simulated,
  (setting ->> 'idle_days')::INT AS idle_days,
  (setting ->> 'baseline_days')::INT AS baseline_days,
  (setting ->> 'has_episodes')::BOOLEAN AS has_episodes,
  (setting ->> 'has_enrollment')::BOOLEAN AS has_enrollment
FROM UNNEST(@datasets::JSON::JSON[]) AS settings(setting)
