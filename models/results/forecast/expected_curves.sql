/* The expected score at each review, with an 80% band, for people who started at the same score and were still
   attending. An episode takes the curve of its own fold, which was learned without that fold. A review that fewer
   than 30 people reached has no row. */
MODEL (
  name results.expected_curves,
  blueprints @workspace_settings('study_kinds', 'study_facts'),
  kind FULL,
  grain (study, fold, baseline, review),
  audits (one_row_per(columns := (study, fold, baseline, review))),
  tags published,
  end '2020-01-01'
);

WITH settings AS (
  SELECT setting ->> 'study' AS study, setting ->> '$.settings.outcome.instrument' AS instrument
  FROM UNNEST(@study_facts::JSON::JSON[]) AS settings(setting)
), scored AS (
  SELECT study, instrument, person_id, fold, is_trainable, review, baseline, severity, total
  FROM @every_study(
    cohort, episode_number::INT, person_id::TEXT, is_included::BOOLEAN, is_trainable::BOOLEAN, fold::INT, kind := 'forecast'
  ) AS cohorts
  JOIN settings USING (study)
  JOIN core.scores USING (episode_number, instrument)
  WHERE is_included
), folds AS (
  SELECT study, fold FROM scored WHERE fold IS NOT NULL
  UNION
  SELECT study, 0 FROM scored
), learned_from AS (
  SELECT study, folds.fold, person_id, review, baseline, severity, total
  FROM scored
  JOIN folds USING (study)
  WHERE is_trainable AND review > 1 AND scored.fold <> folds.fold
), centres AS (
  -- Rounded, because a parallel sum of doubles varies in its last digits.
  SELECT
    study,
    fold,
    review,
    COUNT(*) AS n,
    ROUND(AVG(baseline), 9) AS mean_baseline,
    ROUND(AVG(total), 9) AS mean_score,
    CASE WHEN MIN(baseline) < MAX(baseline) THEN ROUND(REGR_SLOPE(total, baseline), 9) ELSE 0 END AS slope
  FROM learned_from
  GROUP BY study, fold, review
  HAVING COUNT(DISTINCT person_id) >= 30
), errors AS (
  SELECT
    study,
    fold,
    review,
    severity,
    baseline - mean_baseline AS distance,
    total - mean_score - slope * distance AS error
  FROM learned_from
  JOIN centres USING (study, fold, review)
), spreads AS (
  -- Those who start higher vary more, so the spread is a line in the baseline too.
  SELECT
    study,
    fold,
    review,
    GREATEST(ROUND(AVG(ABS(error)), 9), 1e-9) AS spread,
    CASE WHEN MIN(distance) < MAX(distance) THEN ROUND(REGR_SLOPE(ABS(error), distance), 9) ELSE 0 END AS widening
  FROM errors
  GROUP BY study, fold, review
), ranked AS (
  -- Errors lean away from each end of the scale, so a severity with enough scores has its own tails. NULL is all.
  SELECT study, fold, review, severity, COUNT(*) AS size, LIST_SORT(LIST(error / @band_spread(distance))) AS in_order
  FROM errors
  JOIN spreads USING (study, fold, review)
  GROUP BY study, fold, review, ROLLUP (severity)
  HAVING severity IS NULL OR COUNT(*) >= 100
), tails AS (
  -- A new score is one of n + 1, and a line fits the scores that it was drawn through better than new ones.
  SELECT
    study,
    fold,
    review,
    severity AS tails_of,
    SQRT((n + 2) / (n - 2)) * in_order[ROUND(0.1 * (size + 1))::INT] AS low_tail,
    SQRT((n + 2) / (n - 2)) * in_order[-ROUND(0.1 * (size + 1))::INT] AS high_tail
  FROM ranked
  JOIN centres USING (study, fold, review)
), starts AS (
  SELECT DISTINCT study, instrument, baseline, severity FROM scored
), matched AS (
  SELECT study, instrument, baseline, fold, review, low_tail, high_tail
  FROM starts
  JOIN tails USING (study)
  WHERE tails_of = severity OR tails_of IS NULL
  QUALIFY ROW_NUMBER() OVER (PARTITION BY study, baseline, fold, review ORDER BY tails_of NULLS LAST) = 1
)
SELECT
  study::TEXT,
  instrument::TEXT,
  fold::INT, -- The outer fold that it is for; 0 was learned from every fold, and is for other datasets
  baseline::DOUBLE, -- The score at the first review
  review::INT, -- The review, from 2
  @on_the_scale(0)::DOUBLE AS expected_score, -- The mean score at that review
  @on_the_scale(low_tail)::DOUBLE AS band_lower, -- One in ten score below this
  @on_the_scale(high_tail)::DOUBLE AS band_upper, -- One in ten score above this
  n::INT -- The scores at this review, from every baseline, that it was learned from
FROM matched
JOIN core.instruments USING (instrument)
JOIN centres USING (study, fold, review)
JOIN spreads USING (study, fold, review)
