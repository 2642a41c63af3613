/* Each open episode in each forecast study, included or not. For review by a clinician; not a crisis alert. */
MODEL (
  name results.caseload,
  blueprints @workspace_settings('study_kinds'),
  kind VIEW,
  grain (study, dataset, person_id, episode_id),
  tags published,
  end '2020-01-01'
);

SELECT
  study::TEXT,
  dataset::TEXT,
  person_id::TEXT,
  episode_id::TEXT,
  review::INT, -- The latest review
  predicted::DOUBLE, -- The probability of the event, from that review; NULL if withheld
  is_off_track::BOOLEAN, -- Whether the chance of the good outcome is under off_track_below; NULL if withheld
  has_self_harm_flag::BOOLEAN, -- From the latest day on which a self-harm item was answered; never withheld
  last_self_harm_day::INT, -- The latest day in the episode with the flag, if any
  withheld_reason::TEXT, -- no_baseline, excluded, not_a_case, too_early, or outcome_due (past the last forecast)
  baseline::DOUBLE, -- The baseline on the study's instrument
  latest_score::DOUBLE, -- The total on it at the latest review
  latest_scores::TEXT, -- The latest total on every instrument, such as `gad7 9, phq9 14`
  reliably_worse_on::TEXT, -- The instruments on which the latest total is reliably worse than the first; NULL if none
  days_since_contact::INT, -- From the latest questionnaire, scored or not, to the dataset's as_of
  days_since_interaction::INT, -- From the latest click to as_of
  expected_score::DOUBLE, -- The mean at this review for people with the same baseline; NULL where there is no band
  band_lower::DOUBLE, -- The lower end of the 80% band
  band_upper::DOUBLE, -- The upper end of the 80% band
  is_outside_band::BOOLEAN, -- Whether the latest score is beyond either end
  band_position::TEXT -- within, worse or better
FROM @every_study(
  caseload, episode_number::INT, review::INT, predicted::DOUBLE, is_off_track::BOOLEAN,
  has_self_harm_flag::BOOLEAN, last_self_harm_day::INT, withheld_reason::TEXT, baseline::DOUBLE,
  latest_score::DOUBLE, latest_scores::TEXT, reliably_worse_on::TEXT, days_since_contact::INT,
  days_since_interaction::INT, kind := 'forecast'
) AS caseloads
JOIN core.courses USING (episode_number)
LEFT JOIN results.expected_scores USING (study, dataset, person_id, episode_id, review)
