/* Each episode, with the NHS Talking Therapies outcomes: PHQ-9 and GAD-7 together, first score against the last
   by its end_date.
   An outcome is NULL outside its denominator, so that its average is the rate, and in a dataset that lacks
   either instrument. Without a second score on both, an episode has neither recovered nor improved.
   Recovery leaves out only those known not to be cases (NHS England's measure M192). */
MODEL (
  name results.episodes,
  kind FULL,
  grain (dataset, person_id, episode_id),
  audits (one_row_per(columns := (dataset, person_id, episode_id)), flags_follow_their_denominators),
  tags published,
  end '2020-01-01'
);

WITH ends AS (
  SELECT
    episode_number,
    instrument,
    caseness,
    reliable_change,
    ARG_MIN(total, review) AS first_score,
    ARG_MAX(CASE WHEN review > 1 THEN total END, review) AS last_score
  FROM core.scores
  JOIN core.instruments USING (instrument)
  WHERE instrument IN ('phq9', 'gad7') AND NOT is_after_end
  GROUP BY ALL
), changes AS (
  SELECT
    episode_number,
    COUNT(last_score) = 2 AS has_both_pairs,
    COUNT(first_score) = 2 AS has_both_first_scores,
    BOOL_OR(first_score >= caseness) AS has_case_score,
    BOOL_OR(last_score >= caseness) AS is_case_at_end,
    BOOL_OR(ROUND(first_score - last_score, 9) >= reliable_change) IS TRUE AS has_fall,
    BOOL_OR(ROUND(last_score - first_score, 9) >= reliable_change) IS TRUE AS has_rise
  FROM ends
  GROUP BY episode_number
), equipped AS (
  SELECT dataset, COUNT(DISTINCT instrument) = 2 AS has_both_instruments
  FROM ends
  JOIN core.courses USING (episode_number)
  GROUP BY dataset
), attended AS (
  SELECT episode_number, COUNT(DISTINCT day) AS assessed_days
  FROM core.sittings
  JOIN core.courses USING (episode_number)
  WHERE COALESCE(start_date + day <= end_date, TRUE)
  GROUP BY episode_number
), judged AS (
  SELECT
    *,
    is_finished AND COALESCE(treatment_contacts, assessed_days, 0) >= 2 AS is_counted,
    is_counted AND has_both_instruments AS is_judged,
    CASE WHEN has_case_score OR has_both_first_scores OR NOT has_both_instruments THEN has_case_score END AS is_case_at_start,
    (has_both_pairs AND NOT is_case_at_end) IS TRUE AS is_well,
    (has_both_pairs AND has_fall AND NOT has_rise) IS TRUE AS is_better
  FROM core.courses
  LEFT JOIN changes USING (episode_number)
  LEFT JOIN attended USING (episode_number)
  LEFT JOIN equipped USING (dataset)
)
SELECT
  dataset::TEXT,
  person_id::TEXT,
  episode_id::TEXT,
  start_date::DATE, -- As given, or else the date of the first assessment
  end_date::DATE, -- As given
  is_finished::BOOLEAN, -- Ended by as_of or, in a dataset without end dates, silent for idle_days
  is_counted::BOOLEAN, -- Finished, with at least two treatment contacts (assessed days, if not given)
  is_case_at_start::BOOLEAN, -- The first PHQ-9 or the first GAD-7 is at caseness; NULL if a missing score leaves that unknown
  CASE WHEN is_judged AND is_case_at_start IS NOT FALSE THEN is_well END::BOOLEAN AS is_recovered, -- Below caseness on both at the end; for counted episodes, less those that were not cases
  CASE WHEN is_judged THEN is_better END::BOOLEAN AS is_reliably_improved, -- A reliable fall on either and no reliable rise; for counted episodes
  CASE WHEN is_judged THEN (has_rise AND NOT has_fall) IS TRUE END::BOOLEAN AS is_reliably_deteriorated, -- A reliable rise on either and no reliable fall; for counted episodes
  CASE WHEN is_judged AND is_case_at_start IS NOT FALSE THEN is_well AND is_better END::BOOLEAN AS is_reliably_recovered -- Recovered and reliably improved; for counted episodes, less those that were not cases
FROM judged
