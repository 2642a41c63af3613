# A small simulated clinic, which stock `sqlmesh plan` builds from the repository root.
datasets:
  simulated_clinic:
    simulated: true
    episodes: simulated_clinic_episodes.csv
    assessments: simulated_clinic_assessments.csv
    interactions: simulated_clinic_interactions.csv

studies:
  depression:
    method: forecast
    dataset: simulated_clinic
    outcome: {instrument: phq9, event: reliable_improvement}
    predictors: [age, sex]
    subgroups: [site]
    options:
      models: [trajectory, carry_forward]
