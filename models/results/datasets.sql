/* Each dataset, and the date that it is taken to run to. */
MODEL (name results.datasets, kind VIEW, grain dataset, tags published, end '2020-01-01');

SELECT
  dataset::TEXT,
  is_simulated::BOOLEAN, -- Whether its settings say that it is made up
  as_of::DATE, -- As set, or else the last date of its activity, leaving out isolated and planned dates; NULL without dates
  (dataset IN (SELECT dataset FROM core.self_harm_answers))::BOOLEAN AS has_self_harm_item -- Whether anyone answered a self-harm item. If not, an empty `safety_flags` means not recorded
FROM core.datasets
