/* How much of the risk is in the people that the model ranks highest? Held out, with censoring weights. */
WITH ranked AS (
  SELECT
    study,
    predicted,
    observed,
    weight,
    NTILE(10) OVER (PARTITION BY study ORDER BY predicted, person_id) AS tenth
  FROM predictions
  JOIN studies USING (study)
  WHERE method = 'progression' AND split = 'test'
)
SELECT
  study,
  tenth,
  COUNT(*) AS people,
  SUM(weight * predicted) / SUM(weight) AS predicted_risk,
  SUM(weight * observed) / SUM(weight) AS observed_risk,
  SUM(weight * observed) / SUM(SUM(weight * observed)) OVER (PARTITION BY study) AS share_of_events
FROM ranked
GROUP BY study, tenth
ORDER BY study, tenth
