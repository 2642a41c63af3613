/* Each forecast that the metrics count, with whether it was right and how far the score finally moved. */
MODEL (
  name study_@{study}.verdicts,
  kind VIEW,
  blueprints @study_blueprints('forecast'),
  grain (episode_number, review),
  end '2020-01-01'
);

SELECT
  episode_number::INT,
  dataset::TEXT,
  split::TEXT,
  review::INT,
  instrument::TEXT,
  severity::TEXT,
  CASE
    WHEN is_called THEN CASE WHEN labels.observed = 1 THEN 'true_positive' ELSE 'false_positive' END
    ELSE CASE WHEN labels.observed = 1 THEN 'false_negative' ELSE 'true_negative' END
  END::TEXT AS verdict,
  outcome_review::INT,
  (outcome_score - baseline)::DOUBLE AS final_change
FROM study_@{study}.scores AS forecasts
JOIN study_@{study}.labels AS labels USING (episode_number, outcome)
JOIN study_@{study}.cohort USING (episode_number)
JOIN core.scores AS reviews USING (episode_number, review)
WHERE model = 'served' AND instrument = @instrument AND (split IN ('test', 'external') OR part = 'test')
