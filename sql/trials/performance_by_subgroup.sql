/* Does a model serve some groups worse than others? */
SELECT study, protocol, dataset, is_simulated, split, outcome, review, subgroup, metric, value, ci_lower, ci_upper, n
FROM metrics
JOIN (SELECT study, protocol FROM studies) USING (study)
JOIN datasets USING (dataset)
WHERE model = 'served'
  AND split <> 'internal'
  AND subgroup IS NOT NULL
  AND metric IN ('auc', 'r2', 'calibration_intercept', 'calibration_slope')
ORDER BY study, dataset, split, outcome, metric, review NULLS FIRST, subgroup
