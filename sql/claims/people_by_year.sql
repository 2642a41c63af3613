/* How many people have a diagnosis from each code set in each year, and for how many is it the first in the data? */
WITH years AS (
  SELECT DISTINCT dataset, code_set, person_id, YEAR(date) AS year FROM diagnoses
), marked AS (
  SELECT *, year = MIN(year) OVER (PARTITION BY dataset, code_set, person_id) AS is_first FROM years
)
SELECT dataset, code_set, year, COUNT(*) AS people, COUNT(*) FILTER (is_first) AS first_seen
FROM marked
GROUP BY dataset, code_set, year
ORDER BY dataset, code_set, year
