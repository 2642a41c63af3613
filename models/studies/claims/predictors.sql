/* What was known by the landmark about each person who passes the study's own rules. It stands in for `baselines`.
   Each demographic comes from the last enrolment record by the index, or else the first after it, or else the
   index claim. County facts are the latest by the index year, or else the earliest. Unknown stays NULL. */
MODEL (
  name study_@{study}.predictors,
  kind FULL,
  blueprints @study_blueprints('claims'),
  grain episode_number,
  audits (one_row_per(columns := (episode_number))),
  end '2020-01-01'
);

WITH eligible AS (
  SELECT * FROM study_@{study}.index_dates WHERE failed_step IS NULL
), records AS (
  SELECT
    episode_number, birth_date, sex, race, county_fips, county_ssa,
    ABS(DATE_DIFF('day', recorded_date, index_date)) + CASE WHEN recorded_date > index_date THEN 100000 ELSE 0 END AS distance
  FROM input.enrollment
  JOIN eligible USING (dataset, person_id)
  WHERE problem IS NULL AND recorded_date <= known_until
), enrolled AS (
  SELECT
    episode_number,
    ARG_MIN(birth_date, (distance, birth_date)) AS birth_date,
    ARG_MIN(sex, (distance, sex)) AS sex,
    ARG_MIN(race, (distance, race)) AS race,
    ARG_MIN(county_fips, (distance, county_fips)) AS county_fips,
    ARG_MIN(county_ssa, (distance, county_ssa)) AS county_ssa
  FROM records
  GROUP BY episode_number
), claimed AS (
  SELECT episode_number, MIN(age_band) AS age_band, MIN(sex) AS sex, MIN(race) AS race, MIN(county_ssa) AS county_ssa
  FROM study_@{study}.claims
  WHERE day = 0
  GROUP BY episode_number
), described AS (
  SELECT
    eligible.*,
    YEAR(index_date) - YEAR(birth_date)
      - CASE WHEN 100 * MONTH(index_date) + DAY(index_date) < 100 * MONTH(birth_date) + DAY(birth_date) THEN 1 ELSE 0 END AS age,
    claimed.age_band AS claimed_age_band,
    COALESCE(enrolled.sex, claimed.sex) AS sex,
    COALESCE(enrolled.race, claimed.race) AS race,
    COALESCE(enrolled.county_fips, crosswalk.county_fips) AS county_fips
  FROM eligible
  LEFT JOIN enrolled ON enrolled.episode_number = eligible.episode_number
  LEFT JOIN claimed ON claimed.episode_number = eligible.episode_number
  LEFT JOIN core.county_crosswalk AS crosswalk
    ON crosswalk.dataset = eligible.dataset AND crosswalk.county_ssa = COALESCE(enrolled.county_ssa, claimed.county_ssa)
), facts AS (
  SELECT
    episode_number,
    kind,
    ARG_MIN(level, CASE WHEN year <= YEAR(index_date) THEN YEAR(index_date) - year ELSE 10000 + year END) AS level
  FROM described
  JOIN core.county_facts USING (dataset, county_fips)
  GROUP BY episode_number, kind
), counties AS (
  SELECT
    episode_number,
    MAX(CASE WHEN kind = 'rucc' THEN level END) AS rucc,
    MAX(CASE WHEN kind <> 'rucc' AND @shortage_kind IN (kind, 'any') THEN level END) AS shortage
  FROM facts
  GROUP BY episode_number
)
SELECT
  episode_number::INT,
  dataset::TEXT,
  person_id::TEXT,
  person_id::TEXT AS episode_id,
  index_date::DATE,
  known_until::DATE,
  age::INT,
  CASE
    WHEN age IS NULL THEN claimed_age_band
    WHEN age < 65 THEN 'under 65'
    WHEN age >= 85 THEN '85 and over'
    ELSE (age - age % 5)::TEXT || '-' || (age - age % 5 + 4)::TEXT
  END::TEXT AS age_band,
  sex::TEXT,
  race::TEXT,
  county_fips::TEXT,
  CASE WHEN rucc >= 4 THEN 'rural' WHEN rucc < 4 THEN 'urban' END::TEXT AS location,
  CASE shortage WHEN 0 THEN 'none' WHEN 1 THEN 'part' WHEN 2 THEN 'whole' END::TEXT AS shortage_area,
  has_comorbidity::BOOLEAN,
  charlson::INT,
  charlson_updated::INT,
  elixhauser::INT,
  elixhauser_count::INT,
  elixhauser_categories::TEXT,
  utilization_days_from_index::DOUBLE AS utilization_days,
  condition_claims::INT,
  has_follow_up::BOOLEAN
FROM described
LEFT JOIN counties USING (episode_number)
JOIN study_@{study}.histories AS histories USING (episode_number)
WHERE histories.year IS NULL
