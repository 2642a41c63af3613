/* Every dataset's rows of one input. A row with a `problem` or a `caution` is a report, not data. */
MODEL (
  name input.@{records},
  kind VIEW,
  blueprints @input_blueprints(),
  optimize_query TRUE,
  end '2020-01-01'
);

SELECT * FROM @every_dataset(@records) AS all_rows
