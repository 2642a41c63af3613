AUDIT (name one_row_per);

SELECT COUNT(*) AS copies FROM @this_model GROUP BY @EACH(@columns, c -> c) HAVING COUNT(*) > 1
