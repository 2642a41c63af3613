/* The feature view: one row per forecast, holding only what was known when it was made. */
MODEL (
  name study_@{study}.features,
  kind FULL,
  blueprints @study_blueprints('forecast'),
  grain (episode_number, review),
  audits (one_row_per(columns := (episode_number, review))),
  end '2020-01-01'
);

SELECT
  measures.episode_number::INT,
  measures.review::INT,
  measures.day::INT,
  MAX(CASE WHEN measures.instrument = @instrument THEN measures.baseline END)::DOUBLE AS baseline,
  MAX(CASE WHEN measures.instrument = @instrument THEN measures.total END)::DOUBLE AS score,
  (@meets('event', measures.total) IS TRUE)::BOOLEAN AS has_event,
  (@meets('event', measures.moving_average) IS TRUE)::BOOLEAN AS has_event_on_average,
  @predictor_columns()
FROM study_@{study}.measures AS measures
JOIN core.courses AS courses ON courses.episode_number = measures.episode_number
JOIN @study_baselines() AS baselines
  ON baselines.dataset = courses.dataset
  AND baselines.person_id = courses.person_id
  AND baselines.episode_id = courses.episode_id
GROUP BY measures.episode_number, measures.review, measures.day
