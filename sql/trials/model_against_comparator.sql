/* Does each model beat its comparator on people that it never saw? A forecast is judged by review, among those who
   came again. */
SELECT
  study,
  protocol,
  served.dataset,
  is_simulated,
  split,
  outcome,
  served.review,
  served.metric,
  served.value,
  served.ci_lower,
  served.ci_upper,
  gain.value AS gain,
  gain.ci_lower AS gain_lower,
  gain.ci_upper AS gain_upper,
  served.n
FROM metrics AS served
JOIN metrics AS gain USING (study, dataset, model, split, outcome)
JOIN (SELECT study, method, protocol FROM studies) USING (study)
JOIN datasets ON datasets.dataset = served.dataset
WHERE model = 'served'
  AND split <> 'internal'
  AND served.metric IN ('auc', 'r2')
  AND gain.metric = served.metric || '_gain'
  AND gain.review IS NOT DISTINCT FROM served.review
  AND gain.subgroup IS NOT DISTINCT FROM served.subgroup
  AND CASE
    WHEN method = 'forecast' THEN served.subgroup = 'attends_again=true' AND served.review IS NOT NULL
    ELSE served.subgroup IS NULL
  END
ORDER BY study, served.dataset, split, outcome, served.review
