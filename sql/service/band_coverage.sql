/* Does the expected-score band hold 80% of the scores that it never saw? A NULL severity is everyone. */
SELECT
  study,
  dataset,
  split,
  severity,
  COUNT(*) AS scores,
  AVG((band_position = 'within')::INT) AS share_within,
  AVG((band_position = 'worse')::INT) AS share_worse
FROM expected_scores
WHERE split IN ('test', 'external')
GROUP BY study, dataset, split, ROLLUP (severity)
ORDER BY study, dataset, LENGTH(severity) NULLS FIRST, severity
