/* A leaf, a class or an index, in words and as SQL, for the methods that give any. */
MODEL (
  name results.rules,
  blueprints @workspace_settings('study_kinds'),
  kind VIEW,
  grain (study, rule),
  tags published,
  end '2020-01-01'
);

SELECT
  study::TEXT,
  rule::TEXT, -- The rule in words
  sql::TEXT, -- The rule as an expression on `baselines`
  n::INT, -- The training episodes that it covers
  event_rate::DOUBLE -- The share of them with the event
FROM @every_finding(rules, rule::TEXT, sql::TEXT, n::INT, event_rate::DOUBLE) AS findings
