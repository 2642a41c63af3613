/* Who has a dated assessment, click or claim on which date. A `day` counts from its episode's given start_date. */
MODEL (name core.activity, kind VIEW, optimize_query TRUE, end '2020-01-01');

WITH undated AS (
  SELECT dataset, person_id, episode_id, day FROM input.assessments WHERE problem IS NULL AND date IS NULL
  UNION ALL
  SELECT dataset, person_id, episode_id, day FROM input.interactions WHERE problem IS NULL AND date IS NULL
), starts AS (
  SELECT dataset, person_id, episode_id, MAX(date) AS start_date
  FROM input.episodes
  WHERE problem IS NULL AND name = 'start_date'
  GROUP BY ALL
)
SELECT dataset::TEXT, person_id::TEXT, date::DATE, 'assessment'::TEXT AS origin
FROM input.assessments
WHERE problem IS NULL AND date IS NOT NULL
UNION ALL
SELECT dataset, person_id, date, 'interaction' FROM input.interactions WHERE problem IS NULL AND date IS NOT NULL
UNION ALL
SELECT dataset, person_id, date, 'claim' FROM input.claims WHERE problem IS NULL AND date IS NOT NULL
UNION ALL
SELECT undated.dataset, undated.person_id, start_date + day, 'day'
FROM undated
JOIN starts ON starts.dataset = undated.dataset AND starts.person_id = undated.person_id
WHERE day IS NOT NULL AND COALESCE(starts.episode_id = undated.episode_id, TRUE)
