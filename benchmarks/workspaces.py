"""Simulated workspaces at the papers' sizes, kept between benchmarks under `.cache/benchmarks`."""

import shutil
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from caseness.simulate.lds import write_medicare
from caseness.simulate.medicare import Medicare
from caseness.simulate.service import Service, write_service

CACHE = Path(__file__).parents[1] / ".cache" / "benchmarks"
PAPER_SERVICE = Service(45_876, seed=0)
DATASET = """
datasets:
  simulated:
    episodes: ../service_data/simulated_service_episodes.csv
    assessments: ../service_data/simulated_service_assessments.csv
    interactions: ../service_data/simulated_service_interactions.csv
"""
FORECAST = """
studies:
  depression:
    method: forecast
    dataset: simulated
    outcome: {instrument: phq9, event: reliable_improvement}
    options: {features: [totals, totals+interactions]}
"""


def service_workspace(name: str, studies: str = "") -> Path:
    if not (CACHE / "service_data").exists():
        write_service(CACHE / "service_data", PAPER_SERVICE)
    (CACHE / name).mkdir(exist_ok=True)
    (CACHE / name / "caseness.yaml").write_text(DATASET + studies)
    return CACHE / name


MEDICARE = """
datasets:
  medicare:
    claims: {format: cms_lds, files: data/simulated_claims_*}
    enrollment: {format: cms_lds, files: data/simulated_enrollment_*}
    counties: data/simulated_counties_*
studies:
  s: {method: progression, dataset: medicare}
"""
PAPER_MEDICARE = Medicare(892_000, seed=11, depressed_share=0.15)
PEOPLE_AT_ONCE = 150_000


def in_parts(folder: Path, people: int, write: Callable[[Path, int, int, int], object], has_header: bool) -> None:
    """Simulates a few people at a time, to bound memory, and joins the files of the same name."""
    if folder.exists():
        return
    draft, part = folder.with_suffix(".draft"), folder.with_suffix(".part")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    for number, first in enumerate(range(0, people, PEOPLE_AT_ONCE)):
        write(part, number, first + 1, min(PEOPLE_AT_ONCE, people - first))
        for path in part.iterdir():
            with path.open("rb") as rows, (draft / path.name).open("wb" if "counties" in path.name else "ab") as whole:
                if has_header and number:
                    rows.readline()
                shutil.copyfileobj(rows, whole, 2**22)
        shutil.rmtree(part)
    draft.rename(folder)


def medicare_data(folder: Path, design: Medicare) -> None:
    def write(part: Path, number: int, first_id: int, people: int) -> None:
        write_medicare(part, replace(design, people=people, seed=design.seed + number, first_id=first_id))

    in_parts(folder, design.people, write, has_header=False)


def service_data(folder: Path, design: Service) -> None:
    def write(part: Path, number: int, first_id: int, people: int) -> None:
        write_service(part, replace(design, clients=people, seed=design.seed + number, first_id=first_id))

    in_parts(folder, design.clients, write, has_header=True)


def medicare_workspace(name: str, design: Medicare) -> Path:
    medicare_data(CACHE / name / "data", design)
    (CACHE / name / "caseness.yaml").write_text(MEDICARE)
    return CACHE / name


@contextmanager
def built_only(folder: Path, *models: str):
    """A connection to a new warehouse in which these models, and what they read, are built."""
    from caseness.warehouse.project import PLAN, loaded_project
    from caseness.warehouse.record import Run
    from caseness.warehouse.variables import project_variables
    from caseness.workspace.paths import Workspace
    from caseness.workspace.settings import load_settings

    shutil.rmtree(folder / ".caseness", ignore_errors=True)
    workspace = Workspace.at(folder)
    with loaded_project(workspace, project_variables(workspace, load_settings(workspace)), Run()) as context:
        context.apply(context.plan_builder("prod", select_models=[f"+{model}" for model in models], **PLAN).build())
        yield context.engine_adapter.cursor
