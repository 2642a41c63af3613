/* How many episodes remain after each criterion, from the cohort's own flags. */
MODEL (
  name study_@{study}.attrition,
  kind VIEW,
  blueprints @study_blueprints(),
  grain (dataset, step),
  end '2020-01-01'
);

SELECT
  datasets.dataset::TEXT,
  step::INT,
  criterion::TEXT,
  COUNT(episode_number)::INT AS remaining
FROM input.datasets AS datasets
CROSS JOIN @criteria() AS criteria
LEFT JOIN study_@{study}.cohort AS cohort
  ON cohort.dataset = datasets.dataset AND COALESCE(failed_step > step, TRUE)
WHERE datasets.dataset IN (@study_datasets())
GROUP BY ALL
