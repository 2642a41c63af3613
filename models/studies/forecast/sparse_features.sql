/* The features whose names depend on the data, one row per value: totals, items, and clicks since the
   review before. Only the feature sets that the study uses are filled. A missing value has no row. */
MODEL (
  name study_@{study}.sparse_features,
  kind FULL,
  blueprints @study_blueprints('forecast'),
  grain (episode_number, review, family, name),
  end '2020-01-01'
);

SELECT episode_number::INT, review::INT, 'totals'::TEXT AS family, instrument::TEXT AS name, total::DOUBLE AS value
FROM study_@{study}.measures
WHERE @uses_totals
UNION ALL
SELECT episode_number, review, 'sittings', instrument, sittings
FROM study_@{study}.measures
WHERE @uses_totals OR @uses_items
UNION ALL
SELECT episode_number, review, 'items', instrument || '_' || item, answer
FROM (
  SELECT *, GENERATE_SUBSCRIPTS(answers, 1) AS item, UNNEST(answers) AS answer
  FROM study_@{study}.measures
  WHERE @uses_items
) AS items
WHERE answer IS NOT NULL
UNION ALL
SELECT episode_number, review, 'interactions', kind, clicks
FROM (
  SELECT episode_number, period + 1 AS review, kind_number, SUM(clicks) AS clicks
  FROM core.period_clicks
  WHERE @uses_interactions AND instrument = @instrument
  GROUP BY ALL
) AS counted
JOIN study_@{study}.features USING (episode_number, review)
JOIN core.interaction_kinds USING (kind_number)
