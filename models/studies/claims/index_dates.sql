/* Everyone with the condition: their index and landmark, the first rule that they fail, and how follow-up ends.
   Follow-up stops at the first gap in cover, since a diagnosis made during a gap would not be seen.
   Under as_published there are no such rules: cover is ignored, and the whole record is known. */
MODEL (
  name study_@{study}.index_dates,
  kind FULL,
  blueprints @study_blueprints('claims'),
  grain episode_number,
  end '2020-01-01'
);

WITH firsts AS (
  SELECT
    dataset,
    person_id,
    MIN(CASE WHEN code_set = @condition_set THEN date END) AS index_date,
    MIN(CASE WHEN code_set = @target_set THEN date END) AS target_date,
    MIN(CASE WHEN code_set IN (@target_set, @exclusion_set) THEN date END) AS exclusion_date
  FROM core.diagnoses
  WHERE dataset IN (@study_datasets())
  GROUP BY dataset, person_id
), covered AS (
  SELECT
    people.episode_number,
    firsts.*,
    index_date + @landmark_days AS landmark_date,
    spans.start_date AS covered_from,
    CASE WHEN @is_as_published THEN LEAST(as_of, death_date) ELSE spans.end_date END AS covered_until,
    death_date,
    as_of
  FROM firsts
  JOIN core.people AS people ON people.dataset = firsts.dataset AND people.person_id = firsts.person_id
  JOIN core.datasets AS datasets ON datasets.dataset = firsts.dataset
  LEFT JOIN core.observable_spans AS spans
    ON spans.dataset = firsts.dataset
    AND spans.person_id = firsts.person_id
    AND index_date BETWEEN spans.start_date AND spans.end_date
  WHERE index_date IS NOT NULL
), ended AS (
  SELECT
    *,
    CASE
      WHEN target_date <= covered_until THEN 'target'
      -- A date of death is often rounded to its month, so the last claim can seem to come after it.
      WHEN death_date <= covered_until + 1 AND target_date <= death_date + 31 THEN 'target'
      WHEN death_date <= covered_until + 1 THEN 'death'
      WHEN covered_until < as_of THEN 'left'
      ELSE 'end_of_data'
    END AS ending
  FROM covered
)
SELECT
  episode_number::INT,
  dataset::TEXT,
  person_id::TEXT,
  index_date::DATE,
  landmark_date::DATE,
  CASE WHEN @is_as_published THEN DATE '1900-01-01' ELSE index_date - @washout_days END::DATE AS known_from,
  CASE WHEN @is_as_published THEN as_of ELSE landmark_date END::DATE AS known_until,
  CASE
    WHEN @is_as_published THEN CASE WHEN target_date <= index_date THEN 2 END
    WHEN covered_from IS NULL OR covered_from > index_date - @washout_days THEN 2
    WHEN exclusion_date <= landmark_date THEN 3
    WHEN covered_until < landmark_date OR death_date <= landmark_date THEN 4
  END::INT AS failed_step,
  (target_date IS NOT NULL)::BOOLEAN AS ever_has_target,
  ending::TEXT,
  DATE_DIFF(
    'day', landmark_date, CASE WHEN ending IN ('target', 'death') THEN LEAST(target_date, death_date) ELSE covered_until END
  )::INT AS follow_up_days,
  DATE_DIFF('day', landmark_date, as_of)::INT AS days_of_data
FROM ended
