/* What is the association with exposure, and how much does it rest on the weights? */
SELECT
  study,
  protocol,
  is_simulated,
  effects.model,
  measure,
  value,
  ci_lower,
  ci_upper,
  (SELECT MAX(ABS(weighted)) FROM progression_balance WHERE study = effects.study) AS worst_imbalance,
  (SELECT max FROM progression_weights WHERE study = effects.study AND kind = 'combined') AS largest_weight
FROM effects
JOIN studies USING (study)
JOIN datasets USING (dataset)
WHERE term = 'exposure'
ORDER BY study, effects.model, measure
