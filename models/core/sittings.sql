/* One result per episode, instrument, day and visit. Repeats count once. Of conflicting scores the later
   wins: by time, then file name, then row. A self-harm answer on any of the forms is kept. */
MODEL (
  name core.sittings,
  kind FULL,
  grain (episode_number, instrument, day, visit),
  audits (one_row_per(columns := (episode_number, instrument, day, visit))),
  end '2020-01-01'
);

WITH judged AS (
  SELECT
    *,
    ARG_MAX(total, (time_of_day, file, "row")) OVER sitting AS winning_total,
    BOOL_OR(has_self_harm_flag) OVER sitting AS has_any_flag
  FROM core.forms
  WINDOW sitting AS (PARTITION BY episode_number, instrument, day, visit)
), kept AS (
  SELECT *
  FROM judged
  WHERE total IS NOT DISTINCT FROM winning_total
  QUALIFY ROW_NUMBER() OVER (
    PARTITION BY episode_number, instrument, day, visit
    ORDER BY items_answered DESC, time_of_day DESC, file DESC, "row" DESC
  ) = 1
), ordered AS (
  SELECT
    *,
    ROW_NUMBER() OVER course AS position,
    COUNT(total) OVER course AS scored_so_far
  FROM kept
  WINDOW course AS (
    PARTITION BY episode_number, instrument
    -- Visits on one day go by what their names say: pre before post, week 2 before week 10 and month 6.
    ORDER BY
      day,
      time_of_day,
      CASE
        WHEN visit IS NULL OR REGEXP_MATCHES(visit, '(?i)^(pre|base|screen|intake|start|before)') THEN 0
        WHEN REGEXP_MATCHES(visit, '(?i)follow') THEN 3
        WHEN REGEXP_MATCHES(visit, '(?i)^(post|end|final|exit|discharge|after)') THEN 2
        ELSE 1
      END,
      TRY_CAST(REGEXP_EXTRACT(visit, '[0-9]+') AS DOUBLE)
        * CASE WHEN visit ILIKE '%year%' THEN 365 WHEN visit ILIKE '%month%' THEN 30 WHEN visit ILIKE '%week%' THEN 7 ELSE 1 END
        NULLS FIRST,
      visit NULLS FIRST
  )
)
SELECT
  episode_number::INT,
  instrument::TEXT,
  day::INT,
  visit::TEXT,
  date::DATE,
  time_of_day::DOUBLE,
  position::INT,
  CASE WHEN total IS NOT NULL THEN scored_so_far END::INT AS review,
  total::DOUBLE,
  answers::DOUBLE[],
  items_answered::INT,
  is_prorated::BOOLEAN,
  has_any_flag::BOOLEAN AS has_self_harm_flag
FROM ordered
