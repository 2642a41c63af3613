/* The served model's prediction for each episode, review and outcome. `split` says how far to trust it. */
MODEL (
  name results.predictions,
  blueprints @workspace_settings('study_kinds'),
  kind VIEW,
  grain (study, dataset, person_id, episode_id, review, outcome),
  audits (one_row_per(columns := (study, dataset, person_id, episode_id, review, outcome)), predictions_are_sound),
  tags published,
  end '2020-01-01'
);

SELECT
  study::TEXT,
  dataset::TEXT,
  person_id::TEXT,
  episode_id::TEXT,
  review::INT, -- The review at which the prediction is made; 1 is baseline
  day::INT, -- That review's day in the episode
  outcome::TEXT,
  split::TEXT,
  scores.fold::INT, -- The outer fold of a test row
  part::TEXT, -- Under as_published, the paper's own split: train, validation or test
  predicted::DOUBLE, -- The probability of the outcome
  predicted_class::TEXT, -- event or no_event, at the threshold chosen on inner validation data
  observed::DOUBLE,
  weight::DOUBLE, -- The row's weight in every metric: its sampling weight, or in claims its censoring weight
  model_version::TEXT
FROM @every_study(
  scores, episode_number::INT, review::INT, day::INT, model::TEXT, outcome::TEXT, split::TEXT, fold::INT,
  part::TEXT, predicted::DOUBLE, predicted_class::TEXT, observed::DOUBLE, weight::DOUBLE
) AS scores
JOIN @every_study(fit, fold::INT, model_version::TEXT) AS fits USING (study)
JOIN core.episode_keys USING (episode_number)
WHERE model = 'served' AND fits.fold = 0
