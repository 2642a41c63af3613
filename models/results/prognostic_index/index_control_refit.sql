/* A prognostic index with its weights refitted on the control arm. `effects` has those weights. */
MODEL (
  name results.index_control_refit,
  blueprints @workspace_settings('study_kinds'),
  kind VIEW,
  grain (study, model),
  tags published,
  end '2020-01-01'
);

SELECT
  study::TEXT,
  model::TEXT, -- served, or alternate (without baseline severity)
  control::TEXT, -- The treatment that is the control
  n::INT, -- Its training episodes
  correlation::DOUBLE -- Between the two indices, over all training episodes
FROM @every_finding(
  index_control_refit, model::TEXT, control::TEXT, n::INT, correlation::DOUBLE, kind := 'prognostic_index'
) AS findings
