/* The person-years that the marginal structural model is fitted on. */
MODEL (
  name results.progression_panel,
  blueprints @workspace_settings('study_kinds'),
  kind VIEW,
  grain (study, dataset, person_id, year),
  tags published,
  end '2020-01-01'
);

SELECT
  study::TEXT,
  dataset::TEXT,
  person_id::TEXT,
  episode_id::TEXT,
  year::INT, -- Counts 365-day years from the landmark, from 1
  has_event::BOOLEAN, -- Whether the target is first diagnosed in it
  is_censored::BOOLEAN, -- Whether the person leaves cover in it, without the target
  is_exposed::BOOLEAN, -- Whether the year before has a claim for the condition, other than on the index date
  was_exposed::BOOLEAN, -- is_exposed in the previous row; false in year 1
  earlier_charlson::INT, -- The Charlson index in the year before exposure
  earlier_claims::INT, -- Claims in the year before exposure
  earlier_utilization_days::DOUBLE, -- Covered days in the year before exposure
  latest_charlson::INT -- The Charlson index in the year of exposure
FROM @every_study(
  person_years, episode_number::INT, year::INT, has_event::BOOLEAN, is_censored::BOOLEAN, is_exposed::BOOLEAN,
  was_exposed::BOOLEAN, earlier_charlson::INT, earlier_claims::INT, earlier_utilization_days::DOUBLE,
  latest_charlson::INT, kind := 'claims'
) AS person_years
JOIN core.episode_keys USING (episode_number)
