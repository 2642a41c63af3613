/* Each included episode's outcome. */
MODEL (
  name results.labels,
  blueprints @workspace_settings('study_kinds'),
  kind VIEW,
  grain (study, dataset, person_id, episode_id, outcome),
  tags published,
  end '2020-01-01'
);

SELECT
  study::TEXT,
  dataset::TEXT,
  person_id::TEXT,
  episode_id::TEXT,
  outcome::TEXT,
  observed::DOUBLE,
  CASE
    WHEN ending = 'death' THEN 'died'
    WHEN ending IN ('left', 'end_of_data') THEN 'censored'
    ELSE status
  END::TEXT AS status, -- observed; open, if it can still arrive; lost, if it never will; in claims, died or censored
  ending::TEXT, -- In claims, what ended follow-up: target, death, horizon, left (cover) or end_of_data
  outcome_day::INT, -- The day of the score that decided it; in claims, the days from the index to the end of follow-up
  outcome_score::DOUBLE -- That score
FROM @every_study(
  labels, episode_number::INT, outcome::TEXT, observed::DOUBLE, status::TEXT, ending::TEXT, outcome_day::INT,
  outcome_score::DOUBLE
) AS labels
JOIN core.episode_keys USING (episode_number)
