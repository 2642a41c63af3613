/* The last date of each dataset's activity, without the isolated dates after it. Counts are of person-days.
   The dates after a gap are isolated if they are few, and the gap is too long for the activity before it:
   - few: at most 3 and a quarter of all, or at most 2% of all and 5% of what the earlier rate predicts;
   - too long: over 4 days and twice any gap in the 28 or 365 days before, where the rate in those days predicts 10
     or more; or, however sparse the data, over a year and longer than all the data before it.
   A rate needs 12 person-days, from 3 people on 4 dates. */
MODEL (name core.activity_ends, kind FULL, grain dataset, end '2020-01-01');

WITH dates AS (
  SELECT dataset, date, COUNT(*) AS row_count, BOOL_OR(origin = 'assessment') AS has_assessment
  FROM core.activity
  GROUP BY ALL
), ordered AS (
  SELECT
    *,
    (date - LAG(date) OVER by_date)::INT AS previous_gap,
    LEAD(date) OVER by_date - date AS next_gap,
    date - MIN(date) OVER by_date AS earlier_days,
    MAX(date) OVER (PARTITION BY dataset) - date AS later_days,
    COUNT(*) OVER (PARTITION BY dataset) - ROW_NUMBER() OVER by_date AS later_date_count,
    1 - SUM(row_count) OVER by_date / SUM(row_count) OVER (PARTITION BY dataset) AS later_share
  FROM dates
  WINDOW by_date AS (PARTITION BY dataset ORDER BY date)
), gaps AS (
  SELECT * FROM ordered WHERE next_gap > 4 AND (later_date_count <= 3 OR later_share <= 0.02)
), person_days AS (
  -- Only near such a gap, which most datasets do not have.
  SELECT DISTINCT dataset, person_id, date
  FROM core.activity
  JOIN (SELECT dataset, MIN(date) AS first_gap_date FROM gaps GROUP BY dataset) AS first_gaps USING (dataset)
  WHERE date > first_gap_date - 365
), people_by_date AS (
  SELECT dataset, date, COUNT(*) AS person_count, MIN(person_id, 3) AS some_people FROM person_days GROUP BY ALL
), evidence AS (
  SELECT
    gaps.dataset,
    gaps.date,
    gaps.next_gap,
    gaps.earlier_days,
    gaps.later_days,
    gaps.later_share,
    SUM(CASE WHEN nearby.date > gaps.date THEN person_count END) AS later_count,
    SUM(CASE WHEN nearby.date <= gaps.date THEN person_count END) AS earlier_count,
    COUNT(CASE WHEN nearby.date <= gaps.date THEN 1 END) AS earlier_date_count,
    LIST_UNIQUE(FLATTEN(LIST(some_people) FILTER (WHERE nearby.date <= gaps.date))) AS earlier_people,
    MAX(
      CASE WHEN nearby.date <= gaps.date AND nearby.date - nearby.previous_gap > gaps.date - lookback_days
      THEN nearby.previous_gap END
    ) AS longest_gap,
    GREATEST(LEAST(lookback_days, gaps.earlier_days), 28) AS observed_days
  FROM gaps
  CROSS JOIN (VALUES (28), (365)) AS lookbacks(lookback_days)
  JOIN (SELECT * FROM ordered JOIN people_by_date USING (dataset, date)) AS nearby
    ON nearby.dataset = gaps.dataset AND nearby.date > gaps.date - lookback_days
  GROUP BY gaps.dataset, gaps.date, gaps.next_gap, gaps.earlier_days, gaps.later_days, gaps.later_share, lookback_days
), cutoffs AS (
  SELECT dataset, MIN(date) AS cutoff_date
  FROM evidence
  WHERE (
      (later_count <= 3 AND later_share <= 0.25 + 1e-9)
      OR (later_share <= 0.02 AND later_count <= 0.05 * later_days * earlier_count / observed_days)
    )
    AND (
      next_gap > GREATEST(365, earlier_days)
      OR (
        earlier_count >= 12 AND earlier_people >= 3 AND earlier_date_count >= 4
        AND next_gap > 2 * longest_gap AND next_gap * earlier_count / observed_days >= 10
      )
    )
  GROUP BY dataset
)
SELECT
  dataset::TEXT,
  COALESCE(cutoff_date, MAX(date))::DATE AS last_date,
  (cutoff_date IS NOT NULL)::BOOLEAN AS has_isolated_dates,
  BOOL_OR(has_assessment)::BOOLEAN AS has_dated_assessments
FROM dates
LEFT JOIN cutoffs USING (dataset)
GROUP BY dataset, cutoff_date
