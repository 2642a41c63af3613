/* The Charlson and Elixhauser categories, with their code prefixes, weights and hierarchies. */
MODEL (
  name input.comorbidities,
  kind SEED (path '../../seeds/comorbidities.csv'),
  columns (
    scale TEXT, category TEXT, weight INT, updated_weight DOUBLE, outranked_by TEXT, icd9_prefixes TEXT,
    icd10_prefixes TEXT, version INT, source TEXT
  ),
  grain (scale, category)
)
