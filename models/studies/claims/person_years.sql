/* The panel of the marginal structural model: each year after the landmark that an included person starts at risk.
   Exposure is a claim for the condition in the year before; confounders come from the year before that.
   A year that runs past the end of the data is left out, whatever happened in it. */
MODEL (
  name study_@{study}.person_years,
  kind FULL,
  blueprints @study_blueprints('claims'),
  grain (episode_number, year),
  end '2020-01-01'
);

WITH followed AS (
  SELECT
    episode_number,
    ending,
    -- Someone who leaves is first missed on the day after.
    (follow_up_days + CASE WHEN ending = 'left' THEN 365 ELSE 364 END) // 365 AS last_year,
    days_of_data // 365 AS whole_years
  FROM study_@{study}.index_dates
  JOIN study_@{study}.cohort USING (episode_number)
  WHERE is_included
), years AS (
  SELECT *, UNNEST(GENERATE_SERIES(1, LEAST(last_year, whole_years))) AS year FROM followed
)
SELECT
  years.episode_number::INT,
  years.year::INT,
  (years.year = last_year AND ending = 'target')::BOOLEAN AS has_event,
  (years.year = last_year AND ending = 'left')::BOOLEAN AS is_censored,
  COALESCE(latest.condition_claims > 0, FALSE)::BOOLEAN AS is_exposed,
  COALESCE(years.year > 1 AND earlier.condition_claims > 0, FALSE)::BOOLEAN AS was_exposed,
  COALESCE(earlier.charlson, 0)::INT AS earlier_charlson,
  COALESCE(earlier.claims, 0)::INT AS earlier_claims,
  COALESCE(earlier.utilization_days, 0)::DOUBLE AS earlier_utilization_days,
  COALESCE(latest.charlson, 0)::INT AS latest_charlson
FROM years
LEFT JOIN study_@{study}.histories AS latest
  ON latest.episode_number = years.episode_number AND latest.year = years.year - 1
LEFT JOIN study_@{study}.histories AS earlier
  ON earlier.episode_number = years.episode_number AND earlier.year = years.year - 2
