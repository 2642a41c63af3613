/* Counties whose FIPS code has changed, so that files of different years still link. */
MODEL (
  name input.county_changes,
  kind SEED (path '../../seeds/county_changes.csv'),
  columns (old_fips INT, new_fips INT, change TEXT, source TEXT),
  grain old_fips
)
