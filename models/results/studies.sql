/* Each study: what it learned from, and what it serves. */
MODEL (
  name results.studies,
  blueprints @workspace_settings('study_kinds', 'study_facts'),
  kind VIEW,
  grain study,
  tags published,
  end '2020-01-01'
);

WITH settings AS (
  SELECT
    setting ->> 'study' AS study,
    setting ->> 'method' AS method,
    setting ->> 'dataset' AS dataset,
    setting ->> 'protocol' AS protocol,
    setting ->> 'release' AS release,
    setting ->> 'settings' AS settings
  FROM UNNEST(@study_facts::JSON::JSON[]) AS settings(setting)
), counts AS (
  SELECT study, dataset, COUNT(observed) AS n, SUM(observed) AS events
  FROM results.labels
  WHERE outcome = 'event'
  GROUP BY ALL
)
SELECT
  study::TEXT,
  method::TEXT, -- The method's name
  dataset::TEXT, -- The dataset that it learns from
  protocol::TEXT, -- cross_validated or as_published
  model::TEXT, -- The model that the final fit chose
  model_version::TEXT,
  release::TEXT, -- The name that the fit is frozen under, if any
  COALESCE(n, 0)::INT AS n, -- Included episodes with an observed outcome
  COALESCE(events, 0)::INT AS events, -- Those among them with the event
  is_event_poor::BOOLEAN, -- For a forecast, whether its event is the poor outcome, such as score >= 10
  settings::TEXT -- The study's settings with every default, as JSON
FROM settings
JOIN @every_study(fit, fold::INT, model::TEXT, model_version::TEXT) AS fits USING (study)
LEFT JOIN @every_study(direction, is_event_poor::BOOLEAN, kind := 'forecast') AS directions USING (study)
LEFT JOIN counts USING (study, dataset)
WHERE fold = 0
