/* Whether the event is a poor outcome, such as `score >= 10`: one that the worst scores meet and the best do not. */
MODEL (name study_@{study}.direction, kind VIEW, blueprints @study_blueprints('forecast'), end '2020-01-01');

WITH supposed AS (
  SELECT is_worst, instrument, (min + max) / 2 AS baseline, CASE WHEN is_worst = (higher_is = 'worse') THEN max ELSE min END AS total
  FROM core.instruments
  CROSS JOIN (VALUES (TRUE), (FALSE)) AS ends(is_worst)
), judged AS (
  SELECT is_worst, @meets('event', supposed.total) AS has_event FROM supposed GROUP BY is_worst
)
SELECT COALESCE(BOOL_AND(has_event = is_worst), FALSE)::BOOLEAN AS is_event_poor FROM judged
