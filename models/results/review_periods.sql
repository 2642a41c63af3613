/* Each review period, which runs from a scored sitting up to the next, with the clicks made in it. */
MODEL (
  name results.review_periods,
  kind FULL,
  grain (dataset, person_id, episode_id, instrument, review),
  tags published,
  end '2020-01-01'
);

WITH counts AS (
  SELECT episode_number, instrument, period, SUM(clicks) AS clicks FROM core.period_clicks GROUP BY ALL
), logged AS (
  SELECT DISTINCT dataset FROM core.courses WHERE episode_number IN (SELECT episode_number FROM core.clicks)
)
SELECT
  courses.dataset::TEXT,
  person_id::TEXT,
  episode_id::TEXT,
  scores.instrument::TEXT,
  review::INT, -- The review that opens the period
  day::INT AS start_day, -- The day of that review
  LEAD(day) OVER (PARTITION BY scores.episode_number, scores.instrument ORDER BY review)::INT AS end_day, -- The day of the next review; NULL for the last
  CASE WHEN logged.dataset IS NOT NULL THEN COALESCE(during.clicks, 0) END::INT AS interactions, -- Clicks in the period; NULL if the dataset has none at all
  CASE WHEN logged.dataset IS NOT NULL THEN COALESCE(earlier.clicks, 0) END::INT AS interactions_before -- Clicks in the period before, the latest that a forecast at this review sees
FROM core.scores AS scores
JOIN core.courses AS courses ON courses.episode_number = scores.episode_number
LEFT JOIN logged ON logged.dataset = courses.dataset
LEFT JOIN counts AS during
  ON during.episode_number = scores.episode_number AND during.instrument = scores.instrument AND during.period = review
LEFT JOIN counts AS earlier
  ON earlier.episode_number = scores.episode_number AND earlier.instrument = scores.instrument AND earlier.period = review - 1
