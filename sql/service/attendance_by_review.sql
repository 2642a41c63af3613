/* When do people leave, and how do those who stay score? Open episodes are left out, since they may yet come. */
SELECT
  dataset,
  instrument,
  review,
  COUNT(*) AS episodes,
  COUNT(*) / MAX(COUNT(*)) OVER (PARTITION BY dataset, instrument) AS share_remaining,
  MEDIAN(day) AS median_day,
  AVG(total) AS mean_score
FROM assessments
JOIN episodes USING (dataset, person_id, episode_id)
WHERE is_finished AND review IS NOT NULL
GROUP BY dataset, instrument, review
ORDER BY dataset, instrument, review
