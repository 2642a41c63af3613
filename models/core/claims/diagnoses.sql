/* Each day on which a person had a claim with a diagnosis from a code set, in any position. */
MODEL (
  name core.diagnoses,
  kind FULL,
  blueprints @workspace_settings('code_sets'),
  grain (dataset, person_id, date, code_set),
  tags published,
  end '2020-01-01'
);

WITH matched AS (
  SELECT dataset, person_id, date, UNNEST(@code_sets_of(diagnoses)) AS code_set
  FROM core.claims
  WHERE @has_any_listed_code(diagnoses)
)
SELECT DISTINCT
  dataset::TEXT,
  person_id::TEXT,
  date::DATE, -- The claim's date
  code_set::TEXT -- The code set that the diagnosis is in
FROM matched
WHERE code_set IS NOT NULL
