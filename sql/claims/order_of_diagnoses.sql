/* Of those with diagnoses from two code sets, how many had this one strictly first, and by how long? */
WITH firsts AS (
  SELECT dataset, person_id, code_set, MIN(date) AS date FROM diagnoses GROUP BY dataset, person_id, code_set
)
SELECT
  dataset,
  this.code_set,
  other.code_set AS other_code_set,
  COUNT(*) AS people_with_both,
  COUNT(*) FILTER (this.date < other.date) AS strictly_before,
  MEDIAN(other.date - this.date) FILTER (this.date < other.date) AS median_days_before
FROM firsts AS this
JOIN firsts AS other USING (dataset, person_id)
WHERE this.code_set <> other.code_set
GROUP BY dataset, this.code_set, other.code_set
ORDER BY dataset, this.code_set, other.code_set
