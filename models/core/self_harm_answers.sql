/* Every answer to a self-harm item, the lowest included, whether or not its form is scored or has an episode.
   Repeats count once. An answer is superseded by one on a later day, unless that one's form was set aside.
   A date is doubtful if it is over 90 days before its episode, or if it is the person's only date for 90 days either
   way, and would be their latest answer's a year later. */
MODEL (name core.self_harm_answers, kind FULL, end '2020-01-01');

WITH given AS (
  SELECT * REPLACE (COALESCE(LIST_EXTRACT(item_maxima, self_harm_item), item_max) AS item_max)
  FROM core.timed_assessments
  JOIN core.instruments USING (instrument)
  WHERE self_harm_item IS NOT NULL
), answers AS (
  SELECT
    dataset, person_id, episode_number, date, day, time_of_day, visit, instrument,
    self_harm_answer AS answer,
    self_harm_answer > item_min AS is_flagged,
    item_min,
    item_max,
    ARG_MAX_NULL(problem, (problem IS NULL, file, "row")) AS problem,
    ARG_MAX((file, "row"), (problem IS NULL, file, "row")) AS origin
  FROM given
  WHERE self_harm_answer IS NOT NULL
  GROUP BY
    dataset, person_id, episode_number, date, day, time_of_day, visit, instrument, self_harm_answer, item_min, item_max,
    CASE WHEN person_id IS NULL THEN (file, "row") END
), ordered AS (
  SELECT
    *,
    COUNT(DISTINCT date) OVER (
      PARTITION BY dataset, person_id ORDER BY date RANGE BETWEEN INTERVAL 90 DAY PRECEDING AND INTERVAL 90 DAY FOLLOWING
    ) AS nearby_date_count,
    MAX(CASE WHEN problem IS NULL OR problem = 'belongs to no one episode' THEN date END) OVER (
      PARTITION BY dataset, person_id
    ) AS person_last_date,
    MAX(CASE WHEN problem IS NULL THEN day END) OVER (PARTITION BY dataset, person_id, episode_number) AS episode_last_day
  FROM answers
), judged AS (
  SELECT
    ordered.*,
    (
      day < -90
      OR (nearby_date_count = 1 AND date < person_last_date AND date + INTERVAL 1 YEAR BETWEEN person_last_date AND as_of + 7)
    ) IS TRUE AS is_date_doubtful
  FROM ordered
  JOIN core.datasets USING (dataset)
)
SELECT
  dataset::TEXT,
  person_id::TEXT,
  episode_number::INT,
  date::DATE,
  day::INT,
  time_of_day::DOUBLE,
  instrument::TEXT,
  answer::DOUBLE,
  item_min::DOUBLE,
  item_max::DOUBLE,
  is_flagged::BOOLEAN,
  is_date_doubtful::BOOLEAN,
  COALESCE(date >= person_last_date, day >= episode_last_day, TRUE)::BOOLEAN AS is_latest,
  (is_date_doubtful OR COALESCE(day >= episode_last_day, TRUE))::BOOLEAN AS is_latest_in_episode,
  problem::TEXT,
  STRUCT_EXTRACT(origin, 1)::TEXT AS file,
  STRUCT_EXTRACT(origin, 2)::BIGINT AS "row"
FROM judged
