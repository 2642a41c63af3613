/* The instruments in use: the built-in ones, with the workspace's additions and overrides. */
MODEL (
  name core.instruments,
  kind FULL,
  blueprints @workspace_settings('own_instruments'),
  grain instrument,
  audits (one_row_per(columns := (instrument))),
  end '2020-01-01'
);

WITH from_workspace AS (
  SELECT
    setting ->> 'instrument' AS instrument,
    UNNEST(FROM_JSON(setting, '{
      "min": "DOUBLE", "max": "DOUBLE", "items": "INT", "item_min": "DOUBLE", "item_max": "DOUBLE",
      "item_maxima": "DOUBLE[]", "reversed": "INT[]", "max_missing_items": "INT", "self_harm_item": "INT", "higher_is": "TEXT",
      "caseness": "DOUBLE", "remission": "DOUBLE", "reliable_change": "DOUBLE", "severity_cuts": "DOUBLE[]"
    }')),
    'caseness.yaml' AS source
  FROM UNNEST(@own_instruments::JSON::JSON[]) AS settings(setting)
), instruments AS (
  SELECT * FROM from_workspace
  UNION ALL BY NAME
  SELECT * REPLACE (
    STRING_SPLIT(NULLIF(item_maxima, ''), '|')::DOUBLE[] AS item_maxima,
    STRING_SPLIT(NULLIF(reversed, ''), '|')::INT[] AS reversed,
    STRING_SPLIT(NULLIF(severity_cuts, ''), '|')::DOUBLE[] AS severity_cuts
  )
  FROM input.built_in_instruments
  WHERE instrument NOT IN (SELECT instrument FROM from_workspace)
)
SELECT
  instrument::TEXT,
  min::DOUBLE,
  max::DOUBLE,
  items::INT,
  item_min::DOUBLE,
  item_max::DOUBLE,
  CASE WHEN LEN(item_maxima) > 0 THEN item_maxima END::DOUBLE[] AS item_maxima,
  COALESCE(reversed, [])::INT[] AS reversed,
  max_missing_items::INT,
  self_harm_item::INT,
  higher_is::TEXT,
  caseness::DOUBLE,
  remission::DOUBLE,
  reliable_change::DOUBLE,
  -- Without published bands, severity is by thirds of the scale.
  CASE
    WHEN LEN(severity_cuts) > 0 THEN severity_cuts
    ELSE [CEIL(min + (max - min) / 3), CEIL(min + 2 * (max - min) / 3)]
  END::DOUBLE[] AS severity_cuts,
  source::TEXT
FROM instruments
