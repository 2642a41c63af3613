# The analysis of Talbot et al. 2024, for someone who has the Brighten export from Synapse.
# Put its CSV files in a folder `export` beside this file. Their names do not matter, except the two marked below.
# The layout has not been run on a real export: check the wording of the categories against yours.
datasets:
  brighten:
    episodes:
      - format: brighten
        files: export/demographics.csv  # your name for it
        columns:
          is_white: {sql: "lower(race) = 'non-hispanic white'"}
          is_partnered: {sql: "regexp_matches(lower(marital_status), '^(married|partner)')"}
          is_past_high_school: {sql: "NOT regexp_matches(lower(education), 'high school|elementary|none')"}
          makes_ends_meet: {sql: "NOT regexp_matches(lower(income_satisfaction), 'can.?t make')"}
      # The first screening, if it came within two weeks of enrolment. Without that limit, `format: brighten` is enough.
      - files: {people: export/demographics.csv, screens: export/mania_psychosis.csv}  # your names for them
        query: |
          SELECT
            participant_id AS person_id,
            greatest(TRY_CAST(screen_1 AS INT), TRY_CAST(screen_2 AS INT), TRY_CAST(screen_3 AS INT)) AS mania,
            screen_4 AS psychosis
          FROM screens JOIN people USING (participant_id)
          WHERE dt_response::DATE <= startdate::DATE + 14
          QUALIFY rank() OVER (PARTITION BY participant_id ORDER BY dt_response::TIMESTAMP, screens.row_number) = 1
    assessments: {format: brighten, files: export/*.csv}
    baseline_days: 14

studies:
  as_published: &study
    method: response_rule
    dataset: brighten
    protocol: as_published
    include: [study = 'Brighten-v1', phq9 >= 10]
    outcome: {instrument: phq9, visit: 4, event: score < 10 and score <= 0.5 * baseline}
    predictors: [age, gender, is_white, working, is_partnered, is_past_high_school, makes_ends_meet,
                 phq9, gad7, sheehan, auditc, mania, psychosis, treatment]

  # The same question, with the whole procedure tested on people whom it never saw.
  cross_validated:
    <<: *study
    protocol: cross_validated
