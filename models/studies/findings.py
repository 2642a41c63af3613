"""The study's metrics, curves, cautions and the method's own tables, each row as JSON."""

from typing import Any

from sqlmesh import model

from caseness.fingerprints import code_hash

READS = ["cohort", "labels", "features", "sparse_features", "later_values", "fit", "scores", "subgroups"]


@model(
    "study_@{study}.findings",
    blueprints="@study_blueprints()",
    depends_on=["core.datasets", *(f"study_@{{study}}.{table}" for table in READS)],
    columns={"table_name": "TEXT", "record": "JSON"},
    end="2020-01-01",
    stamp=code_hash("caseness.steps.findings"),
    description=__doc__,
)
def findings(context: Any, **kwargs: Any) -> Any:
    from caseness.steps.findings import evaluate_study
    from caseness.steps.study import StudyTables

    settings = context.blueprint_var("settings").this
    study = StudyTables(context.engine_adapter.cursor, context.resolve_table, settings)
    yield from evaluate_study(study)
