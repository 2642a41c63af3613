/* Something that a reader must know about a study's results, or about the data that was read. */
MODEL (
  name results.cautions,
  blueprints @workspace_settings('study_kinds', 'absent_erasures'),
  kind VIEW,
  grain (study, caution, detail),
  tags published,
  end '2020-01-01'
);

WITH cautions AS (
  SELECT study, caution, detail FROM @every_finding(cautions, caution::TEXT, detail::TEXT) AS findings
  UNION ALL
  SELECT
    NULL,
    caution,
    CASE
      WHEN value LIKE '%linkId has no known code)' THEN PRINTF('%s: skipped %d answers of `%s`, and any self-harm answer among them. Give the items LOINC codes, or put their Questionnaire in the file.', dataset, COUNT(*), value)
      WHEN caution = 'unknown_instrument' THEN PRINTF('%s: skipped %d rows of `%s`. To read them, add it under `instruments`.', dataset, COUNT(*), value)
      WHEN caution = 'unscored_item' THEN PRINTF('%s: skipped %d rows of items that `%s` is not scored from.', dataset, COUNT(*), value)
      ELSE PRINTF('%s: the column `%s` was not read. If it holds scores, map it under `columns`.', dataset, value)
    END
  FROM input.assessments
  WHERE caution IS NOT NULL
  GROUP BY dataset, caution, value
  UNION ALL
  SELECT
    NULL,
    caution,
    PRINTF(
      '%s: these columns look like direct identifiers, and were not read: %s. To read one, name it under `columns`.',
      dataset, STRING_AGG(DISTINCT '`' || value || '`', ', ' ORDER BY '`' || value || '`')
    )
  FROM input.episodes
  WHERE caution = 'identifier_column'
  GROUP BY dataset, caution
  UNION ALL
  SELECT
    NULL,
    'planned_end_dates',
    PRINTF(
      '%s: %d episodes have an end_date after the latest record, on %s, and count as open. If they have ended, set `as_of`.',
      dataset, COUNT(*), as_of::TEXT
    )
  FROM core.courses
  JOIN core.datasets USING (dataset)
  WHERE end_date > as_of AND NOT is_as_of_set
  GROUP BY dataset, as_of
  UNION ALL
  SELECT
    NULL,
    'missing_weights',
    PRINTF('%s: %d episodes have no sampling_weight, and are given the median.', dataset, COUNT(*) - COUNT(sampling_weight))
  FROM core.baselines
  GROUP BY dataset
  HAVING COUNT(sampling_weight) BETWEEN 1 AND COUNT(*) - 1
  UNION ALL
  SELECT
    NULL,
    'cover_before_claims',
    PRINTF(
      '%s: cover starts on %s, but the first claim is on %s. If earlier claims were not extracted, a washout before that date proves nothing: cut the enrolment to the same period.',
      dataset, first_cover::TEXT, first_claim::TEXT
    )
  FROM (SELECT dataset, MIN(start_date) AS first_cover FROM core.observable_spans GROUP BY dataset) AS cover
  JOIN (SELECT dataset, MIN(date) AS first_claim FROM input.claims GROUP BY dataset) AS claims USING (dataset)
  WHERE first_cover < first_claim - 90
  UNION ALL
  SELECT
    NULL,
    'erasures_not_applied',
    PRINTF('People were erased from `%s`, which is no longer a dataset. No other reads its files. If one holds the same people, forget them there too.', name)
  FROM UNNEST(@absent_erasures::JSON::TEXT[]) AS absent(name)
)
SELECT
  study::TEXT, -- The study's name; NULL for a caution about the data
  caution::TEXT, -- Its kind
  detail::TEXT -- What it means here
FROM cautions
