/* How have outcomes moved from month to month, over all sites? */
SELECT dataset, month, measure, numerator, denominator, rate, ci_lower, ci_upper, is_provisional
FROM service_figures
WHERE site IS NULL AND month IS NOT NULL
ORDER BY dataset, measure, month
