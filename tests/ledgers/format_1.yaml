# Every method, with every kind of stored model.
datasets:
  clinic:
    simulated: true
    episodes: simulated_clinic_episodes.csv
    assessments: simulated_clinic_assessments.csv
    as_of: 2024-06-30
  medicare:
    simulated: true
    claims: {format: cms_lds, files: medicare/simulated_claims_*}
    enrollment: {format: cms_lds, files: medicare/simulated_enrollment_*}

studies:
  forecast: &study
    method: forecast
    dataset: clinic
    release: first
    folds: 2
    outcome: {instrument: phq9, event: reliable_improvement}
    predictors: [age, sex, phq9, gad7]
    options: {epochs: 2}
  rule: {<<: *study, method: response_rule, options: {splits: 200, imputations: 2}}
  index: {<<: *study, method: prognostic_index, options: {imputations: 2}}
  three_way:
    <<: *study
    method: three_way
    outcome: {instrument: phq9, event: remission, non_response: score > 0.7 * baseline}
    options: {bootstraps: 10, imputations: 2}
  progression: {method: progression, dataset: medicare, release: first, folds: 2, options: {imputations: 1}}
