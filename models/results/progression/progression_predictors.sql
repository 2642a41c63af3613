/* What was known about each person by the landmark, or under as_published from the whole record.
   It has those who pass the study's own rules, before `include` and the draw of controls. */
MODEL (
  name results.progression_predictors,
  blueprints @workspace_settings('study_kinds'),
  kind VIEW,
  grain (study, dataset, person_id),
  tags published,
  end '2020-01-01'
);

SELECT
  study::TEXT,
  dataset::TEXT,
  person_id::TEXT,
  episode_id::TEXT,
  index_date::DATE, -- The first claim for the condition
  known_until::DATE, -- The last day that the predictors see
  age::INT, -- In whole years at the index
  age_band::TEXT, -- under 65, five-year bands, or 85 and over
  sex::TEXT, -- female or male
  race::TEXT, -- As recorded
  county_fips::TEXT, -- The county at the index
  location::TEXT, -- rural (rural-urban code 4 to 9) or urban
  shortage_area::TEXT, -- How much of the county is short of health professionals: none, part or whole
  has_comorbidity::BOOLEAN, -- Whether a claim for the condition has any other diagnosis
  charlson::INT, -- The Charlson index, with its 1987 weights
  charlson_updated::INT, -- The Charlson index, with Quan's 2011 weights
  elixhauser::INT, -- The Elixhauser index, with van Walraven's weights
  elixhauser_count::INT, -- The number of Elixhauser categories
  elixhauser_categories::TEXT, -- Their names, joined by spaces
  utilization_days::DOUBLE, -- Covered days on claims from the index onward
  condition_claims::INT, -- Claims for the condition, the first included
  has_follow_up::BOOLEAN -- Whether there is any claim after the index
FROM @every_study(
  predictors, episode_number::INT, index_date::DATE, known_until::DATE, age::INT, age_band::TEXT, sex::TEXT,
  race::TEXT, county_fips::TEXT, location::TEXT, shortage_area::TEXT, has_comorbidity::BOOLEAN, charlson::INT,
  charlson_updated::INT, elixhauser::INT, elixhauser_count::INT, elixhauser_categories::TEXT,
  utilization_days::DOUBLE, condition_claims::INT, has_follow_up::BOOLEAN, kind := 'claims'
) AS predictors
JOIN core.episode_keys USING (episode_number)
