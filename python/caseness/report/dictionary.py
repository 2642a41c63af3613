"""The data dictionary, from the comments on the published tables. `scripts/dictionary` writes it to the docs."""

import duckdb

from caseness.report.tables import Tables, grouped

OPENING = """\
# Published tables

<!-- Written by scripts/dictionary, from the comments in models/. Edit those, and run it again. -->

Every table exists after every run, and is empty where it does not apply. An episode's key is `dataset, person_id,
episode_id`. A table with `person_id` names people. These comments are in the file too:

```sql
SELECT table_name, column_name, comment FROM duckdb_columns() WHERE NOT internal
```
"""
# The columns of `baselines` that differ between workspaces, by how their comments start.
OWN_COLUMNS = {
    "Baseline characteristic": ("each characteristic", "DOUBLE or VARCHAR", "A column of the episodes file"),
    "Baseline total": ("each instrument", "DOUBLE", "Its baseline total"),
}


def data_dictionary(connection: duckdb.DuckDBPyConnection) -> str:
    """As Markdown, and the same for every workspace."""
    columns = Tables(connection).rows(
        """SELECT tables.table_name, tables.comment AS meaning, column_name, data_type, columns.comment
           FROM duckdb_tables() AS tables JOIN duckdb_columns() AS columns USING (database_name, table_oid)
           WHERE database_name = current_database() ORDER BY tables.table_name, column_index"""
    )
    tables = grouped(columns, "table_name")
    lines = [OPENING, " · ".join(f"[`{name}`](#{name})" for name in tables)]
    for name, rows in tables.items():
        cells = [(f"`{row.column_name}`", row.data_type, row.comment) for row in rows]
        if name == "baselines":
            cells = [*(cell for cell in cells if not cell[2].startswith(tuple(OWN_COLUMNS))), *OWN_COLUMNS.values()]
        lines += ["", f"## {name}", "", rows[0].meaning, "", "| Column | Type | Meaning |", "|---|---|---|"]
        lines += ["| " + " | ".join(text.replace("|", "\\|") for text in cell) + " |" for cell in cells]
    return "\n".join([*lines, ""])
