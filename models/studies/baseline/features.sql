/* The feature view of a method that predicts from baseline: one row per included episode.
   Its day is that of the last baseline score that it uses. The outcome always comes later. */
MODEL (
  name study_@{study}.features,
  kind FULL,
  blueprints @study_blueprints('baseline'),
  grain episode_number,
  audits (one_row_per(columns := (episode_number))),
  end '2020-01-01'
);

SELECT
  cohort.episode_number::INT,
  1::INT AS review,
  MAX(measures.day)::INT AS day,
  MAX(CASE WHEN measures.instrument = @instrument THEN measures.baseline END)::DOUBLE AS baseline,
  ANY_VALUE(baselines.treatment)::TEXT AS treatment,
  ANY_VALUE(baselines.site)::TEXT AS site,
  @predictor_columns()
FROM study_@{study}.cohort AS cohort
JOIN @study_baselines() AS baselines
  ON baselines.dataset = cohort.dataset AND baselines.person_id = cohort.person_id AND baselines.episode_id = cohort.episode_id
JOIN core.scores AS measures ON measures.episode_number = cohort.episode_number
WHERE cohort.is_included
  AND measures.review = 1
  AND measures.baseline IS NOT NULL
  AND measures.instrument IN (@baseline_instruments())
GROUP BY cohort.episode_number
