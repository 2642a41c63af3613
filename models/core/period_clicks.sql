/* Clicks by review period. Period n runs from review n up to review n + 1; period 0 is before the first. */
MODEL (name core.period_clicks, kind VIEW, end '2020-01-01');

WITH periods AS (
  SELECT
    episode_number, instrument, review AS period, moment AS opens,
    LEAD(moment, 1, 1e9) OVER (PARTITION BY episode_number, instrument ORDER BY review) AS closes
  FROM core.scores
  UNION ALL
  SELECT episode_number, instrument, 0, -1e9, moment FROM core.scores WHERE review = 1
)
SELECT episode_number::INT, instrument::TEXT, period::INT, kind_number::INT, clicks::INT
FROM core.clicks
JOIN periods USING (episode_number)
WHERE opens <= moment AND moment < closes
