/* Long-form rows, each with the form that it belongs to. The rows of one day and visit are one form, unless
   enough items to score are recorded at one time: that starts a new form. A partial submission, known by its
   `form_id`, is a form of its own if that day has a submission that can be scored. */
MODEL (name core.long_answers, kind VIEW, end '2020-01-01');

WITH submissions AS (
  SELECT
    episode_number, instrument, day, file, form_id,
    COUNT(DISTINCT item) >= ANY_VALUE(items - max_missing_items) AS has_enough_items
  FROM core.timed_assessments
  JOIN core.instruments USING (instrument)
  WHERE problem IS NULL AND form_id IS NOT NULL AND answer IS NOT NULL
  GROUP BY ALL
), partial_submissions AS (
  SELECT
    episode_number, instrument, day, file, form_id,
    -ROW_NUMBER() OVER (PARTITION BY episode_number, instrument, day ORDER BY file, form_id) AS partial_form
  FROM submissions
  QUALIFY BOOL_OR(has_enough_items) OVER (PARTITION BY episode_number, instrument, day) AND NOT has_enough_items
), answers AS (
  SELECT
    *,
    COALESCE(time_of_day, 0) AS recorded_time,
    COUNT(DISTINCT item) OVER (PARTITION BY episode_number, instrument, day, visit, time_of_day) AS items_at_once
  FROM core.timed_assessments
  WHERE problem IS NULL AND is_long_form
)
SELECT
  episode_number::INT,
  instrument::TEXT,
  day::INT,
  visit::TEXT,
  COALESCE(
    partial_form,
    MAX(CASE WHEN items_at_once >= items - max_missing_items THEN recorded_time END) OVER (
      PARTITION BY episode_number, instrument, day, visit ORDER BY recorded_time
    )
  )::DOUBLE AS form,
  item::INT,
  date::DATE,
  recorded_time::DOUBLE AS time_of_day,
  file::TEXT,
  "row"::BIGINT,
  COALESCE(answer, supplied_total)::DOUBLE AS score,
  self_harm_answer::DOUBLE
FROM answers
JOIN core.instruments USING (instrument)
LEFT JOIN partial_submissions USING (episode_number, instrument, day, file, form_id)
