"""Each dataset's files, read as text and converted: one model per dataset and input.

Grain: a row of a file, or a value set aside from one (where `problem` is not NULL).
"""

from typing import Any

from sqlmesh import model
from sqlmesh.core.model import ModelKindName

from caseness.fingerprints import code_hash
from caseness.sources.inputs import READERS, SEEDS, input_types
from caseness.workspace.seeds import seeds_hash


def read_files(context: Any, **kwargs: Any) -> Any:
    from caseness.steps.inputs import read

    cursor = context.engine_adapter.cursor
    yield from read(cursor, context.blueprint_var("reading").this, kwargs["snapshot"].table_name().rpartition(".")[2])


for name in READERS:
    model(
        f"input_@{{dataset}}.{name}",
        blueprints=f"@dataset_inputs('{name}')",
        kind={"name": ModelKindName.CUSTOM, "materialization": "stored_rows"},
        columns=input_types(name),
        end="2020-01-01",
        stamp=code_hash("caseness.steps.inputs") + seeds_hash(*SEEDS),
        description=f"The dataset's {name}, as read from its files",
    )(read_files)
