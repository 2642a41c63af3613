/* Claim lines, each with its ICD version and the claim that it belongs to. Repeats are still here.
   A version that the file gives wins. Otherwise ICD-10 starts on 1 October 2015.
   A date shifted past 2098 says nothing, so there a code that starts with a digit marks the line as ICD-9.
   CMS reuses claim numbers from year to year and between settings. Without a number, a day's lines are one claim. */
MODEL (name core.claims, kind VIEW, end '2020-01-01');

SELECT
  given.dataset::TEXT,
  person_id::TEXT,
  date::DATE,
  CONCAT_WS(' ', setting, COALESCE(claim_id || ' ' || YEAR(date)::TEXT, date::TEXT))::TEXT AS claim_key,
  CASE
    WHEN given.icd_version IS NOT NULL THEN given.icd_version
    WHEN date < DATE '2015-10-01' THEN 9
    WHEN date < DATE '2099-01-01' THEN 10
    WHEN REGEXP_MATCHES(diagnoses, '(^| )[0-9]') THEN 9
    ELSE 10
  END::INT AS icd_version,
  diagnoses::TEXT,
  utilization_days::DOUBLE,
  age_band::TEXT,
  sex::TEXT,
  race::TEXT,
  county_ssa::TEXT
FROM input.claims AS given
JOIN core.claims_calendar AS datasets ON datasets.dataset = given.dataset
WHERE problem IS NULL AND date <= LEAST(as_of, last_plausible_date)
