/* Each open episode's latest forecast, or the reason why it is withheld. The self-harm flag never is. */
MODEL (
  name study_@{study}.caseload,
  kind VIEW,
  blueprints @study_blueprints('forecast'),
  grain episode_number,
  end '2020-01-01'
);

WITH latest AS (
  SELECT
    episode_number,
    review,
    baseline,
    total,
    CASE WHEN higher_is = 'worse' THEN baseline < caseness ELSE baseline > caseness END AS is_below_caseness
  FROM core.scores
  JOIN core.instruments USING (instrument)
  WHERE instrument = @instrument AND review = reviews
), self_harm AS (
  SELECT
    episode_number,
    MAX(CASE WHEN is_flagged THEN day END) AS last_self_harm_day,
    BOOL_OR(is_flagged AND is_latest_in_episode) AS has_self_harm_flag
  FROM core.self_harm_answers
  WHERE is_flagged OR problem IS NULL
  GROUP BY episode_number
), every_instrument AS (
  SELECT episode_number, STRING_AGG(PRINTF('%s %g', instrument, ROUND(total, 1)), ', ' ORDER BY instrument) AS latest_scores
  FROM core.scores
  WHERE review = reviews
  GROUP BY episode_number
), worsened AS (
  -- From the first score, so that it also speaks for those who have no baseline, no forecast or no band.
  SELECT episode_number, STRING_AGG(instrument, ', ' ORDER BY instrument) AS reliably_worse_on
  FROM (SELECT episode_number, instrument, total FROM core.scores WHERE review = reviews) AS lasts
  JOIN (SELECT episode_number, instrument, total AS first_total FROM core.scores WHERE review = 1) AS firsts
    USING (episode_number, instrument)
  JOIN core.instruments USING (instrument)
  WHERE ROUND(CASE WHEN higher_is = 'worse' THEN total - first_total ELSE first_total - total END, 6) >= reliable_change
  GROUP BY episode_number
), contacts AS (
  SELECT episode_number, MAX(day) AS contact_day FROM core.sittings GROUP BY episode_number
), clicks AS (
  SELECT episode_number, FLOOR(MAX(moment)) AS click_day FROM core.clicks GROUP BY episode_number
), live AS (
  SELECT episode_number, review, predicted FROM study_@{study}.scores WHERE model = 'served' AND split = 'live'
), judged AS (
  SELECT
    episode_number,
    review,
    predicted,
    baseline,
    total,
    elapsed_days,
    CASE
      WHEN failed_step = 1 THEN 'no_baseline'
      WHEN NOT is_included THEN 'excluded'
      WHEN is_below_caseness THEN 'not_a_case'
      WHEN review < @first_review THEN 'too_early'
      WHEN predicted IS NULL THEN 'outcome_due'
    END AS withheld_reason
  FROM study_@{study}.cohort
  JOIN core.courses USING (episode_number)
  LEFT JOIN latest USING (episode_number)
  LEFT JOIN live USING (episode_number, review)
  WHERE NOT is_finished
)
SELECT
  episode_number::INT,
  review::INT,
  CASE WHEN withheld_reason IS NULL THEN predicted END::DOUBLE AS predicted,
  CASE
    WHEN withheld_reason IS NULL THEN CASE WHEN is_event_poor THEN 1 - predicted ELSE predicted END < @off_track_below
  END::BOOLEAN AS is_off_track,
  has_self_harm_flag::BOOLEAN,
  last_self_harm_day::INT,
  withheld_reason::TEXT,
  baseline::DOUBLE,
  total::DOUBLE AS latest_score,
  latest_scores::TEXT,
  reliably_worse_on::TEXT,
  CASE WHEN elapsed_days < contact_day THEN 0 ELSE elapsed_days - contact_day END::INT AS days_since_contact,
  (elapsed_days - click_day)::INT AS days_since_interaction
FROM judged
CROSS JOIN study_@{study}.direction
LEFT JOIN every_instrument USING (episode_number)
LEFT JOIN worsened USING (episode_number)
LEFT JOIN contacts USING (episode_number)
LEFT JOIN clicks USING (episode_number)
LEFT JOIN self_harm USING (episode_number)
