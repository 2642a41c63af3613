/* Each included episode's outcome, which always comes after its baseline. It is the score nearest to `day`
   (ties to the earlier), the last by `until_day`, the one at `visit`, or else the last by the end_date, within
   the method's limit on reviews. It is `open` while a better score can still arrive, and `lost` if none did. */
MODEL (
  name study_@{study}.labels,
  kind FULL,
  blueprints @study_blueprints('baseline', 'forecast'),
  grain (episode_number, outcome),
  audits (one_row_per(columns := (episode_number, outcome)), observed_matches_status),
  end '2020-01-01'
);

WITH included AS (
  SELECT episode_number, is_finished, elapsed_days
  FROM study_@{study}.cohort
  JOIN core.courses USING (episode_number)
  WHERE is_included
), progress AS (
  SELECT episode_number, MAX(day) AS latest_day, MAX(CASE WHEN review = @last_review THEN day END) AS last_review_day
  FROM core.scores
  WHERE instrument = @instrument
  GROUP BY episode_number
), predicted_on AS (
  SELECT episode_number, MAX(day) AS prediction_day, MAX(CASE WHEN instrument = @instrument THEN day END) AS baseline_day
  FROM core.scores
  WHERE review = 1 AND baseline IS NOT NULL AND instrument IN (@baseline_instruments())
  GROUP BY episode_number
), picked AS (
  SELECT episode_number, instrument, review, day, total
  FROM core.scores
  JOIN progress USING (episode_number)
  JOIN predicted_on USING (episode_number)
  WHERE review > 1
    AND NOT (@ends_at_discharge AND is_after_end)
    AND (day > prediction_day OR prediction_day = baseline_day)
    AND COALESCE(ABS(day - @target_day) <= @window_days, TRUE)
    AND COALESCE(day <= @until_day, TRUE)
    AND (@visit IS NULL OR LOWER(visit) = LOWER(@visit))
    AND COALESCE(CASE WHEN instrument = @instrument THEN review <= @last_review ELSE day <= last_review_day END, TRUE)
  QUALIFY ROW_NUMBER() OVER (
    PARTITION BY episode_number, instrument
    ORDER BY ABS(day - @target_day), CASE WHEN @target_day IS NULL AND @visit IS NULL THEN -review ELSE review END
  ) = 1
), outcome_scores AS (
  SELECT episode_number, instrument, baseline, picked.total, picked.review, picked.day
  FROM core.scores AS firsts
  LEFT JOIN picked USING (episode_number, instrument)
  WHERE firsts.review = 1
), judged AS (
  SELECT
    episode_number,
    MAX(CASE WHEN instrument = @instrument THEN review END) AS outcome_review,
    MAX(CASE WHEN instrument = @instrument THEN day END) AS outcome_day,
    MAX(CASE WHEN instrument = @instrument THEN total END) AS outcome_score,
    @meets('event', outcome_scores.total) AS has_event,
    @meets('non_response', outcome_scores.total) AS has_no_response
  FROM outcome_scores
  JOIN included USING (episode_number)
  GROUP BY episode_number
), settled AS (
  SELECT
    *,
    CASE
      WHEN @visit IS NOT NULL THEN is_finished OR outcome_review IS NOT NULL
      WHEN @until_day IS NOT NULL THEN is_finished OR elapsed_days > @until_day OR latest_day >= @until_day
      -- Follow-up at a set day can come after treatment has finished, so the calendar decides.
      WHEN @target_day IS NOT NULL THEN latest_day >= @target_day AND outcome_review IS NOT NULL
        OR latest_day > @target_day + @window_days
        OR COALESCE(elapsed_days > @target_day + @window_days, is_finished)
      ELSE is_finished OR last_review_day IS NOT NULL
    END IS TRUE AS is_settled,
    is_settled AND outcome_review IS NOT NULL AND has_event IS NOT NULL
      AND (has_no_response IS NOT NULL OR NOT LIST_CONTAINS(@study_outcomes(), 'non_response')) AS is_observed
  FROM judged
  JOIN included USING (episode_number)
  JOIN progress USING (episode_number)
)
SELECT
  episode_number::INT,
  outcome::TEXT,
  CASE
    WHEN NOT is_observed THEN NULL
    WHEN outcome = 'score' THEN outcome_score
    WHEN outcome = 'event' THEN has_event::DOUBLE
    ELSE (has_no_response AND NOT has_event)::DOUBLE -- someone who meets both is a remitter
  END::DOUBLE AS observed,
  CASE WHEN is_observed THEN 'observed' WHEN is_settled THEN 'lost' ELSE 'open' END::TEXT AS status,
  NULL::TEXT AS ending,
  CASE WHEN is_observed THEN outcome_review END::INT AS outcome_review,
  CASE WHEN is_observed THEN outcome_day END::INT AS outcome_day,
  CASE WHEN is_observed THEN outcome_score END::DOUBLE AS outcome_score
FROM settled
CROSS JOIN UNNEST(@study_outcomes()) AS outcomes(outcome)
