/* What the county files say, one row per county, kind of fact and year.
   A fact holds under a county's old code and its new one, unless the file gives both. */
MODEL (name core.county_facts, kind FULL, grain (dataset, county_fips, kind, year), end '2020-01-01');

WITH given AS (
  SELECT
    dataset,
    county_fips,
    COALESCE(shortage_kind, 'rucc') AS kind,
    COALESCE(year, 0) AS year,
    COALESCE(rucc, CASE shortage WHEN 'none' THEN 0 WHEN 'part' THEN 1 WHEN 'whole' THEN 2 END) AS level
  FROM input.counties
  WHERE problem IS NULL
), changes AS (
  SELECT LPAD(old_fips::TEXT, 5, '0') AS old_fips, LPAD(new_fips::TEXT, 5, '0') AS new_fips FROM input.county_changes
), under_both_codes AS (
  SELECT dataset, county_fips, kind, year, level, 0 AS remoteness FROM given
  UNION ALL
  SELECT dataset, new_fips, kind, year, level, 1 FROM given JOIN changes ON old_fips = county_fips
  UNION ALL
  SELECT dataset, old_fips, kind, year, level, 1 FROM given JOIN changes ON new_fips = county_fips
)
SELECT dataset::TEXT, county_fips::TEXT, kind::TEXT, year::INT, ARG_MIN(level, (remoteness, level))::INT AS level
FROM under_both_codes
WHERE level IS NOT NULL
GROUP BY dataset, county_fips, kind, year
