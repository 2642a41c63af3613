/* The subgroups that each forecast is evaluated in. Some depend on what happened later, so no model sees them. */
MODEL (
  name study_@{study}.subgroups,
  kind VIEW,
  blueprints @study_blueprints('forecast'),
  grain (episode_number, review, subgroup),
  end '2020-01-01'
);

SELECT
  episode_number::INT,
  review::INT,
  UNNEST([
    'attends_again=' || (outcome_review > review),
    'completed_all_reviews=' || (reviews >= @reviews),
    'baseline_severity=' || severity
  ])::TEXT AS subgroup
FROM study_@{study}.features
JOIN core.scores USING (episode_number, review)
JOIN study_@{study}.labels USING (episode_number)
WHERE instrument = @instrument AND status = 'observed'
UNION ALL
SELECT episode_number, review, subgroup
FROM study_@{study}.features
JOIN study_@{study}.chosen_subgroups USING (episode_number)
