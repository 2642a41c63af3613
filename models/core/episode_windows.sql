/* Which episode takes a record that names none: a person's time, cut into windows that do not overlap.
   Where episodes overlap, the one that started last takes it. A record with no date is looked up on
   0001-01-01, and has a window only if the person has one episode. */
MODEL (name core.episode_windows, kind FULL, grain (dataset, person_id, from_date), end '2020-01-01');

WITH ordered AS (
  SELECT
    *,
    COUNT(*) OVER (PARTITION BY dataset, person_id) = 1 AS is_only,
    ROW_NUMBER() OVER (
      PARTITION BY dataset, person_id ORDER BY COALESCE(start_date, first_mentioned_date), episode_id
    ) = 1 AS is_first
  FROM core.referrals
), spans AS (
  SELECT
    episode_number,
    dataset,
    person_id,
    CASE
      WHEN start_date IS NOT NULL THEN start_date
      WHEN is_only OR (is_first AND first_mentioned_date IS NOT NULL) THEN DATE '1900-01-01'
      ELSE first_mentioned_date
    END AS opens,
    COALESCE(end_date + 1, DATE '9999-12-31') AS closes
  FROM ordered
), cuts AS (
  SELECT dataset, person_id, opens AS cut FROM spans WHERE opens IS NOT NULL
  UNION
  SELECT dataset, person_id, closes FROM spans
), windows AS (
  SELECT dataset, person_id, cut AS from_date, LEAD(cut) OVER (PARTITION BY dataset, person_id ORDER BY cut) AS until_date
  FROM cuts
)
SELECT
  dataset::TEXT,
  person_id::TEXT,
  from_date::DATE,
  until_date::DATE,
  ARG_MAX(episode_number, (opens, episode_number))::INT AS episode_number
FROM windows
JOIN spans USING (dataset, person_id)
WHERE opens <= from_date AND from_date < closes
GROUP BY ALL
UNION ALL
SELECT dataset, person_id, DATE '0001-01-01', DATE '0001-01-02', episode_number
FROM ordered
WHERE is_only
