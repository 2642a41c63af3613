/* How the ratio of the two chances is distributed in each true group, in half-doublings. */
MODEL (
  name results.three_way_ratios,
  kind VIEW,
  grain (study, dataset, split, true_group, ratio_from),
  tags published,
  end '2020-01-01'
);

WITH ratios AS (
  SELECT
    study,
    dataset,
    remits.split,
    CASE WHEN remits.observed = 1 THEN 'remitter' WHEN fails.observed = 1 THEN 'non_responder' ELSE 'neither' END AS true_group,
    FLOOR(2 * LOG2(remits.predicted / fails.predicted)) / 2 AS doublings
  FROM results.predictions AS remits
  JOIN results.predictions AS fails USING (study, dataset, person_id, episode_id, review)
  WHERE remits.outcome = 'event' AND fails.outcome = 'non_response' AND remits.observed IS NOT NULL
)
SELECT
  study::TEXT,
  dataset::TEXT,
  split::TEXT,
  true_group::TEXT, -- remitter, non_responder or neither
  POWER(2, doublings)::DOUBLE AS ratio_from, -- The lowest ratio in the bin
  POWER(2, doublings + 0.5)::DOUBLE AS ratio_until, -- Where the next bin starts
  COUNT(*)::INT AS n -- Episodes in the bin
FROM ratios
GROUP BY ALL
