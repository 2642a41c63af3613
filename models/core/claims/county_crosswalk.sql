/* Claims carry SSA county codes, and county files carry FIPS codes. */
MODEL (name core.county_crosswalk, kind VIEW, grain (dataset, county_ssa), end '2020-01-01');

SELECT dataset::TEXT, county_ssa::TEXT, MAX(county_fips)::TEXT AS county_fips
FROM input.counties
WHERE problem IS NULL AND county_ssa IS NOT NULL
GROUP BY dataset, county_ssa
