/* Whether each episode of a study's datasets is in the study. */
MODEL (
  name results.cohort,
  blueprints @workspace_settings('study_kinds'),
  kind VIEW,
  grain (study, dataset, person_id, episode_id),
  tags published,
  end '2020-01-01'
);

SELECT
  study::TEXT,
  dataset::TEXT,
  person_id::TEXT,
  episode_id::TEXT,
  is_included::BOOLEAN, -- Whether it meets every criterion
  exclusion_reason::TEXT, -- The first rule that it fails: one of the method's own, such as no_baseline, or an `include` condition
  index_date::DATE, -- The episode's start, or the first claim for the condition
  is_trainable::BOOLEAN, -- Whether it is learned from once it has an outcome
  fold::INT -- Its outer fold, from 1; NULL in an external dataset
FROM @every_study(
  cohort, dataset::TEXT, person_id::TEXT, episode_id::TEXT, is_included::BOOLEAN, exclusion_reason::TEXT,
  index_date::DATE, is_trainable::BOOLEAN, fold::INT
) AS cohorts
