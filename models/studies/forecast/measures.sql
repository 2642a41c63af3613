/* What was known at each review that gets a forecast: the latest score on every instrument by then.
   Another instrument counts from earlier days, and from the same day unless it belongs to another visit
   or is timed over an hour later.
   The outcome's own review is forecast only where nobody could have known that it would be the last. */
MODEL (
  name study_@{study}.measures,
  kind FULL,
  blueprints @study_blueprints('forecast'),
  grain (episode_number, review, instrument),
  audits (one_row_per(columns := (episode_number, review, instrument)), measured_by_then),
  end '2020-01-01'
);

WITH forecast_reviews AS (
  SELECT episode_number, review, day, visit, moment
  FROM core.scores
  JOIN study_@{study}.labels USING (episode_number)
  WHERE instrument = @instrument
    AND review <= @last_forecast_review
    AND (review = 1 OR NOT (@ends_at_discharge AND is_after_end))
    AND (review = 1 OR COALESCE(day < @target_day - @window_days, day < @until_day, TRUE))
    AND (@visit IS NULL OR COALESCE(review < outcome_review, TRUE))
)
SELECT
  this.episode_number::INT,
  this.review::INT,
  this.day::INT,
  known.instrument::TEXT,
  COUNT(*)::INT AS sittings,
  MAX(known.day)::INT AS measured_day,
  ANY_VALUE(known.baseline)::DOUBLE AS baseline,
  ARG_MAX(known.total, known.review)::DOUBLE AS total,
  ARG_MAX_NULL(known.answers, known.review)::DOUBLE[] AS answers,
  -- An exponential moving average, in which each score weighs twice the one before.
  ROUND(
    SUM(known.total * POWER(2, known.review - this.review)) / SUM(POWER(2, known.review - this.review)), 6
  )::DOUBLE AS moving_average
FROM forecast_reviews AS this
JOIN core.scores AS known ON known.episode_number = this.episode_number
WHERE CASE
  WHEN known.instrument = @instrument THEN known.review <= this.review
  WHEN known.day <> this.day THEN known.day < this.day
  ELSE COALESCE(known.visit = this.visit, TRUE) AND (this.moment = this.day OR known.moment <= this.moment + 1 / 24)
END
GROUP BY ALL
