/* Isolated late assessments that keep to the dataset's schedule, such as the last follow-up of a trial. They are data,
   though they do not move `as_of`. The time since the person's last record is at most 1.5 times the 95th percentile of
   the times between one person's assessments. */
MODEL (name core.late_follow_ups, kind FULL, grain (dataset, person_id, date), end '2020-01-01');

WITH assessed AS (
  SELECT DISTINCT dataset, person_id, date, date > as_of AS is_late
  FROM core.activity
  JOIN core.activity_ends USING (dataset)
  JOIN core.datasets USING (dataset)
  WHERE has_isolated_dates AND NOT is_as_of_set AND origin = 'assessment'
), spaced AS (
  SELECT
    *,
    date - MAX(CASE WHEN NOT is_late THEN date END) OVER (
      PARTITION BY dataset, person_id ORDER BY date ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    ) AS gap_days
  FROM assessed
)
SELECT dataset::TEXT, person_id::TEXT, date::DATE
FROM spaced
QUALIFY is_late AND gap_days <= 1.5 * QUANTILE_DISC(CASE WHEN NOT is_late THEN gap_days END, 0.95) OVER (PARTITION BY dataset)
