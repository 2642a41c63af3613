/* The diagnosis codes in each code set: the built-in ones, and the workspace's own. */
MODEL (
  name results.code_sets,
  blueprints @workspace_settings('code_sets'),
  kind VIEW,
  grain (code_set, icd_version, code),
  tags published,
  end '2020-01-01'
);

WITH sets AS (
  SELECT key AS code_set, value AS setting FROM JSON_EACH(@code_sets)
), codes AS (
  SELECT code_set, setting, 9 AS icd_version, UNNEST((setting -> 'icd9')::TEXT[]) AS code FROM sets
  UNION ALL
  SELECT code_set, setting, 10, UNNEST((setting -> 'icd10')::TEXT[]) FROM sets
)
SELECT DISTINCT
  code_set::TEXT, -- The set's name
  icd_version::INT, -- 9 or 10
  code::TEXT, -- In capitals, without its dot; a final * matches any ending
  (setting ->> 'source')::TEXT AS source -- Where the set comes from, and its version
FROM codes
