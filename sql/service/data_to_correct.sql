/* What needs correcting at source, in each dataset? A dataset with nothing set aside has a count of zero. */
SELECT dataset, file, column_name, problem, COUNT(problem) AS set_aside, MIN("row") AS first_row
FROM datasets
LEFT JOIN data_issues USING (dataset)
GROUP BY dataset, file, column_name, problem
ORDER BY set_aside DESC, dataset, file, column_name, problem
