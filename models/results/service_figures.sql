/* The NHS Talking Therapies outcomes by the month in which a course ended, overall and by site.
   Without an end_date, a course ends at its last assessment. Without any date, it counts only in the row for all
   months. A measure with nobody in its denominator has no row, and nor has any outcome in a dataset that never
   repeats both PHQ-9 and GAD-7. The rates are not adjusted for case mix. */
MODEL (
  name results.service_figures,
  kind FULL,
  grain (dataset, site, month, measure),
  audits (one_row_per(columns := (dataset, site, month, measure))),
  tags published,
  end '2020-01-01'
);

WITH last_seen AS (
  SELECT dataset, person_id, episode_id, MAX(date) AS last_date FROM results.assessments GROUP BY ALL
), followed_up AS (
  SELECT dataset
  FROM results.assessments
  WHERE instrument IN ('phq9', 'gad7') AND review = 2
  GROUP BY dataset
  HAVING COUNT(DISTINCT instrument) = 2
), sited AS (
  SELECT
    dataset,
    person_id,
    episode_id,
    CASE WHEN COUNT(site) OVER (PARTITION BY dataset) > 0 THEN COALESCE(site, '(missing)') END AS site
  FROM core.baselines
), flags AS (
  SELECT
    dataset,
    site,
    DATE_TRUNC('month', COALESCE(episodes.end_date, last_date, episodes.start_date))::DATE AS month,
    UNNEST(['finished_course', 'recovery', 'reliable_improvement', 'reliable_deterioration', 'reliable_recovery']) AS measure,
    UNNEST([is_counted, is_recovered, is_reliably_improved, is_reliably_deteriorated, is_reliably_recovered]) AS flag
  FROM results.episodes AS episodes
  JOIN sited USING (dataset, person_id, episode_id)
  LEFT JOIN last_seen USING (dataset, person_id, episode_id)
  WHERE is_finished
), counts AS (
  SELECT dataset, measure, site, month, COUNT(*) AS denominator, SUM(flag::INT) AS numerator
  FROM flags
  WHERE flag IS NOT NULL AND (measure = 'finished_course' OR dataset IN (SELECT dataset FROM followed_up))
  GROUP BY dataset, measure, CUBE (site, month)
  HAVING (GROUPING(site) = 1 OR site IS NOT NULL) AND (GROUPING(month) = 1 OR month IS NOT NULL)
), wilson AS (
  SELECT
    *,
    1.959963984540054::DOUBLE AS z,
    (numerator + z * z / 2) / (denominator + z * z) AS centre,
    z * SQRT(numerator * (denominator - numerator) / denominator + z * z / 4) / (denominator + z * z) AS half_width
  FROM counts
)
SELECT
  dataset::TEXT,
  site::TEXT, -- NULL for all sites
  month::DATE, -- The month's first day; NULL for all months
  measure::TEXT, -- finished_course (two or more contacts), recovery, reliable_improvement, reliable_deterioration or reliable_recovery
  numerator::INT, -- Episodes that meet the measure
  denominator::INT, -- Ended episodes for finished_course; finished courses, less those known not to have begun as a case, for the two recoveries; otherwise finished courses
  (numerator / denominator)::DOUBLE AS rate, -- The numerator over the denominator
  GREATEST(centre - half_width, 0)::DOUBLE AS ci_lower, -- The lower end of Wilson's 95% interval, which takes episodes as independent
  LEAST(centre + half_width, 1)::DOUBLE AS ci_upper,
  (
    LAST_DAY(month) > as_of - CASE WHEN has_end_dates THEN 0 ELSE idle_days END
  )::BOOLEAN AS is_provisional -- Whether more courses can still turn out to have ended in the month
FROM wilson
JOIN core.datasets USING (dataset)
