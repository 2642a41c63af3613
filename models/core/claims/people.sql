/* Everyone with a claim or an enrolment record.
   Of several dates of death, the earliest holds that no claim or start of cover follows by over 31 days; else the latest. */
MODEL (name core.people, kind FULL, grain (dataset, person_id), end '2020-01-01');

WITH recorded AS (
  SELECT dataset, person_id, MIN(death_date) AS first_death, MAX(death_date) AS last_death, MAX(date) AS last_activity
  FROM (
    SELECT dataset, person_id, death_date, start_date AS date FROM input.enrollment WHERE problem IS NULL
    UNION ALL
    SELECT dataset, person_id, NULL, date FROM input.claims WHERE problem IS NULL
  ) AS records
  GROUP BY dataset, person_id
), uncontradicted AS (
  SELECT dataset, person_id, MIN(death_date) AS death_date
  FROM input.enrollment
  JOIN recorded USING (dataset, person_id)
  WHERE problem IS NULL AND first_death < last_death AND last_activity <= death_date + 31
  GROUP BY dataset, person_id
), mentioned AS (
  SELECT dataset, person_id, COALESCE(death_date, last_death) AS death_date
  FROM recorded
  LEFT JOIN uncontradicted USING (dataset, person_id)
)
SELECT
  -- In key order like an episode's, and negative so that the two never meet.
  (ROW_NUMBER() OVER (ORDER BY dataset, person_id) - 2000000000)::INT AS episode_number,
  dataset::TEXT,
  person_id::TEXT,
  CASE WHEN death_date <= as_of THEN death_date END::DATE AS death_date
FROM mentioned
JOIN core.claims_calendar USING (dataset)
