/* Each model that a progression study's final fit tried. */
MODEL (
  name results.progression_candidates,
  blueprints @workspace_settings('study_kinds'),
  kind VIEW,
  grain (study, model),
  tags published,
  end '2020-01-01'
);

SELECT
  study::TEXT,
  model::TEXT, -- The candidate, or comparator
  log_loss::DOUBLE, -- On inner validation data, after calibration; under as_published, on the training rows
  gain::DOUBLE, -- The comparator's log loss minus the candidate's; NULL under as_published
  gain_lower::DOUBLE, -- That gain's one-sided 95% bound, corrected for the number of candidates
  threshold::DOUBLE, -- The probability above which it calls an event
  is_served::BOOLEAN -- Whether it was chosen
FROM @every_finding(
  progression_candidates, model::TEXT, log_loss::DOUBLE, gain::DOUBLE, gain_lower::DOUBLE, threshold::DOUBLE,
  is_served::BOOLEAN, kind := 'progression'
) AS findings
