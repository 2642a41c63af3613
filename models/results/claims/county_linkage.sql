/* The share of a dataset's people whose latest county links to each kind of county file. */
MODEL (name results.county_linkage, kind VIEW, grain (dataset, link), tags published, end '2020-01-01');

WITH records AS (
  SELECT dataset, person_id, recorded_date, county_fips, county_ssa FROM input.enrollment WHERE problem IS NULL
  UNION ALL
  SELECT dataset, person_id, date, NULL, county_ssa
  FROM input.claims
  WHERE problem IS NULL AND dataset NOT IN (SELECT dataset FROM input.datasets WHERE has_enrollment)
), latest AS (
  SELECT
    dataset,
    ARG_MAX(county_fips, recorded_date) AS county_fips,
    ARG_MAX(county_ssa, recorded_date) AS county_ssa
  FROM records
  GROUP BY dataset, person_id
), linked AS (
  SELECT latest.dataset, COALESCE(latest.county_fips, crosswalk.county_fips) AS county_fips, COUNT(*) AS people
  FROM latest
  LEFT JOIN core.county_crosswalk AS crosswalk
    ON crosswalk.dataset = latest.dataset AND crosswalk.county_ssa = latest.county_ssa
  GROUP BY ALL
), known AS (
  SELECT DISTINCT dataset, county_fips, CASE WHEN kind = 'rucc' THEN 'rural_urban' ELSE 'shortage_area' END AS link
  FROM core.county_facts
), counts AS (
  SELECT
    dataset,
    link,
    SUM(people) AS people,
    SUM(CASE WHEN known.link IS NOT NULL OR (link = 'fips' AND county_fips IS NOT NULL) THEN people ELSE 0 END) AS linked
  FROM linked
  CROSS JOIN (VALUES ('fips'), ('rural_urban'), ('shortage_area')) AS links(link)
  LEFT JOIN known USING (dataset, county_fips, link)
  GROUP BY dataset, link
)
SELECT
  dataset::TEXT,
  link::TEXT, -- fips (a county code, given or through the SSA crosswalk), rural_urban or shortage_area
  people::INT, -- Everyone enrolled, or without enrolment everyone with a claim
  linked::INT, -- Those who link
  (linked / people)::DOUBLE AS share -- Their share
FROM counts
