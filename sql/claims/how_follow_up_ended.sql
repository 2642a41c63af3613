/* How many had the diagnosis, died, or were censored? The censored never count as free of it. */
SELECT
  study,
  protocol,
  labels.dataset,
  status,
  observed,
  COUNT(*) AS people,
  COUNT(*) / SUM(COUNT(*)) OVER (PARTITION BY study, labels.dataset) AS share
FROM labels
JOIN studies USING (study)
WHERE method = 'progression'
GROUP BY study, protocol, labels.dataset, status, observed
ORDER BY study, labels.dataset, status, observed
