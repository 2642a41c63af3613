/* Each dataset's calendar. `as_of` comes from its settings or its data, never the clock.
   It is the last date of activity. A later start_date or end_date is a plan, unless under 3 episodes are still in
   treatment, and it comes within the median time between assessments or from the last one to discharge (31 days at most).
   Enrolment plays no part: cover often runs on past the last day that the claims report. */
MODEL (name core.datasets, kind FULL, grain dataset, audits (one_row_per(columns := (dataset))), end '2020-01-01');

WITH episodes AS (
  SELECT
    dataset,
    person_id,
    ARG_MAX(date, (file, "row")) FILTER (WHERE name = 'start_date') AS start_date,
    ARG_MAX(date, (file, "row")) FILTER (WHERE name = 'end_date') AS end_date
  FROM input.episodes
  WHERE problem IS NULL AND name IN ('person_id', 'start_date', 'end_date')
  GROUP BY dataset, person_id, episode_id
), ends AS (
  -- Without dated activity, the episodes' own dates are all that there is.
  SELECT dataset, last_date, has_dated_assessments FROM core.activity_ends
  UNION ALL
  SELECT dataset, MAX(date), FALSE
  FROM (
    SELECT dataset, date, QUANTILE_DISC(date, 0.9) OVER (PARTITION BY dataset) AS late_date
    FROM (SELECT dataset, UNNEST([start_date, end_date]) AS date FROM episodes) AS episode_dates
  ) AS ranked
  WHERE date <= late_date + 365 AND dataset NOT IN (SELECT dataset FROM core.activity_ends)
  GROUP BY dataset
), last_records AS (
  SELECT
    dataset,
    person_id,
    MAX(date) AS last_record_date,
    (MAX(date) - MIN(date)) / NULLIF(COUNT(DISTINCT date) - 1, 0) AS assessment_interval
  FROM core.activity
  JOIN ends USING (dataset)
  WHERE date <= last_date AND origin IN ('assessment', 'day')
  GROUP BY ALL
), timed AS (
  SELECT
    *,
    CASE WHEN end_date BETWEEN last_record_date AND last_date THEN end_date - last_record_date END AS discharge_delay
  FROM episodes
  JOIN ends USING (dataset)
  LEFT JOIN last_records USING (dataset, person_id)
), limited AS (
  SELECT
    *,
    last_date + LEAST(
      GREATEST(MEDIAN(discharge_delay) OVER (PARTITION BY dataset), MEDIAN(assessment_interval) OVER (PARTITION BY dataset)),
      31
    )::INT AS last_discharge_date
  FROM timed
), calendars AS (
  SELECT
    dataset,
    COUNT_IF(last_record_date > last_date - 28 AND COALESCE(end_date > last_discharge_date, TRUE)) AS in_treatment_count,
    GREATEST(
      MAX(CASE WHEN start_date <= last_discharge_date THEN start_date END),
      MAX(CASE WHEN end_date <= last_discharge_date THEN end_date END)
    ) AS last_episode_date,
    MIN(end_date) AS first_end_date
  FROM limited
  GROUP BY dataset
)
SELECT
  dataset::TEXT,
  COALESCE(
    settings.as_of, GREATEST(last_date, CASE WHEN in_treatment_count < 3 THEN last_episode_date END)
  )::DATE AS as_of,
  (settings.as_of IS NOT NULL)::BOOLEAN AS is_as_of_set,
  (GREATEST(last_date, settings.as_of) + 365)::DATE AS last_plausible_date,
  is_simulated::BOOLEAN,
  idle_days::INT,
  baseline_days::INT,
  has_episodes::BOOLEAN,
  COALESCE(first_end_date <= GREATEST(last_date, settings.as_of) + 365, FALSE)::BOOLEAN AS has_end_dates,
  COALESCE(has_dated_assessments, FALSE)::BOOLEAN AS has_dated_assessments
FROM input.datasets AS settings
LEFT JOIN ends USING (dataset)
LEFT JOIN calendars USING (dataset)
