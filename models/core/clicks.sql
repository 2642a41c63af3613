/* Clicks, with repeats counted once. Identical rows with a time of day are one click. Without a time they
   may be several, so they count as often as the fullest file has them, and fall at the end of their day:
   no forecast made that day can have seen them. */
MODEL (name core.clicks, kind FULL, grain (episode_number, kind_number, moment), end '2020-01-01');

WITH in_each_file AS (
  SELECT
    episode_number,
    kind_number,
    day + COALESCE(time_of_day, 1 - 1e-9) AS moment,
    CASE WHEN time_of_day IS NULL THEN HASH(file) END AS untimed_file,
    COUNT(*) AS clicks
  FROM core.timed_interactions AS clicked
  JOIN core.interaction_kinds AS kinds
    ON kinds.action = clicked.action
    AND kinds.section IS NOT DISTINCT FROM clicked.section
    AND kinds.topic IS NOT DISTINCT FROM clicked.topic
  WHERE problem IS NULL
  GROUP BY ALL
)
SELECT
  episode_number::INT,
  kind_number::INT,
  moment::DOUBLE,
  MAX(CASE WHEN untimed_file IS NULL THEN 1 ELSE clicks END)::INT AS clicks
FROM in_each_file
GROUP BY ALL
ORDER BY episode_number -- Counting by period is then several times faster, and needs little memory
