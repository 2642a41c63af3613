/* What was known about each episode at its start. Studies draw their conditions and predictors from here. */
MODEL (
  name core.baselines,
  kind FULL,
  blueprints @workspace_settings('characteristics', 'instrument_names'),
  grain (dataset, person_id, episode_id),
  audits (one_row_per(columns := (dataset, person_id, episode_id))),
  tags published,
  end '2020-01-01'
);

WITH facts AS (
  SELECT dataset, person_id, episode_id, name, text, number FROM core.episode_values
  UNION ALL
  SELECT dataset, person_id, episode_id, instrument, NULL, baseline
  FROM core.scores
  JOIN core.courses USING (episode_number)
  WHERE review = 1
)
SELECT
  dataset::TEXT,
  person_id::TEXT,
  episode_id::TEXT,
  start_date::DATE, -- As given, or else the date of the first assessment
  @baseline_columns()
FROM core.courses
LEFT JOIN @baseline_lists() AS lists USING (dataset, person_id, episode_id)
