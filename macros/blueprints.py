"""One model per dataset or study, and the unions that bring them together again."""

import json
from pathlib import Path
from typing import Any

from sqlglot import exp
from sqlmesh import macro


def blueprint_list(blueprints: list[dict[str, Any]]) -> exp.Array:
    # An array, because SQLMesh mishandles a Python list of none or one.
    return exp.Array(
        expressions=[
            exp.Tuple(
                expressions=[
                    exp.PropertyEQ(this=exp.column(name), expression=exp.convert(value))
                    for name, value in variables.items()
                ]
            )
            for variables in blueprints
        ]
    )


def workspace_variables(evaluator: Any) -> dict[str, Any]:
    """`caseness run` passes them in; under stock SQLMesh they are worked out here."""
    from caseness.warehouse.variables import variables_for

    if resolved := evaluator.var("resolved"):
        return json.loads(Path(resolved).read_bytes())
    return json.loads(variables_for(evaluator.var("workspace"), evaluator.var("load_id")))


@macro()
def workspace_settings(evaluator: Any, *names: exp.Literal) -> exp.Array:
    """One blueprint, which gives a model these settings as JSON and rebuilds it when they change."""
    variables = workspace_variables(evaluator)
    return blueprint_list([{name.name: json.dumps(variables[name.name]) for name in names}])


@macro()
def dataset_inputs(evaluator: Any, name: exp.Literal) -> exp.Array:
    """A blueprint per dataset. It carries the files' hashes, so a changed file changes the model."""
    return blueprint_list(
        [
            {
                "dataset": reading["dataset"],
                "reading": json.dumps(reading),
            }
            for reading in workspace_variables(evaluator)["readings"]
            if reading["input"] == name.name and reading["sources"]
        ]
    )


@macro()
def input_blueprints(evaluator: Any) -> exp.Array:
    """A blueprint per input, with its columns and the datasets that have it."""
    from caseness.sources.inputs import READERS, input_types

    readings = [reading for reading in workspace_variables(evaluator)["readings"] if reading["sources"]]
    return blueprint_list(
        [
            {
                "records": name,
                "column_types": json.dumps(input_types(name)),
                "dataset_names": json.dumps([reading["dataset"] for reading in readings if reading["input"] == name]),
            }
            for name in READERS
        ]
    )


@macro()
def study_blueprints(evaluator: Any, *views: exp.Literal) -> exp.Array:
    """A blueprint per study, with only its own settings, so that one study's change leaves the others.

    `views` keeps only the studies whose method reads one of those kinds of feature view.
    """
    return blueprint_list(
        [
            {"study": study["study"], "settings": json.dumps(study), **study["constants"]}
            for study in workspace_variables(evaluator)["studies"]
            if not views or study["views"] in [kind.name for kind in views]
        ]
    )


@macro()
def every_dataset(evaluator: Any, table: exp.Literal) -> str:
    datasets = json.loads(evaluator.blueprint_var("dataset_names").this)
    types = json.loads(evaluator.blueprint_var("column_types").this)
    empty = "SELECT " + ", ".join(f'NULL::{kind} AS "{name}"' for name, kind in types.items()) + " WHERE FALSE"
    return "(" + (" UNION ALL ".join(f"SELECT * FROM input_{name}.{table.name}" for name in datasets) or empty) + ")"


def union_of_studies(evaluator: Any, table: str, columns: Any, kind: Any) -> str:
    names = ", ".join(f'"{column.this.name}"' for column in columns)
    empty = ", ".join(f'NULL::{column.to.sql("duckdb")} AS "{column.this.name}"' for column in columns)
    parts = [
        f"SELECT '{study}', {names} FROM study_{study}.{table}"
        for study, kinds in json.loads(evaluator.blueprint_var("study_kinds").this).items()
        if kind is None or kind.name in kinds
    ]
    return "(" + " UNION ALL ".join([f"SELECT NULL::TEXT AS study, {empty} WHERE FALSE", *parts]) + ")"


@macro()
def every_study(evaluator: Any, table: exp.Column, *columns: exp.Cast, kind: exp.Literal | None = None) -> str:
    """`study` and these columns from each study's table. The casts type the union when there is no study.

    `kind` keeps only the studies of one method or feature view, so that no other rebuilds the model.
    """
    return union_of_studies(evaluator, table.name, columns, kind)


@macro()
def every_finding(evaluator: Any, table: exp.Column, *columns: exp.Cast, kind: exp.Literal | None = None) -> str:
    """`study` and these columns, from the rows that each study's `findings` holds for this table."""
    shape = json.dumps({column.this.name: column.to.sql("duckdb") for column in columns})
    findings = union_of_studies(
        evaluator,
        "findings",
        [exp.cast(exp.column("table_name"), "TEXT"), exp.cast(exp.column("record"), "JSON")],
        kind,
    )
    rows = f"{findings} AS findings WHERE table_name = '{table.name}'"
    return f"(SELECT study, UNNEST(FROM_JSON(record, '{shape}')) FROM {rows})"
