/* Every filled-in questionnaire, scored. A wide row is one form; core.long_answers groups the long rows.
   The total comes from the items where they are given, prorated if no more than `max_missing_items` are
   missing, and NULL beyond that. A missing item is never zero. `self_harm_answer` is the highest on the form, after
   reverse keying, even if it cannot be summed or a later row replaces it. */
MODEL (name core.forms, kind FULL, audits (total_within_scale), end '2020-01-01');

WITH long_values AS (
  SELECT
    episode_number, instrument, day, visit, form, item,
    MAX(date) AS date,
    MAX((time_of_day, file, "row")) AS recorded,
    ARG_MAX(score, (time_of_day, file, "row")) AS score,
    MAX(self_harm_answer) AS self_harm_answer
  FROM core.long_answers
  GROUP BY ALL
), long_forms AS (
  SELECT
    episode_number, instrument, day, visit, form,
    MAX(self_harm_answer) AS self_harm_answer,
    MAX(date) AS date,
    MAX(recorded) AS recorded,
    MAX(CASE WHEN item IS NULL THEN score END) AS supplied_total,
    LIST(item) FILTER (WHERE item IS NOT NULL) AS item_numbers,
    LIST(score) FILTER (WHERE item IS NOT NULL) AS item_scores
  FROM long_values
  GROUP BY ALL
), forms AS (
  SELECT
    episode_number, instrument, day, visit, date, (COALESCE(time_of_day, 0), file, "row") AS recorded,
    supplied_total, answers, items_asked, self_harm_answer
  FROM core.timed_assessments
  WHERE problem IS NULL AND NOT is_long_form
  UNION ALL
  SELECT
    episode_number, instrument, day, visit, date, recorded, supplied_total,
    LIST_TRANSFORM(RANGE(1, COALESCE(items, self_harm_item) + 1), LAMBDA n: LIST_EXTRACT(item_scores, LIST_POSITION(item_numbers, n))),
    COALESCE(LEN(item_numbers), 0),
    self_harm_answer
  FROM long_forms
  JOIN core.instruments USING (instrument)
), counted AS (
  SELECT
    *,
    COALESCE(LIST_COUNT(answers), 0) AS items_answered,
    LIST_SUM(answers)
      + COALESCE(LIST_SUM(LIST_TRANSFORM(
        reversed, LAMBDA n: item_min + COALESCE(LIST_EXTRACT(item_maxima, n), item_max) - 2 * LIST_EXTRACT(answers, n)
      )), 0) AS item_sum,
    -- Where the items' ranges differ, each counts towards prorating by its range.
    LIST_SUM(LIST_TRANSFORM(
      item_maxima, LAMBDA maximum, n: CASE WHEN LIST_EXTRACT(answers, n) IS NOT NULL THEN maximum - item_min END
    )) AS answered_range,
    items_asked >= items - max_missing_items AND COALESCE(LIST_COUNT(answers), 0) = 0 AS has_blank_items
  FROM forms
  JOIN core.instruments USING (instrument)
), summed_blanks AS (
  -- A spreadsheet's formula gives 0 for blank items. Real totals without items are not all 0.
  SELECT instrument AS blank_instrument, STRUCT_EXTRACT(recorded, 2) AS blank_file
  FROM counted
  WHERE has_blank_items
  GROUP BY ALL
  HAVING MAX(ABS(supplied_total)) = 0
), scored AS (
  SELECT
    *,
    items_answered >= items - max_missing_items AS has_enough_items,
    CASE
      WHEN has_enough_items AND answered_range IS NULL THEN item_sum * items / items_answered
      WHEN has_enough_items THEN items * item_min
        + (item_sum - items_answered * item_min) * (LIST_SUM(item_maxima) - items * item_min) / answered_range
      WHEN has_blank_items AND blank_file IS NOT NULL THEN NULL
      -- A total with a few items beside it, often the self-harm item alone, stands for itself.
      WHEN items_answered = (LIST_EXTRACT(answers, self_harm_item) IS NOT NULL)::INT
        OR items_asked < items - max_missing_items
        THEN supplied_total
    END AS any_total
  FROM counted
  LEFT JOIN summed_blanks ON blank_instrument = instrument AND blank_file = STRUCT_EXTRACT(recorded, 2)
)
SELECT
  episode_number::INT,
  instrument::TEXT,
  day::INT,
  visit::TEXT,
  date::DATE,
  STRUCT_EXTRACT(recorded, 1)::DOUBLE AS time_of_day,
  STRUCT_EXTRACT(recorded, 2)::TEXT AS file,
  STRUCT_EXTRACT(recorded, 3)::BIGINT AS "row",
  CASE WHEN any_total BETWEEN min AND max THEN any_total END::DOUBLE AS total,
  answers::DOUBLE[],
  items_answered::INT,
  COALESCE(has_enough_items AND items_answered < items, FALSE)::BOOLEAN AS is_prorated,
  self_harm_answer::DOUBLE,
  (self_harm_answer > item_min)::BOOLEAN AS has_self_harm_flag,
  CASE WHEN any_total NOT BETWEEN min AND max THEN any_total ELSE supplied_total END::DOUBLE AS questioned_total,
  CASE
    WHEN any_total NOT BETWEEN min AND max THEN 'the items add up to a total outside the scale'
    WHEN items_answered = items AND ABS(supplied_total - any_total) > 1e-6 THEN 'total disagrees with the items'
    WHEN supplied_total IS NOT NULL AND any_total IS NULL THEN 'total given, but too few items answered'
  END::TEXT AS problem
FROM scored
WHERE items_answered > 0 OR supplied_total IS NOT NULL OR self_harm_answer IS NOT NULL
