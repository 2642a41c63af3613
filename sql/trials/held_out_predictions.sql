/* The rows behind the metrics, to check them in other software. Average AUC over folds, and use the weights.
   It names people. */
SELECT study, dataset, person_id, episode_id, outcome, review, fold, predicted, observed, weight
FROM predictions
WHERE split = 'test'
ORDER BY study, dataset, person_id, episode_id, outcome, review
