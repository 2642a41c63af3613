/* Every episode, with its dates as given. Without an episodes input, a person has one episode for each
   episode_id seen, or else one whose episode_id is their person_id. */
MODEL (
  name core.referrals,
  kind FULL,
  grain (dataset, person_id, episode_id),
  audits (one_row_per(columns := (dataset, person_id, episode_id))),
  end '2020-01-01'
);

WITH mentioned AS (
  SELECT dataset, person_id, episode_id, has_episodes, MIN(date) AS first_date
  FROM (
    SELECT dataset, person_id, episode_id, date FROM input.assessments WHERE problem IS NULL AND caution IS NULL
    UNION ALL
    SELECT dataset, person_id, episode_id, date FROM input.interactions WHERE problem IS NULL
  ) AS records
  JOIN core.datasets USING (dataset)
  WHERE date IS NULL OR date <= as_of
  GROUP BY ALL
), episodes AS (
  SELECT
    dataset,
    person_id,
    episode_id,
    MAX(CASE WHEN name = 'start_date' THEN date END) AS start_date,
    MAX(CASE WHEN name = 'end_date' THEN date END) AS end_date,
    MAX(CASE WHEN name = 'treatment_contacts' THEN number END) AS treatment_contacts
  FROM core.episode_values
  GROUP BY ALL
  UNION ALL
  SELECT dataset, person_id, COALESCE(mentioned.episode_id, person_id), NULL, NULL, NULL
  FROM mentioned
  WHERE NOT has_episodes
  QUALIFY episode_id IS NOT NULL OR COUNT(episode_id) OVER (PARTITION BY dataset, person_id) = 0
)
SELECT
  -- A compact stand-in for the key, in key order. It changes from run to run, and is never published.
  ROW_NUMBER() OVER (ORDER BY dataset, person_id, episode_id)::INT AS episode_number,
  dataset::TEXT,
  person_id::TEXT,
  episode_id::TEXT,
  start_date::DATE,
  end_date::DATE,
  treatment_contacts::DOUBLE,
  first_date::DATE AS first_mentioned_date
FROM episodes
LEFT JOIN mentioned USING (dataset, person_id, episode_id)
