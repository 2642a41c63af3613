/* How many does each criterion exclude? */
SELECT
  study,
  dataset,
  step,
  criterion,
  LAG(remaining) OVER (PARTITION BY study, dataset ORDER BY step) - remaining AS excluded,
  remaining
FROM attrition
ORDER BY study, dataset, step
