/* Whether each included person has the target within the horizon. Death competes, and counts as no.
   Leaving cover or reaching the end of the data first is censoring, and never counts as no.
   Under as_published it is whether they ever have the target. */
MODEL (
  name study_@{study}.labels,
  kind FULL,
  blueprints @study_blueprints('claims'),
  grain (episode_number, outcome),
  audits (one_row_per(columns := (episode_number, outcome)), observed_matches_status),
  end '2020-01-01'
);

WITH judged AS (
  SELECT
    episode_number,
    follow_up_days,
    CASE
      WHEN @is_as_published THEN CASE WHEN ever_has_target THEN 'target' ELSE 'horizon' END
      WHEN follow_up_days < @horizon_days THEN ending
      WHEN follow_up_days = @horizon_days AND ending IN ('target', 'death') THEN ending
      ELSE 'horizon'
    END AS ending
  FROM study_@{study}.index_dates
  JOIN study_@{study}.cohort USING (episode_number)
  WHERE is_included
)
SELECT
  episode_number::INT,
  'event'::TEXT AS outcome,
  CASE WHEN ending = 'target' THEN 1 WHEN ending IN ('death', 'horizon') THEN 0 END::DOUBLE AS observed,
  CASE ending WHEN 'left' THEN 'lost' WHEN 'end_of_data' THEN 'open' ELSE 'observed' END::TEXT AS status,
  ending::TEXT,
  NULL::INT AS outcome_review,
  CASE WHEN NOT @is_as_published THEN @landmark_days + LEAST(follow_up_days, @horizon_days) END::INT AS outcome_day,
  NULL::DOUBLE AS outcome_score
FROM judged
