/* A method that predicts from baseline has no features whose names depend on the data. */
MODEL (name study_@{study}.sparse_features, kind VIEW, blueprints @study_blueprints('baseline', 'claims'), end '2020-01-01');

SELECT NULL::INT AS episode_number, NULL::INT AS review, NULL::TEXT AS family, NULL::TEXT AS name, NULL::DOUBLE AS value
WHERE FALSE
