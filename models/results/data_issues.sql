/* Each value or row that was set aside, and why. */
MODEL (
  name results.data_issues,
  kind FULL,
  grain (dataset, file, "row", column_name, problem, value),
  tags published,
  end '2020-01-01'
);

WITH long_conflicts AS (
  SELECT dataset, person_id, file, "row", instrument || COALESCE('_' || item, '') AS column_name, score
  FROM core.long_answers
  JOIN core.courses USING (episode_number)
  QUALIFY score <> ARG_MAX(score, (time_of_day, file, "row")) OVER (
    PARTITION BY episode_number, instrument, day, visit, form, item
  )
), issues AS (
  SELECT dataset, person_id, file, "row", column_name, value, problem FROM input.episodes WHERE problem IS NOT NULL
  UNION ALL
  SELECT dataset, person_id, file, "row", column_name, value, problem FROM input.assessments WHERE problem IS NOT NULL
  UNION ALL
  SELECT dataset, person_id, file, "row", column_name, value, problem FROM input.interactions WHERE problem IS NOT NULL
  UNION ALL
  SELECT dataset, person_id, file, "row", column_name, value, problem FROM input.claims WHERE problem IS NOT NULL
  UNION ALL
  SELECT dataset, person_id, file, "row", column_name, value, problem FROM input.enrollment WHERE problem IS NOT NULL
  UNION ALL
  SELECT dataset, person_id, file, "row", column_name, value, problem FROM input.counties WHERE problem IS NOT NULL
  UNION ALL
  SELECT dataset, person_id, file, "row", column_name, value, problem FROM input.icd_mappings WHERE problem IS NOT NULL
  UNION ALL
  SELECT
    dataset, person_id, file, "row", 'date', date::TEXT,
    CASE WHEN is_as_of_set THEN 'after as_of' ELSE 'an isolated late date; if it is right, set as_of' END
  FROM input.claims
  JOIN core.datasets USING (dataset)
  WHERE date > as_of AND problem IS NULL
  UNION ALL
  SELECT dataset, person_id, file, "row", name, date::TEXT, 'over a year after the other dates'
  FROM input.episodes
  JOIN core.datasets USING (dataset)
  WHERE date > last_plausible_date
  UNION ALL
  SELECT DISTINCT
    dataset, person_id, file, "row",
    CASE WHEN episode_number IS NULL AND episode_id IS NOT NULL THEN 'episode_id' WHEN date IS NULL THEN 'day' ELSE 'date' END,
    COALESCE(CASE WHEN episode_number IS NULL THEN episode_id END, date::TEXT, day::TEXT),
    problem
  FROM (
    SELECT dataset, person_id, file, "row", episode_number, episode_id, date, day, problem
    FROM core.timed_assessments
    WHERE NOT is_reader_problem
    UNION ALL
    SELECT dataset, person_id, file, "row", episode_number, episode_id, date, day, problem
    FROM core.timed_interactions
    WHERE NOT is_reader_problem
  ) AS records
  WHERE problem IS NOT NULL
  UNION ALL
  SELECT dataset, person_id, file, "row", instrument, PRINTF('%g', questioned_total), problem
  FROM core.forms
  JOIN core.courses USING (episode_number)
  WHERE problem IS NOT NULL
  UNION ALL
  SELECT dataset, person_id, file, "row", instrument, PRINTF('%g', forms.total), 'conflicts with a later score on the same day'
  FROM core.forms AS forms
  JOIN core.sittings AS kept USING (episode_number, instrument, day)
  JOIN core.courses USING (episode_number)
  WHERE forms.visit IS NOT DISTINCT FROM kept.visit AND forms.total <> kept.total
  UNION ALL
  SELECT dataset, person_id, file, "row", column_name, PRINTF('%g', score), 'conflicts with a later score on the same day'
  FROM long_conflicts
)
SELECT
  dataset::TEXT,
  person_id::TEXT,
  file::TEXT, -- The file, as caseness.yaml names it
  "row"::BIGINT, -- The position among the file's data rows, from 1; the header and blank rows do not count
  column_name::TEXT, -- The column or instrument at fault
  value::TEXT, -- What was set aside
  problem::TEXT -- Why it was set aside
FROM issues
