/* Every candidate of every learner and depth, at each step of forward selection. Ranges are over the splits. */
MODEL (
  name results.response_rule_candidates,
  blueprints @workspace_settings('study_kinds'),
  kind VIEW,
  grain (study, model, step, term),
  tags published,
  end '2020-01-01'
);

SELECT
  study::TEXT,
  model::TEXT, -- The learner, with its depth
  step::INT, -- The step, from 1
  term::TEXT, -- The candidate predictor
  auc::DOUBLE, -- The mean test AUC with it added
  auc_lower::DOUBLE, -- The 2.5th percentile of that AUC
  auc_upper::DOUBLE, -- Its 97.5th percentile
  gain::DOUBLE, -- The mean paired gain over the step before, or over 0.5
  gain_lower::DOUBLE, -- The 2.5th percentile of that gain
  gain_upper::DOUBLE, -- Its 97.5th percentile
  share_without_gain::DOUBLE, -- The share of splits with no gain. It is not a p-value.
  p_value::DOUBLE, -- Of the score test, given the earlier steps' choices; NULL under as_published
  adjusted_p_value::DOUBLE, -- That p-value, corrected for every candidate and learner at this step
  may_enter::BOOLEAN, -- Whether it gains 0.02 and adjusted_p_value is at most 0.025; under as_published, the paper's rule
  is_selected::BOOLEAN, -- Whether it is the best that may enter
  is_best_depth::BOOLEAN, -- Whether this depth is the learner's best
  coefficient::DOUBLE, -- For a logistic candidate that may enter, its pooled log odds given the earlier steps' choices
  coefficient_lower::DOUBLE, -- The lower end of that coefficient's 95% interval
  coefficient_upper::DOUBLE -- Its upper end
FROM @every_finding(
  response_rule_candidates, model::TEXT, step::INT, term::TEXT, auc::DOUBLE, auc_lower::DOUBLE, auc_upper::DOUBLE,
  gain::DOUBLE, gain_lower::DOUBLE, gain_upper::DOUBLE, share_without_gain::DOUBLE, p_value::DOUBLE,
  adjusted_p_value::DOUBLE, may_enter::BOOLEAN, is_selected::BOOLEAN, is_best_depth::BOOLEAN, coefficient::DOUBLE,
  coefficient_lower::DOUBLE, coefficient_upper::DOUBLE, kind := 'response_rule'
) AS findings
