/* Assessment or interaction rows, each with its day in the episode, or with the reason why it has none. */
MODEL (
  name core.timed_@{records},
  kind VIEW,
  blueprints ((records := assessments), (records := interactions)),
  optimize_query TRUE,
  end '2020-01-01'
);

SELECT
  placed.* EXCLUDE (date, day, problem),
  COALESCE(placed.date, courses.start_date + placed.day)::DATE AS date,
  COALESCE(placed.day, placed.date - courses.start_date)::INT AS day,
  CASE
    WHEN placed.problem IS NOT NULL THEN placed.problem
    WHEN datasets.is_as_of_set AND courses.start_date + placed.day > datasets.as_of THEN 'after as_of'
    WHEN placed.day IS NULL AND courses.start_date IS NULL THEN 'a date among bare days, with no start_date'
  END::TEXT AS problem
FROM core.placed_@{records} AS placed
JOIN core.datasets AS datasets ON datasets.dataset = placed.dataset
LEFT JOIN core.courses AS courses ON courses.episode_number = placed.episode_number
