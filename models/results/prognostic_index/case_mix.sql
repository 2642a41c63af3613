/* Each site's and subgroup's outcomes, against those expected from its case mix. */
MODEL (
  name results.case_mix,
  blueprints @workspace_settings('study_kinds'),
  kind VIEW,
  grain (study, dataset, outcome, subgroup),
  tags published,
  end '2020-01-01'
);

SELECT
  study::TEXT,
  dataset::TEXT,
  split::TEXT,
  outcome::TEXT,
  subgroup::TEXT, -- site=name, or column=value
  n::INT, -- Episodes with an outcome
  observed_mean::DOUBLE, -- Their mean score, or event rate
  expected_mean::DOUBLE, -- Their mean prediction
  difference::DOUBLE, -- Observed less expected
  ci_lower::DOUBLE,
  ci_upper::DOUBLE,
  shrunken_difference::DOUBLE, -- The difference, drawn towards zero by as much as it may be luck. Rank by this.
  limit_95::DOUBLE, -- The funnel's 95% limit on either side of zero
  limit_998::DOUBLE, -- Its 99.8% limit
  is_outside_95::BOOLEAN, -- True by chance for one group in twenty; NULL under 5 episodes
  is_outlier::BOOLEAN -- Outside the 99.8% limit, with at least 10 episodes
FROM @every_finding(
  case_mix, dataset::TEXT, split::TEXT, outcome::TEXT, subgroup::TEXT, n::INT, observed_mean::DOUBLE,
  expected_mean::DOUBLE, difference::DOUBLE, ci_lower::DOUBLE, ci_upper::DOUBLE, shrunken_difference::DOUBLE,
  limit_95::DOUBLE, limit_998::DOUBLE, is_outside_95::BOOLEAN, is_outlier::BOOLEAN, kind := 'prognostic_index'
) AS findings
