# Serves an LSTM, a forest and boosting. The baseline methods store training values, for the tests of `forget`.
datasets:
  clinic:
    simulated: true
    episodes: [simulated_clinic_episodes.csv, more_episodes.csv]
    assessments: simulated_clinic_assessments.csv
    interactions: [simulated_clinic_interactions.csv, interactions_sim-0000002.csv]
    as_of: 2024-06-30

studies:
  lstm: &study
    method: forecast
    dataset: clinic
    release: first
    folds: 2
    outcome: {instrument: phq9, event: reliable_improvement}
    predictors: [age, support, language]
    subgroups: [support, language]
    options: {models: [lstm], features: [totals+interactions], epochs: 20}
  forest: {<<: *study, subgroups: [], options: {models: [forest]}}
  boosting: {<<: *study, subgroups: [], options: {models: [boosting]}}
  knn: {<<: *study, method: response_rule, options: {learners: [knn], splits: 200, imputations: 2}}
