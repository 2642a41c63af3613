/* What helps to impute a lost outcome. It reaches `fit` with the outcomes, and never reaches `predict`.
   Family `scores` has the outcome's score and up to three before it: by quarter of the time to the outcome's
   day, or else by review. Family `event_by_score` says, for a lost episode, what each possible score would mean. */
MODEL (
  name study_@{study}.later_values,
  kind VIEW,
  blueprints @study_blueprints('baseline', 'forecast'),
  grain (episode_number, family, name),
  end '2020-01-01'
);

WITH labelled AS (
  SELECT * FROM study_@{study}.labels WHERE outcome = 'event' AND @uses_later_scores
), follow_up AS (
  SELECT episode_number, review, total, COALESCE(ROUND(4 * day / @target_day), review - 1)::INT AS slot
  FROM core.scores
  JOIN labelled USING (episode_number)
  WHERE instrument = @instrument AND review > 1 AND COALESCE(review < outcome_review, day <= @until_day, TRUE)
), steps AS (
  SELECT min, max, CASE WHEN max - min BETWEEN 5 AND 200 THEN CEIL(max - min) ELSE 200 END::INT AS steps
  FROM core.instruments
  WHERE instrument = @instrument
), supposed AS (
  SELECT episode_number, instrument, baseline, score, CASE WHEN instrument = @instrument THEN score END AS total
  FROM core.scores
  JOIN labelled USING (episode_number)
  CROSS JOIN (SELECT min + (max - min) * UNNEST(RANGE(steps + 1)) / steps AS score FROM steps) AS possible
  WHERE review = 1 AND status = 'lost'
)
SELECT episode_number::INT, 1::INT AS review, 'scores'::TEXT AS family, 'outcome'::TEXT AS name, outcome_score::DOUBLE AS value
FROM labelled
WHERE outcome_score IS NOT NULL
UNION ALL
SELECT episode_number, 1, 'scores', 'follow-up ' || slot, ARG_MAX(total, review)
FROM follow_up
WHERE slot BETWEEN 1 AND 3
GROUP BY episode_number, slot
UNION ALL
SELECT episode_number, 1, 'event_by_score', score::TEXT, @meets('event', supposed.total)::DOUBLE AS value
FROM supposed
GROUP BY episode_number, score
HAVING value IS NOT NULL
