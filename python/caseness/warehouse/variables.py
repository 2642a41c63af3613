"""A workspace's settings, checked, as the variables that the SQLMesh project reads."""

import json
import tempfile
from functools import lru_cache
from pathlib import Path
from typing import Any

from caseness.database import connect
from caseness.erased_ids import Erased
from caseness.fingerprints import file_hash, package_hash, short_hash
from caseness.ledger import erasures
from caseness.ledger.file import reading
from caseness.ledger.releases import frozen_version
from caseness.methods.registry import method_named
from caseness.sources import episodes
from caseness.sources.files import source_files
from caseness.sources.tables import Reader
from caseness.steps.inputs import file_hashes
from caseness.warehouse.project_files import project_files
from caseness.warehouse.study_variables import build_input_rules, study_variables
from caseness.workspace.checks import Characteristics, refuse_identifier_columns, refuse_row_number_ids
from caseness.workspace.codes import code_sets
from caseness.workspace.datasets import INPUTS, Dataset
from caseness.workspace.instruments import built_in_instruments
from caseness.workspace.paths import Workspace
from caseness.workspace.settings import Settings, load_settings

# A threshold does not change how a file is read, so changing one reads nothing again.
READING_FIELDS = {
    *("min", "max", "items", "item_min", "item_max", "item_maxima", "not_assessed_codes", "reversed"),
    *("max_missing_items", "self_harm_item"),
}


@lru_cache(maxsize=1)
def variables_for(root: str, load_id: str) -> str:
    """Once for each time that SQLMesh loads the project."""
    workspace = Workspace.at(root)
    return json.dumps(project_variables(workspace, load_settings(workspace)))


def project_variables(workspace: Workspace, settings: Settings, is_preview: bool = False) -> dict[str, Any]:
    """With the ledger's part in them, since a change to the ledger alone would rebuild nothing."""
    with reading(workspace) as ledger:
        erased = erasures.erased(ledger)
        if erased.keys() - settings.datasets.keys():
            files = {name: _list_dataset_files(workspace, dataset) for name, dataset in settings.datasets.items()}
            erased = erasures.follow_renames(ledger, erased, files)
        for dataset in erased:
            refuse_row_number_ids(settings, dataset, "forget")
        variables = json.loads(json.dumps(_from_settings(workspace, settings, erased), default=str))
        variables["hashes"] = {
            "all": short_hash(variables),
            "settings": file_hash(workspace.settings),
            "code": short_hash([package_hash(), project_files(workspace)]),
            "erasures": short_hash(erased),
        }
        variables["releases"] = {}
        for study in variables["studies"]:
            # Kept out of the study's blueprints, which another instrument's scoring must not rebuild.
            release = build_input_rules(settings.studies[study["study"]], settings, study["column_types"])
            variables["releases"][study["study"]] = release = json.loads(json.dumps(release))
            study["frozen"] = frozen_version(ledger, study | release, is_preview)
    return variables


def _list_dataset_files(workspace: Workspace, dataset: Dataset) -> set[str]:
    sources = (source for name in INPUTS for source in getattr(dataset, name))
    return {file for source in sources for file in source_files(workspace.root, source)}


def _from_settings(workspace: Workspace, settings: Settings, erased: dict[str, Any]) -> dict[str, Any]:
    place = {"workspace": str(workspace.root)}
    readings = [place | _reading(settings, dataset, name) for dataset in settings.datasets for name in INPUTS]
    readings = [r | {"erased": erased.get(r["dataset"])} for r in readings]
    readings = [r | {"hashes": file_hashes(r)} for r in readings]
    characteristics = _characteristics(workspace, settings, erased)
    overall: dict[str, str] = {}
    for types in characteristics.values():
        overall |= {name: kind for name, kind in types.items() if overall.get(name) != "category"}
    seeded = built_in_instruments()
    return {
        **place,
        "settings": {**settings.model_dump(), "code_sets": code_sets(settings)},
        "readings": readings,
        "absent_erasures": sorted(erased.keys() - settings.datasets.keys()),
        "datasets": [
            {
                "dataset": name,
                "has_episodes": bool(dataset.episodes),
                "has_enrollment": bool(dataset.enrollment),
                **dataset.model_dump(exclude=set(INPUTS)),
            }
            for name, dataset in settings.datasets.items()
        ],
        "own_instruments": [
            {"instrument": name, **instrument.model_dump()}
            for name, instrument in settings.instruments.items()
            if instrument != seeded.get(name)
        ],
        "code_sets": code_sets(settings),
        "characteristics": overall,
        "instrument_names": list(settings.instruments),
        "studies": [place | study_variables(name, settings, characteristics) for name in settings.studies],
        "has_claims": any(dataset.claims or dataset.enrollment for dataset in settings.datasets.values()),
        "study_kinds": {
            name: [study.method, method_named(study.method).views] for name, study in settings.studies.items()
        },
        "study_facts": [
            {
                "study": name,
                "settings": study.model_dump(),
                **study.model_dump(include={"method", "dataset", "protocol", "release"}),
            }
            for name, study in settings.studies.items()
        ],
    }


def _characteristics(workspace: Workspace, settings: Settings, erased: dict[str, Any]) -> Characteristics:
    with tempfile.TemporaryDirectory(dir=workspace.private("scratch")) as scratch, connect(scratch) as connection:
        found = {}
        for name, dataset in settings.datasets.items():
            reader = Reader(connection, workspace.root, Path(scratch), Erased(**erased.get(name, {})))
            columns = episodes.describe_columns(reader, dataset.episodes, settings.instruments)
            refuse_identifier_columns(settings, name, columns.identifiers)
            found[name] = columns.types
        return found


def _reading(settings: Settings, dataset: str, name: str) -> dict[str, Any]:
    instruments = settings.instruments if name == "assessments" else {}
    return {
        "dataset": dataset,
        "input": name,
        "has_enrollment": name == "claims" and bool(settings.datasets[dataset].enrollment),
        "sources": [source.model_dump(exclude_unset=True) for source in getattr(settings.datasets[dataset], name)],
        "instruments": {key: instrument.model_dump(include=READING_FIELDS) for key, instrument in instruments.items()},
    }
