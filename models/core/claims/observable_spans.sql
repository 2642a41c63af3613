/* Each unbroken span of cover, for people with a diagnosis from any code set.
   Spans that touch or overlap are merged, and then cut at death and at the dataset's as_of. */
MODEL (
  name core.observable_spans,
  kind FULL,
  grain (dataset, person_id, start_date),
  tags published,
  end '2020-01-01'
);

WITH diagnosed AS (
  SELECT episode_number, dataset, person_id, LEAST(death_date, as_of) AS last_date
  FROM core.people
  SEMI JOIN core.diagnoses USING (dataset, person_id)
  JOIN core.claims_calendar USING (dataset)
), given AS (
  SELECT episode_number, start_date, MAX(LEAST(end_date, last_date)) AS end_date
  FROM input.enrollment
  JOIN diagnosed USING (dataset, person_id)
  WHERE problem IS NULL AND start_date <= last_date
  GROUP BY episode_number, start_date
), marked AS (
  SELECT
    *,
    MAX(end_date) OVER (
      PARTITION BY episode_number ORDER BY start_date ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    ) AS covered_until
  FROM given
), numbered AS (
  SELECT
    *,
    SUM(CASE WHEN start_date <= covered_until + 1 THEN 0 ELSE 1 END) OVER (
      PARTITION BY episode_number ORDER BY start_date
    ) AS span
  FROM marked
)
SELECT
  dataset::TEXT,
  person_id::TEXT,
  MIN(start_date)::DATE AS start_date, -- The first day of cover
  MAX(end_date)::DATE AS end_date -- The last day of cover
FROM numbered
JOIN diagnosed USING (episode_number)
GROUP BY dataset, person_id, span
