/* The distribution of a marginal structural model's stabilised weights, over uncensored person-years. */
MODEL (
  name results.progression_weights,
  blueprints @workspace_settings('study_kinds'),
  kind VIEW,
  grain (study, kind),
  tags published,
  end '2020-01-01'
);

SELECT
  study::TEXT,
  kind::TEXT, -- treatment, censoring, combined (their product), or truncated (that product, clipped)
  n::INT, -- Person-years
  mean::DOUBLE, -- The mean, which should be near 1
  sd::DOUBLE, -- The standard deviation
  min::DOUBLE, -- The smallest
  p01::DOUBLE, -- The 1st percentile
  p25::DOUBLE, -- The lower quartile
  median::DOUBLE, -- The median
  p75::DOUBLE, -- The upper quartile
  p99::DOUBLE, -- The 99th percentile
  max::DOUBLE, -- The largest
  effective_sample_size::DOUBLE -- The number of equally weighted person-years that would be as precise
FROM @every_finding(
  progression_weights, kind::TEXT, n::INT, mean::DOUBLE, sd::DOUBLE, min::DOUBLE, p01::DOUBLE, p25::DOUBLE,
  median::DOUBLE, p75::DOUBLE, p99::DOUBLE, max::DOUBLE, effective_sample_size::DOUBLE, kind := 'progression'
) AS findings
