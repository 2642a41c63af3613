/* What each person's claims show in each year, and with a NULL year in the whole window that predictors see.
   A claim counts once, however many lines or files hold it. Comorbidities follow Quan et al. 2005, without the
   condition's own codes. A code counts in every category that lists it, and a severe form replaces a mild one. */
MODEL (
  name study_@{study}.histories,
  kind FULL,
  blueprints @study_blueprints('claims'),
  grain (episode_number, year),
  end '2020-01-01'
);

WITH numbered AS (
  -- A set of categories is one integer, with a bit for each.
  SELECT *, 1::BIGINT << ROW_NUMBER() OVER (ORDER BY scale, category) AS bit FROM input.comorbidities
), categories AS (
  SELECT mild.*, COALESCE(severe.bit, 0) AS outranking_bit
  FROM numbered AS mild
  LEFT JOIN numbered AS severe ON severe.scale = mild.scale AND severe.category = mild.outranked_by
), prefixes AS (
  SELECT bit, 9 AS icd_version, UNNEST(STRING_SPLIT(icd9_prefixes, ' ')) AS prefix FROM categories
  UNION ALL
  SELECT bit, 10, UNNEST(STRING_SPLIT(icd10_prefixes, ' ')) FROM categories
), codes AS NOT MATERIALIZED (
  SELECT episode_number, year, is_known, icd_version, UNNEST(STRING_SPLIT(other_codes, ' ')) AS code
  FROM study_@{study}.claims
), code_bits AS (
  SELECT seen.icd_version, code, BIT_OR(bit) AS bits
  FROM (SELECT DISTINCT icd_version, code FROM codes) AS seen
  JOIN prefixes
    ON prefixes.icd_version = seen.icd_version AND LEFT(code, 3) = LEFT(prefix, 3) AND STARTS_WITH(code, prefix)
  GROUP BY seen.icd_version, code
), found AS (
  SELECT episode_number, year, is_known, BIT_OR(bits) AS bits
  FROM codes
  JOIN code_bits USING (icd_version, code)
  GROUP BY episode_number, year, is_known
), period_bits AS (
  SELECT episode_number, year, BIT_OR(bits) AS bits FROM found WHERE year IS NOT NULL GROUP BY episode_number, year
  UNION ALL
  SELECT episode_number, NULL, BIT_OR(bits) FROM found WHERE is_known GROUP BY episode_number
), scores AS (
  SELECT
    bits,
    SUM(CASE WHEN scale = 'charlson' THEN weight END) AS charlson,
    SUM(updated_weight) AS charlson_updated,
    SUM(CASE WHEN scale = 'elixhauser' THEN weight END) AS elixhauser,
    COUNT(CASE WHEN scale = 'elixhauser' THEN 1 END) AS elixhauser_count,
    STRING_AGG(CASE WHEN scale = 'elixhauser' THEN category END, ' ' ORDER BY category) AS elixhauser_categories
  FROM (SELECT DISTINCT bits FROM period_bits) AS seen
  JOIN categories ON (bits & bit) <> 0 AND (bits & outranking_bit) = 0
  GROUP BY bits
), lines AS (
  SELECT episode_number, year, claim_key, day, has_condition, other_codes, utilization_days
  FROM study_@{study}.claims
  WHERE year IS NOT NULL
  UNION ALL
  SELECT episode_number, NULL, claim_key, day, has_condition, other_codes, utilization_days
  FROM study_@{study}.claims
  WHERE is_known
), whole_claims AS (
  SELECT
    episode_number,
    year,
    MIN(day) AS first_day,
    MAX(day) AS last_day,
    BOOL_OR(has_condition) AS has_condition,
    BOOL_OR(other_codes IS NOT NULL) AS has_other_code,
    MAX(utilization_days) AS utilization_days
  FROM lines
  GROUP BY episode_number, year, claim_key
), totals AS (
  SELECT
    episode_number,
    year,
    COUNT(*) AS claims,
    COUNT(CASE WHEN has_condition THEN 1 END) AS condition_claims,
    BOOL_OR(has_condition AND has_other_code) AS has_comorbidity,
    BOOL_OR(first_day > 0) AS has_follow_up,
    SUM(utilization_days) AS utilization_days,
    SUM(CASE WHEN last_day >= 0 THEN utilization_days END) AS utilization_days_from_index
  FROM whole_claims
  GROUP BY episode_number, year
)
SELECT
  totals.episode_number::INT,
  totals.year::INT,
  claims::INT,
  condition_claims::INT,
  has_comorbidity::BOOLEAN,
  has_follow_up::BOOLEAN,
  COALESCE(utilization_days, 0)::DOUBLE AS utilization_days,
  COALESCE(utilization_days_from_index, 0)::DOUBLE AS utilization_days_from_index,
  COALESCE(charlson, 0)::INT AS charlson,
  COALESCE(charlson_updated, 0)::INT AS charlson_updated,
  COALESCE(elixhauser, 0)::INT AS elixhauser,
  COALESCE(elixhauser_count, 0)::INT AS elixhauser_count,
  CASE WHEN totals.year IS NULL THEN elixhauser_categories END::TEXT AS elixhauser_categories
FROM totals
LEFT JOIN period_bits
  ON period_bits.episode_number = totals.episode_number AND period_bits.year IS NOT DISTINCT FROM totals.year
LEFT JOIN scores ON scores.bits = period_bits.bits
