"""Every model's prediction for every row of the feature view."""

from typing import Any

from sqlmesh import model

from caseness.fingerprints import code_hash

READS = ["cohort", "labels", "features", "sparse_features", "later_values", "fit"]


@model(
    "study_@{study}.scores",
    blueprints="@study_blueprints()",
    depends_on=["core.datasets", *(f"study_@{{study}}.{table}" for table in READS)],
    columns={
        "episode_number": "INT",
        "review": "INT",
        "day": "INT",
        "model": "TEXT",
        "outcome": "TEXT",
        "split": "TEXT",
        "fold": "INT",
        "part": "TEXT",
        "predicted": "DOUBLE",
        "is_called": "BOOLEAN",
        "predicted_class": "TEXT",
        "observed": "DOUBLE",
        "weight": "DOUBLE",
    },
    end="2020-01-01",
    stamp=code_hash("caseness.steps.scores"),
    description=__doc__,
)
def scores(context: Any, **kwargs: Any) -> Any:
    from caseness.steps.scores import score_study
    from caseness.steps.study import StudyTables

    settings = context.blueprint_var("settings").this
    study = StudyTables(context.engine_adapter.cursor, context.resolve_table, settings)
    yield from score_study(study)
