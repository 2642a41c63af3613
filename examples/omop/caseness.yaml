# Tables of the OMOP common data model, exported as CSV. The rows here are made up.
datasets:
  omop:
    simulated: true
    claims:
      # Code sets are in ICD, so this reads the source's own code, not the standard concept.
      files: {condition: condition_occurrence.csv, visit: visit_occurrence.csv, concept: concept.csv}
      query: |
        SELECT
          condition.person_id,
          coalesce(visit_end_date, condition_start_date) AS date,
          visit_occurrence_id AS claim_id,
          concept_code AS diagnosis,
          CASE vocabulary_id WHEN 'ICD9CM' THEN 9 ELSE 10 END AS icd_version,
          CASE visit_concept_id WHEN '9201' THEN 'inpatient' WHEN '9202' THEN 'outpatient' END AS setting,
          CASE visit_concept_id WHEN '9201' THEN visit_end_date::DATE - visit_start_date::DATE END AS utilization_days
        FROM condition
        JOIN concept ON concept_id = condition_source_concept_id
        LEFT JOIN visit USING (visit_occurrence_id)
        WHERE vocabulary_id IN ('ICD9CM', 'ICD10CM')
    enrollment:
      files: {period: observation_period.csv, person: person.csv, death: death.csv}
      query: |
        SELECT
          person_id,
          observation_period_start_date AS start_date,
          observation_period_end_date AS end_date,
          make_date(year_of_birth::INT, coalesce(month_of_birth::INT, 7), coalesce(day_of_birth::INT, 1)) AS birth_date,
          CASE gender_concept_id WHEN '8507' THEN 'male' WHEN '8532' THEN 'female' END AS sex,
          race_source_value AS race,
          death_date
        FROM period JOIN person USING (person_id) LEFT JOIN death USING (person_id)
    assessments:
      files: measurement.csv
      columns: {person_id: person_id, date: measurement_date, instrument: measurement_source_value, score: value_as_number}
