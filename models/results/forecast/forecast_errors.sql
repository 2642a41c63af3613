/* How far the score finally moved, among right and wrong forecasts. */
MODEL (
  name results.forecast_errors,
  blueprints @workspace_settings('study_kinds'),
  kind VIEW,
  grain (study, dataset, review, severity, verdict, final_change),
  tags published,
  end '2020-01-01'
);

SELECT
  study::TEXT,
  dataset::TEXT,
  split::TEXT,
  review::INT, -- The review at which the forecast was made
  severity::TEXT,
  verdict::TEXT,
  ROUND(final_change)::DOUBLE AS final_change, -- The outcome score less the baseline, to the nearest point
  COUNT(*)::INT AS n -- Episodes
FROM @every_study(
  verdicts, dataset::TEXT, split::TEXT, review::INT, severity::TEXT, verdict::TEXT, final_change::DOUBLE, kind := 'forecast'
) AS verdicts
GROUP BY ALL
