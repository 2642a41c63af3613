/* Every review: a scored sitting, with its instrument's baseline.
   The baseline is the first score, if that comes within `baseline_days` of the episode's first score on
   any instrument, and NULL otherwise. */
MODEL (
  name core.scores,
  kind FULL,
  grain (episode_number, instrument, review),
  audits (one_row_per(columns := (episode_number, instrument, review))),
  end '2020-01-01'
);

WITH scores AS (
  SELECT
    sittings.*,
    MAX(review) OVER series AS reviews,
    COALESCE(start_date + day > end_date, FALSE) AS is_after_end,
    CASE
      WHEN MIN(day) OVER series <= MIN(day) OVER (PARTITION BY episode_number) + baseline_days
      THEN ARG_MIN(total, review) OVER series
    END AS baseline
  FROM core.sittings AS sittings
  JOIN core.courses USING (episode_number)
  JOIN core.datasets USING (dataset)
  WHERE review IS NOT NULL
  WINDOW series AS (PARTITION BY episode_number, instrument)
), cuts AS (
  SELECT DISTINCT instrument, max, UNNEST(LIST_APPEND(severity_cuts, min)) AS lowest FROM core.instruments
), bands AS (
  SELECT *, LEAD(lowest) OVER (PARTITION BY instrument ORDER BY lowest) AS next_lowest FROM cuts
)
SELECT
  episode_number::INT,
  scores.instrument::TEXT,
  review::INT,
  day::INT,
  visit::TEXT,
  (day + time_of_day)::DOUBLE AS moment,
  total::DOUBLE,
  answers::DOUBLE[],
  baseline::DOUBLE,
  PRINTF('%g-%g', lowest, COALESCE(CEIL(next_lowest) - 1, max))::TEXT AS severity,
  reviews::INT,
  is_after_end::BOOLEAN
FROM scores
LEFT JOIN bands
  ON bands.instrument = scores.instrument AND lowest <= baseline AND baseline < COALESCE(next_lowest, max + 1)
