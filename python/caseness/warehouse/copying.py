"""Copies tables into the attached file `draft`, with their comments."""

from typing import TYPE_CHECKING

import duckdb

from caseness.errors import UserError
from caseness.quoting import identifier, literal
from caseness.warehouse.ledger_tables import HISTORY_TABLES, RUN_TABLES, Table

if TYPE_CHECKING:
    from sqlmesh import Context
    from sqlmesh.core.model import Model

MAX_COMMENTS_PER_TRANSACTION = 100
# For the columns that mean the same in every table. A model's own comment comes first.
SHARED_COMMENTS = {
    "study": "The study's name",
    "dataset": "The dataset's name",
    "person_id": "The person, within the dataset",
    "episode_id": "The course of treatment, within the person",
    "instrument": "The questionnaire",
    "outcome": "What is predicted: event, non_response or score",
    "observed": "What happened: 1 or 0, or the score; NULL if not known",
    "model": "served (the whole procedure, choice of model included), comparator, or a candidate's name",
    "model_version": "A hash of the training rows, the settings and the code",
    "split": "test (held out), external, prospective, live (outcome to come), unobserved (never), or internal",
    "subgroup": "column=value; NULL for everyone",
    "ci_lower": "The lower end of the 95% interval",
    "ci_upper": "The upper end of the 95% interval",
    "severity": "The band of the baseline score",
    "verdict": "true_positive, false_positive, true_negative or false_negative",
}


def strip_catalogs(tables: dict[str, str]) -> dict[str, str]:
    """Return `tables`, which is keyed by quoted full name, with keys such as `core.datasets`."""
    return {name.replace('"', "").split(".", 1)[1]: table for name, table in tables.items()}


def built_tables(context: Context, environment: str) -> dict[str, str]:
    """The table behind each model, in production or in a preview."""
    snapshots = context.state_reader.get_environment(environment).snapshots  # type: ignore[union-attr]
    return {snapshot.name: snapshot.table_name() for snapshot in snapshots if snapshot.is_model}


def copy_models(context: Context, environment: str = "prod") -> None:
    """Those tagged `published`."""
    tables, built = dict[str, Table](), built_tables(context, environment)
    for model in context.models.values():
        if "published" in model.tags:
            if (name := model.view_name.lower()) in {*tables, *HISTORY_TABLES, *RUN_TABLES, "monitoring"}:
                raise UserError(f"Two tables would be published as `{name}`. Rename the workspace's own model.")
            tables[name] = _as_table(model, built[model.fqn])
    copy_tables(context.engine_adapter.cursor, tables)


def _as_table(model: Model, built: str) -> Table:
    keys = [column.sql("duckdb", identify=True) for key in model.grains for column in key.expressions or [key.unnest()]]
    order = f" ORDER BY {', '.join(f'{key} NULLS FIRST' for key in keys)}" if keys else ""
    description = " ".join((model.description or "").split())
    return Table(description, f"SELECT * FROM {built}{order}", model.column_descriptions or {})


def copy_tables(connection: duckdb.DuckDBPyConnection, tables: dict[str, Table]) -> None:
    connection.begin()
    for name, (description, query, own_comments) in tables.items():
        table, comments = f"draft.main.{identifier(name)}", SHARED_COMMENTS | own_comments
        connection.execute(f"CREATE OR REPLACE TABLE {table} AS {query}")
        statements = [
            f"COMMENT ON COLUMN {table}.{identifier(column)} IS {literal(comments[column])}"
            for column in connection.sql(f"FROM {table}").columns
            if column in comments
        ]
        # Each comment copies the table's definition, and a transaction keeps every copy: 1 GB for 2,000 columns.
        for index in reversed(range(MAX_COMMENTS_PER_TRANSACTION, len(statements), MAX_COMMENTS_PER_TRANSACTION)):
            statements.insert(index, "COMMIT; BEGIN")
        connection.execute(";".join([f"COMMENT ON TABLE {table} IS {literal(description)}", *statements]))
    connection.commit()
