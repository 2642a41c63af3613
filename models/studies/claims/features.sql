/* The feature view of a claims study: one row per included person, on the day that their predictors stop. */
MODEL (name study_@{study}.features, kind VIEW, blueprints @study_blueprints('claims'), grain episode_number, end '2020-01-01');

SELECT
  baselines.episode_number::INT,
  1::INT AS review,
  DATE_DIFF('day', baselines.index_date, known_until)::INT AS day,
  -- The comparator's inputs. Without a date of birth, age is the middle of its band.
  COALESCE(age, CASE WHEN age_band = 'under 65' THEN 60 ELSE LEFT(age_band, 2)::INT + 2 END)::DOUBLE AS age,
  (sex = 'female')::DOUBLE AS is_female,
  COALESCE(year_0.condition_claims > 0, FALSE)::DOUBLE AS is_exposed,
  MD5_NUMBER_LOWER(@seed || ' blank ' || baselines.person_id)::UBIGINT AS draw,
  @claims_predictor_columns()
FROM study_@{study}.predictors AS baselines
JOIN study_@{study}.cohort AS cohort ON cohort.episode_number = baselines.episode_number
LEFT JOIN (SELECT episode_number, condition_claims FROM study_@{study}.histories WHERE year = 0) AS year_0
  ON year_0.episode_number = baselines.episode_number
WHERE is_included
