/* Kaplan-Meier curves of the time to a sustained event, one that holds at every later review, by severity. */
MODEL (
  name results.forecast_survival,
  blueprints @workspace_settings('study_kinds'),
  kind VIEW,
  grain (study, dataset, severity, review),
  tags published,
  end '2020-01-01'
);

WITH counts AS (
  SELECT study, dataset, severity, review, COUNT(*) AS leaving, SUM(is_sustained::INT) AS events
  FROM @every_study(
    sustained_events, dataset::TEXT, severity::TEXT, review::INT, is_sustained::BOOLEAN, kind := 'forecast'
  ) AS episodes
  GROUP BY ALL
), risk_sets AS (
  SELECT *, SUM(leaving) OVER (PARTITION BY study, dataset, severity ORDER BY review DESC) AS at_risk FROM counts
)
SELECT
  study::TEXT,
  dataset::TEXT,
  severity::TEXT,
  review::INT, -- The review
  at_risk::INT, -- Episodes that reached it with no sustained event before
  events::INT, -- Those whose sustained event began at it
  (PRODUCT(1 - events / at_risk) OVER so_far)::DOUBLE AS survival, -- The share with no sustained event yet
  (
    PRODUCT(1 - events / at_risk) OVER so_far * SQRT(SUM(events / at_risk / NULLIF(at_risk - events, 0)) OVER so_far)
  )::DOUBLE AS standard_error -- Greenwood's, which takes episodes as independent
FROM risk_sets
WINDOW so_far AS (PARTITION BY study, dataset, severity ORDER BY review)
