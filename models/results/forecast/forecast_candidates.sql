/* Each candidate in a forecast's final fit, as judged on inner validation data. */
MODEL (
  name results.forecast_candidates,
  blueprints @workspace_settings('study_kinds'),
  kind VIEW,
  grain (study, model),
  tags published,
  end '2020-01-01'
);

SELECT
  study::TEXT,
  model::TEXT, -- The candidate, or comparator
  log_loss::DOUBLE, -- On inner validation data, after calibration
  gain::DOUBLE, -- The comparator's log loss minus the candidate's; NULL under as_published
  gain_lower::DOUBLE, -- That gain's one-sided 95% bound, corrected for the number of candidates. It must exceed 0.
  intercept::DOUBLE, -- Added to its log odds, to calibrate it
  slope::DOUBLE, -- Multiplies its log odds, to calibrate it
  threshold::DOUBLE, -- The probability above which it calls an event
  is_served::BOOLEAN -- Whether it is the final choice
FROM @every_finding(
  forecast_candidates, model::TEXT, log_loss::DOUBLE, gain::DOUBLE, gain_lower::DOUBLE, intercept::DOUBLE,
  slope::DOUBLE, threshold::DOUBLE, is_served::BOOLEAN, kind := 'forecast'
) AS findings
