/* How many people have their first diagnosis from each code set in each month. A jump shows a change in coding. */
MODEL (name results.cohort_entries, kind VIEW, grain (dataset, code_set, month), tags published, end '2020-01-01');

WITH firsts AS (
  SELECT dataset, code_set, DATE_TRUNC('month', MIN(date)) AS month FROM core.diagnoses GROUP BY dataset, code_set, person_id
), months AS (
  SELECT dataset, code_set, UNNEST(GENERATE_SERIES(MIN(month), MAX(as_of), INTERVAL 1 MONTH)) AS month
  FROM firsts
  JOIN core.claims_calendar USING (dataset)
  GROUP BY dataset, code_set
)
SELECT
  months.dataset::TEXT,
  months.code_set::TEXT, -- The set's name
  months.month::DATE, -- The month's first day
  COUNT(firsts.month)::INT AS entries -- People whose first such diagnosis in the data is in it
FROM months
LEFT JOIN firsts ON firsts.dataset = months.dataset AND firsts.code_set = months.code_set AND firsts.month = months.month
GROUP BY months.dataset, months.code_set, months.month
