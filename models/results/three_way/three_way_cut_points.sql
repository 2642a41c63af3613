/* The cut-points on the ratio of the chance of remission to the chance of non-response. */
MODEL (
  name results.three_way_cut_points,
  blueprints @workspace_settings('study_kinds'),
  kind VIEW,
  grain (study),
  tags published,
  end '2020-01-01'
);

SELECT
  study::TEXT,
  a::DOUBLE, -- A ratio below this is a non-responder; NULL if none qualifies
  b::DOUBLE, -- A ratio above this is a remitter; NULL if none qualifies
  c::DOUBLE -- The chance that either call must also exceed
FROM @every_finding(
  three_way_cut_points, a::DOUBLE, b::DOUBLE, c::DOUBLE, kind := 'three_way'
) AS findings
