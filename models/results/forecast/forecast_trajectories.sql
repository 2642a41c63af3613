/* The mean course of scores, among right and wrong forecasts. */
MODEL (
  name results.forecast_trajectories,
  blueprints @workspace_settings('study_kinds'),
  kind VIEW,
  grain (study, dataset, review, severity, verdict, score_review),
  tags published,
  end '2020-01-01'
);

SELECT
  study::TEXT,
  dataset::TEXT,
  split::TEXT,
  verdicts.review::INT, -- The review at which the forecast was made
  verdicts.severity::TEXT,
  verdict::TEXT,
  scores.review::INT AS score_review, -- The review that the mean is for
  AVG(total::DECIMAL(18, 9))::DOUBLE AS mean_score, -- The mean total at that review
  COUNT(*)::INT AS n -- Episodes with a score at that review
FROM @every_study(
  verdicts, episode_number::INT, dataset::TEXT, split::TEXT, review::INT, instrument::TEXT, severity::TEXT,
  verdict::TEXT, outcome_review::INT, kind := 'forecast'
) AS verdicts
JOIN core.scores AS scores USING (episode_number, instrument)
WHERE scores.review <= outcome_review
GROUP BY ALL
