/* Each variable that a study's final fit imputed. For a category, the figures are for its commonest level. */
MODEL (
  name results.imputations,
  blueprints @workspace_settings('study_kinds'),
  kind VIEW,
  grain (study, variable),
  tags published,
  end '2020-01-01'
);

SELECT
  study::TEXT,
  variable::TEXT, -- A predictor or, in brackets, a score or outcome
  missing::INT, -- Training episodes without it
  missing_share::DOUBLE, -- Their share
  observed_mean::DOUBLE, -- The mean where it is known
  observed_sd::DOUBLE, -- The standard deviation where it is known
  imputed_mean::DOUBLE, -- The mean of the imputed values
  imputed_sd::DOUBLE, -- Their standard deviation
  error_to_spread::DOUBLE -- On hidden known values, error over between-imputation SD: near 1.4 if the spread is honest
FROM @every_finding(
  imputations, variable::TEXT, missing::INT, missing_share::DOUBLE, observed_mean::DOUBLE, observed_sd::DOUBLE,
  imputed_mean::DOUBLE, imputed_sd::DOUBLE, error_to_spread::DOUBLE
) AS findings
