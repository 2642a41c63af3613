/* For each episode with an outcome, the review from which the event held to the end.
   Where it did not hold at the end, the episode is censored at its outcome's review. */
MODEL (
  name study_@{study}.sustained_events,
  kind VIEW,
  blueprints @study_blueprints('forecast'),
  grain episode_number,
  end '2020-01-01'
);

SELECT
  episode_number::INT,
  dataset::TEXT,
  severity::TEXT,
  (observed = 1)::BOOLEAN AS is_sustained,
  CASE
    WHEN observed = 0 THEN outcome_review
    -- Reviews past the last forecast are not judged, so the event then dates from the outcome itself.
    WHEN MAX(features.review) < outcome_review - 1 THEN outcome_review
    ELSE COALESCE(MAX(CASE WHEN NOT features.has_event THEN features.review END), 0) + 1
  END::INT AS review
FROM study_@{study}.labels
JOIN study_@{study}.cohort USING (episode_number)
JOIN study_@{study}.features AS features USING (episode_number)
JOIN core.scores AS firsts USING (episode_number)
WHERE firsts.instrument = @instrument AND firsts.review = 1 AND features.review < outcome_review
GROUP BY episode_number, dataset, severity, observed, outcome_review
