/* The codes that cross into or out of each code set at the change to ICD-10, by the dataset's `icd_mappings`. */
MODEL (
  name results.code_crossings,
  blueprints @workspace_settings('code_sets'),
  kind VIEW,
  grain (dataset, code_set, direction, icd9_code, icd10_code),
  tags published,
  end '2020-01-01'
);

WITH pairs AS (
  SELECT
    dataset,
    CASE WHEN from_version = 9 THEN from_code ELSE to_code END AS icd9_code,
    CASE WHEN from_version = 9 THEN to_code ELSE from_code END AS icd10_code,
    BOOL_OR(is_approximate) AS is_approximate
  FROM input.icd_mappings
  WHERE problem IS NULL
  GROUP BY ALL
), sides AS (
  SELECT *, 9 AS icd_version, icd9_code AS code FROM pairs
  UNION ALL
  SELECT *, 10, icd10_code FROM pairs
), members AS (
  SELECT *, UNNEST(@code_sets_of(code)) AS code_set FROM sides WHERE @has_any_listed_code(code)
)
SELECT
  dataset::TEXT,
  code_set::TEXT, -- The set's name
  CASE WHEN MIN(icd_version) = 10 THEN 'into' ELSE 'out_of' END::TEXT AS direction, -- into, if only the ICD-10 code is in the set; out_of, if only the ICD-9 one is
  icd9_code::TEXT, -- The code before the change; NULL if it has no match
  icd10_code::TEXT, -- The code after it; NULL if it has no match
  is_approximate::BOOLEAN -- Whether CMS calls the match approximate
FROM members
WHERE code_set IS NOT NULL
GROUP BY dataset, code_set, icd9_code, icd10_code, is_approximate
HAVING COUNT(*) = 1
