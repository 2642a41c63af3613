"""The study's fitted models, stored without pickle: one per outer fold, and the final one as fold 0."""

from typing import Any

from sqlmesh import model

from caseness.fingerprints import code_hash

READS = ["cohort", "attrition", "labels", "features", "sparse_features", "later_values"]


@model(
    "study_@{study}.fit",
    blueprints="@study_blueprints()",
    depends_on=["core.baselines", "core.courses", *(f"study_@{{study}}.{table}" for table in READS)],
    columns={"fold": "INT", "model_version": "TEXT", "model": "TEXT", "parameters": "BLOB"},
    end="2020-01-01",
    stamp=code_hash("caseness.steps.fit"),
    description=__doc__,
)
def fit(context: Any, **kwargs: Any) -> Any:
    from caseness.steps.fit import fit_study
    from caseness.steps.study import StudyTables

    settings = context.blueprint_var("settings").this
    study = StudyTables(context.engine_adapter.cursor, context.resolve_table, settings)
    yield from fit_study(study)
