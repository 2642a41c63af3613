/* What happened after the landmark. It reaches `fit` with the outcomes, and never reaches `predict`.
   Family `follow_up` says how long it lasted and how it ended. Each other family is a column of the panel, by year. */
MODEL (
  name study_@{study}.later_values,
  kind VIEW,
  blueprints @study_blueprints('claims'),
  grain (episode_number, family, name),
  end '2020-01-01'
);

WITH panel AS (
  SELECT
    episode_number,
    year,
    UNNEST([
      'has_event', 'is_censored', 'is_exposed', 'was_exposed', 'earlier_charlson', 'earlier_claims',
      'earlier_utilization_days', 'latest_charlson'
    ]) AS family,
    UNNEST([
      has_event::INT, is_censored::INT, is_exposed::INT, was_exposed::INT, earlier_charlson, earlier_claims,
      earlier_utilization_days, latest_charlson
    ]) AS value
  FROM study_@{study}.person_years
)
SELECT episode_number::INT, 1::INT AS review, family::TEXT, LPAD(year::TEXT, 3, '0')::TEXT AS name, value::DOUBLE
FROM panel
UNION ALL
SELECT episode_number, 1, 'follow_up', ending, outcome_day - @landmark_days
FROM study_@{study}.labels
WHERE outcome_day IS NOT NULL
