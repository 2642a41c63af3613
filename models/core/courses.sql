/* When each episode started, and whether it has finished.
   Without a start_date, it starts at its first assessment, or failing that its first click.
   Where a dataset gives no end dates, an episode finishes after `idle_days` of silence; with `day` data,
   every episode is finished. */
MODEL (
  name core.courses,
  kind FULL,
  grain episode_number,
  audits (one_row_per(columns := (episode_number))),
  end '2020-01-01'
);

WITH assessed AS (
  SELECT
    episode_number,
    -- Dates cannot be lined up with bare days, unless some row gives both.
    COALESCE(MIN(date - day), CASE WHEN COUNT(date) = COUNT(*) THEN MIN(date) END) AS first_date,
    MAX(date) AS last_date
  FROM core.placed_assessments
  WHERE problem IS NULL
  GROUP BY episode_number
), clicked AS (
  SELECT episode_number, MIN(date) AS first_date, MAX(date) AS last_date
  FROM core.placed_interactions
  WHERE problem IS NULL
  GROUP BY episode_number
), dated AS (
  SELECT
    referrals.*,
    COALESCE(
      start_date, assessed.first_date, CASE WHEN assessed.episode_number IS NULL THEN clicked.first_date END
    ) AS first_date,
    GREATEST(start_date, assessed.last_date, clicked.last_date) AS last_date
  FROM core.referrals AS referrals
  LEFT JOIN assessed ON assessed.episode_number = referrals.episode_number
  LEFT JOIN clicked ON clicked.episode_number = referrals.episode_number
)
SELECT
  episode_number::INT,
  dataset::TEXT,
  person_id::TEXT,
  episode_id::TEXT,
  first_date::DATE AS start_date,
  end_date::DATE,
  treatment_contacts::DOUBLE,
  CASE
    WHEN has_end_dates THEN COALESCE(end_date <= as_of, FALSE)
    WHEN has_dated_assessments THEN COALESCE(as_of - last_date >= idle_days, TRUE)
    ELSE TRUE
  END::BOOLEAN AS is_finished,
  CASE WHEN has_end_dates OR has_dated_assessments THEN as_of - first_date END::INT AS elapsed_days
FROM dated
JOIN core.datasets USING (dataset)
