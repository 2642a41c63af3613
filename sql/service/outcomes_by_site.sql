/* How do outcomes differ between sites, over the last twelve months? Not adjusted for case mix: see case_mix. */
SELECT
  dataset,
  site,
  measure,
  SUM(numerator)::INT AS numerator,
  SUM(denominator)::INT AS denominator,
  SUM(numerator) / SUM(denominator) AS rate
FROM service_figures
JOIN datasets USING (dataset)
WHERE site IS NOT NULL AND month > as_of - INTERVAL 12 MONTH
GROUP BY dataset, site, measure
ORDER BY dataset, measure, site
