# The Tuva Project's input layer, exported as CSV. The rows here are made up.
datasets:
  tuva:
    simulated: true
    claims:
      files: medical_claim.csv
      columns:
        person_id: person_id
        claim_id: claim_id  # a claim's lines repeat it, and it is counted once
        date: claim_end_date
        icd_version: diagnosis_code_type
        setting: claim_type
        utilization_days: {sql: "discharge_date::DATE - admission_date::DATE"}
        diagnosis_1: diagnosis_code_1
        diagnosis_2: diagnosis_code_2
        diagnosis_3: diagnosis_code_3  # and so on, to diagnosis_25
    enrollment:
      files: eligibility.csv
      columns:
        person_id: person_id
        start_date: enrollment_start_date
        end_date: enrollment_end_date
        birth_date: birth_date
        death_date: death_date
        sex: gender
        race: race
