AUDIT (name one_fold_per_person_and_cluster);

SELECT dataset FROM @this_model GROUP BY dataset, person_id HAVING COUNT(DISTINCT fold) > 1
UNION ALL
SELECT dataset FROM @this_model GROUP BY dataset, cluster HAVING COUNT(DISTINCT fold) > 1;

AUDIT (name observed_matches_status);

SELECT * FROM @this_model WHERE (observed IS NOT NULL) <> (status = 'observed') OR outcome_review <= 1;

AUDIT (name measured_by_then);

SELECT * FROM @this_model WHERE measured_day > day;

AUDIT (name predictions_are_sound);

SELECT *
FROM @this_model
WHERE predicted IS NULL
  OR NOT ISFINITE(predicted)
  OR (outcome <> 'score' AND predicted NOT BETWEEN 0 AND 1)
  OR (split = 'test' AND (fold IS NULL OR observed IS NULL))
  OR (split IN ('live', 'unobserved') AND observed IS NOT NULL);
