/* Each combination of section, action and topic that occurs. */
MODEL (name core.interaction_kinds, kind FULL, grain kind_number, end '2020-01-01');

SELECT
  ROW_NUMBER() OVER (ORDER BY section, action, topic)::INT AS kind_number,
  section::TEXT,
  action::TEXT,
  topic::TEXT,
  TO_JSON([section, action, topic])::TEXT AS kind
FROM (SELECT DISTINCT section, action, topic FROM input.interactions WHERE problem IS NULL) AS kinds
