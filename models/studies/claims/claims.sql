/* The claim lines of those who pass the study's own rules, with the condition's codes set apart from the rest.
   Year 1 is the 365 days after the landmark. Year 0 ends at the landmark, and starts no earlier than the day
   after the index. Year -1 is the 365 days before that. */
MODEL (name study_@{study}.claims, kind FULL, blueprints @study_blueprints('claims'), end '2020-01-01');

WITH eligible AS (
  SELECT *, GREATEST(index_date, landmark_date - 365) AS eve_of_year_0
  FROM study_@{study}.index_dates
  WHERE failed_step IS NULL
)
SELECT
  episode_number::INT,
  DATE_DIFF('day', index_date, date)::INT AS day,
  (date BETWEEN known_from AND known_until)::BOOLEAN AS is_known,
  CASE
    WHEN date > landmark_date THEN (DATE_DIFF('day', landmark_date, date) + 364) // 365
    WHEN date > eve_of_year_0 THEN 0
    WHEN date > eve_of_year_0 - 365 THEN -1
  END::INT AS year,
  claim_key::TEXT,
  icd_version::INT,
  COALESCE(@has_condition(diagnoses), FALSE)::BOOLEAN AS has_condition,
  NULLIF(TRIM(@without_condition(diagnoses)), '')::TEXT AS other_codes,
  utilization_days::DOUBLE,
  age_band::TEXT,
  sex::TEXT,
  race::TEXT,
  county_ssa::TEXT
FROM core.claims
JOIN eligible USING (dataset, person_id)
WHERE date >= LEAST(known_from, eve_of_year_0 - 364)
