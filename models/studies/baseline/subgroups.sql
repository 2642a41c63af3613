/* The subgroups that each prediction is evaluated in. */
MODEL (name study_@{study}.subgroups, kind VIEW, blueprints @study_blueprints('baseline', 'claims'), end '2020-01-01');

SELECT episode_number::INT, 1::INT AS review, subgroup::TEXT FROM study_@{study}.chosen_subgroups
