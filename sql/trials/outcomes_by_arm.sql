/* In each arm, how many were lost, and how did the rest do? Unweighted, and of complete cases. */
SELECT
  study,
  dataset,
  treatment,
  COUNT(*) AS included,
  COUNT(*) FILTER (status = 'lost') AS lost,
  COUNT(observed) AS with_outcome,
  AVG(observed) AS event_rate,
  AVG(outcome_score) AS mean_score,
  STDDEV_SAMP(outcome_score) AS sd_score
FROM labels
JOIN (SELECT dataset, person_id, episode_id, treatment FROM baselines) USING (dataset, person_id, episode_id)
WHERE outcome = 'event' AND treatment IS NOT NULL
GROUP BY study, dataset, treatment
ORDER BY study, dataset, treatment
