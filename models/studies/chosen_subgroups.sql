/* Each included episode's subgroups, from the study's `subgroups`, as `column=value`.
   A number with more than 12 values is split at its quartiles. */
MODEL (name study_@{study}.chosen_subgroups, kind VIEW, blueprints @study_blueprints(), end '2020-01-01');

WITH cells AS (
  SELECT cohort.episode_number, UNNEST(@subgroup_values(), recursive := TRUE)
  FROM study_@{study}.cohort AS cohort
  JOIN @study_baselines() AS baselines USING (dataset, person_id, episode_id)
  WHERE cohort.is_included
), banded AS (
  SELECT
    *,
    CASE
      WHEN COUNT(DISTINCT number) OVER (PARTITION BY name) > 12
      THEN LEAST(3, FLOOR(4 * PERCENT_RANK() OVER (PARTITION BY name, number IS NULL ORDER BY number)))
      ELSE number
    END AS band
  FROM cells
), ranges AS (
  SELECT *, MIN(number) OVER same_band AS lowest, MAX(number) OVER same_band AS highest
  FROM banded
  WINDOW same_band AS (PARTITION BY name, band)
)
SELECT
  episode_number::INT,
  (
    name || '=' || CASE
      WHEN number IS NULL THEN COALESCE(text, '(missing)')
      WHEN lowest = highest THEN PRINTF('%.12g', number)
      ELSE PRINTF('%.12g to %.12g', lowest, highest)
    END
  )::TEXT AS subgroup
FROM ranges
