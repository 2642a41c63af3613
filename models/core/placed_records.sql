/* Assessment or interaction rows, each with its episode, or with the reason why it has none. */
MODEL (
  name core.placed_@{records},
  kind VIEW,
  blueprints ((records := assessments), (records := interactions)),
  optimize_query TRUE,
  end '2020-01-01'
);

SELECT
  given.* EXCLUDE (column_name, value, problem),
  COALESCE(named.episode_number, windows.episode_number)::INT AS episode_number,
  CASE
    WHEN given.problem IS NOT NULL THEN given.problem
    WHEN given.date < named.start_date - 365 THEN 'over a year before its episode'
    WHEN given.date > datasets.as_of AND datasets.is_as_of_set THEN 'after as_of'
    WHEN given.date > datasets.as_of AND follow_ups.date IS NULL THEN 'an isolated late date; if it is right, set as_of'
    WHEN COALESCE(named.episode_number, windows.episode_number) IS NULL THEN 'belongs to no one episode'
  END::TEXT AS problem,
  (given.problem IS NOT NULL)::BOOLEAN AS is_reader_problem
FROM input.@{records} AS given
JOIN core.datasets AS datasets ON datasets.dataset = given.dataset
LEFT JOIN core.referrals AS named
  ON named.dataset = given.dataset AND named.person_id = given.person_id AND named.episode_id = given.episode_id
LEFT JOIN core.episode_windows AS windows
  ON windows.dataset = given.dataset
  AND windows.person_id = CASE WHEN given.episode_id IS NULL THEN given.person_id END
  AND windows.from_date <= COALESCE(given.date, DATE '0001-01-01')
  AND windows.until_date > COALESCE(given.date, DATE '0001-01-01')
LEFT JOIN core.late_follow_ups AS follow_ups
  ON follow_ups.dataset = given.dataset AND follow_ups.person_id = given.person_id AND follow_ups.date = given.date
WHERE given.problem IS NOT NULL OR given.person_id IS NOT NULL
