/* Each score after the first in a forecast study, against a band that was learned without that person or their
   cluster. The share of rows that are not outside it is the band's held-out coverage. */
MODEL (
  name results.expected_scores,
  blueprints @workspace_settings('study_kinds'),
  kind VIEW,
  grain (study, dataset, person_id, episode_id, review),
  tags published,
  end '2020-01-01'
);

SELECT
  cohorts.study::TEXT,
  dataset::TEXT,
  person_id::TEXT,
  episode_id::TEXT,
  scores.review::INT, -- The review, from 2
  CASE WHEN cohorts.fold IS NULL THEN 'external' WHEN is_stray THEN 'internal' ELSE 'test' END::TEXT AS split,
  severity::TEXT,
  total::DOUBLE AS score, -- The total on the study's instrument
  expected_score::DOUBLE, -- The mean for people with the same baseline
  band_lower::DOUBLE, -- The lower end of the 80% band
  band_upper::DOUBLE, -- The upper end of the 80% band
  (ROUND(total, 6) NOT BETWEEN band_lower AND band_upper)::BOOLEAN AS is_outside_band, -- Whether the score is beyond either end
  CASE
    WHEN NOT is_outside_band THEN 'within'
    WHEN (total > band_upper) = (higher_is = 'worse') THEN 'worse'
    ELSE 'better'
  END::TEXT AS band_position -- within, worse or better
FROM @every_study(
  cohort, episode_number::INT, dataset::TEXT, person_id::TEXT, episode_id::TEXT, is_included::BOOLEAN,
  is_stray::BOOLEAN, fold::INT, kind := 'forecast'
) AS cohorts
JOIN core.scores AS scores USING (episode_number)
JOIN core.instruments AS instruments ON instruments.instrument = scores.instrument
JOIN results.expected_curves AS curves
  ON curves.study = cohorts.study
  AND curves.instrument = scores.instrument
  AND curves.fold = COALESCE(cohorts.fold, 0)
  AND curves.baseline = scores.baseline
  AND curves.review = scores.review
WHERE is_included
