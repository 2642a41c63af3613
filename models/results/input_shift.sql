/* How far each input has moved from a frozen release's training data, among episodes that are new since. */
MODEL (
  name results.input_shift,
  blueprints @workspace_settings('study_kinds'),
  kind VIEW,
  grain (study, month, input),
  tags published,
  end '2020-01-01'
);

SELECT
  study::TEXT,
  release::TEXT, -- The release in use
  month::DATE, -- The first day of the month in which the episodes started; NULL for all
  input::TEXT, -- A predictor, or the baseline score
  n::INT, -- Episodes
  stability_index::DOUBLE -- The population stability index. Over 0.25 is large; chance alone gives up to about 10 / n
FROM @every_finding(
  input_shift, release::TEXT, month::DATE, input::TEXT, n::INT, stability_index::DOUBLE
) AS findings
