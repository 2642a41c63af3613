"""The workspace's copy of the SQLMesh project, and a plan of it."""

import gc
import json
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, cast

import duckdb
from sqlglot.errors import SqlglotError
from sqlglot.generator import _DISPATCH_CACHE
from sqlmesh import Context
from sqlmesh.core import constants
from sqlmesh.core.config import Config
from sqlmesh.core.config.connection import BaseDuckDBConnectionConfig
from sqlmesh.core.console import NoopConsole, get_console, set_console
from sqlmesh.utils import yaml
from sqlmesh.utils.errors import PlanError, SQLMeshError

from caseness import resources
from caseness.database import connect
from caseness.errors import UserError
from caseness.fingerprints import short_hash
from caseness.methods.parallel import libraries_within_jobs
from caseness.progress import ProgressCallback, track_step
from caseness.quoting import literal
from caseness.warehouse import housekeeping, memory
from caseness.warehouse.copying import built_tables, strip_catalogs
from caseness.warehouse.failures import cause_of, check_own_audits
from caseness.warehouse.input_records import TableResolver
from caseness.warehouse.project_files import own_files, project_files, write_project
from caseness.warehouse.record import Run
from caseness.workspace.paths import PROJECT, Workspace

STUDY_STAGES = {"fit": "fit", "scores": "score", "findings": "evaluate"}
PLAN = {"skip_tests": True, "skip_linter": True, "include_unmodified": True}

log = logging.getLogger(__name__)
for library in ("sqlmesh", "sqlglot"):  # otherwise they print tracebacks for errors that we report ourselves
    logging.getLogger(library).addHandler(logging.NullHandler())
# Importing SQLMesh extends sqlglot. If Ibis or our own checks used sqlglot first, it has cached the old form.
_DISPATCH_CACHE.clear()


class Listener(NoopConsole):
    """SQLMesh tells only its console when a model is done, and why one failed."""

    def __init__(self, run: Run) -> None:
        self.run, self.failures = run, list[Any]()
        self.report_progress: ProgressCallback = lambda completed, total: None
        self.built_count = self.model_count = 0

    def log_failed_models(self, errors: list[Any]) -> None:
        self.failures += errors

    def start_evaluation_progress(self, batched_intervals: dict[Any, Any], *args: Any, **kwargs: Any) -> None:
        self.run.mark("plan")
        self.model_count += sum(map(len, batched_intervals.values()))
        self.report_progress(self.built_count, self.model_count)

    def update_snapshot_evaluation_progress(self, snapshot: Any, *args: Any, **kwargs: Any) -> None:
        self.built_count += 1
        self.report_progress(self.built_count, self.model_count)
        schema, table = ["", *snapshot.name.replace('"', "").split(".")][-2:]
        if schema.startswith("study_"):
            self.run.mark(STUDY_STAGES.get(table, "cohort"))
        else:
            self.run.mark("read" if schema.startswith("input") else "core" if schema == "core" else "results")

    def start_cleanup(self, ignore_ttl: bool) -> bool:
        return True


@contextmanager
def loaded_project(
    workspace: Workspace, variables: dict[str, Any], run: Run, limits: dict[str, str] | None = None
) -> Iterator[Context]:
    with housekeeping.sound_warehouse(workspace, variables), libraries_within_jobs():
        housekeeping.remove(workspace.private("scratch"))
        folder, config = workspace.private("project"), _config(workspace, limits or next(memory.limits(variables)))
        write_project(folder, {**project_files(workspace), Path("config.yaml"): yaml.dump(config).encode()})
        resolved = workspace.private("scratch") / "variables.json"
        resolved.write_text(json.dumps(variables))
        config["variables"] = {"resolved": str(resolved), "load_id": _load_id(variables)}
        previous, context = get_console(), None
        set_console(Listener(run))
        # SQLMesh makes millions of small objects, and collecting them so often takes a sixth of a run.
        thresholds = gc.get_threshold()
        gc.set_threshold(100_000)
        # SQLMesh writes a user id to this directory even with analytics off, and the account may have no home.
        previous_home, constants.SQLMESH_PATH = constants.SQLMESH_PATH, workspace.private("sqlmesh")
        try:
            with track_step("Loading models"):
                context = Context(paths=folder, config=Config.parse_obj(config))
            yield context
        except (SQLMeshError, SqlglotError) as error:
            # The product's own files are known to load, so a failure to is the workspace's.
            if own_files(workspace) and not hasattr(error, "__notes__"):
                message = str(error).replace(f"{folder}/", "")
                raise UserError(f"The workspace's own models or audits cannot be used. {message}") from None
            raise
        finally:
            gc.set_threshold(*thresholds)
            set_console(previous)
            constants.SQLMESH_PATH = previous_home
            if context:
                context.close()
            # Otherwise the next load in this process would get this one's connection settings.
            BaseDuckDBConnectionConfig._data_file_to_adapter.clear()


def with_built_project[T](
    workspace: Workspace,
    variables: dict[str, Any],
    run: Run,
    use: Callable[[Context], T],
    environment: str = "prod",
    check_inputs: Callable[[Context, TableResolver], None] = lambda context, resolve_table: None,
) -> T:
    """Bring every model up to date, pass `check_inputs` and every audit, and return the result of `use`."""
    for attempt, limits in enumerate(memory.limits(variables)):
        if attempt:
            log.info("Going on with more memory")
        with suppress(duckdb.OutOfMemoryException), loaded_project(workspace, variables, run, limits) as context:
            try:
                _apply(context, workspace, environment)
            except UserError:
                # A study may have failed because its input was cut short, which is then the cause to report.
                planned = {s.name: s.table_name() for s in context.snapshots.values() if s.is_model}
                with suppress(duckdb.CatalogException):  # an input could not be read
                    check_inputs(context, _build_table_resolver(planned))
                raise
            check_inputs(context, _build_table_resolver(built_tables(context, environment)))
            check_own_audits(context, workspace, environment)
            return use(context)
    if resources.current().memory:
        raise resources.too_little_memory()
    raise OSError("A query needs more memory than this machine has, or more disk to spill to.")


def _apply(context: Context, workspace: Workspace, environment: str) -> None:
    listener = cast(Listener, context.console)
    try:
        with track_step("Building models", "models") as listener.report_progress:
            context.apply(context.plan_builder(environment, **PLAN).build())  # type: ignore[arg-type]
    except PlanError:
        if not listener.failures:
            raise
        raise cause_of(listener.failures[0], context, workspace) from None


def _build_table_resolver(tables: dict[str, str]) -> TableResolver:
    """Return a function from a name such as `core.datasets` to its table. `tables` is keyed by quoted full name."""
    return strip_catalogs(tables).__getitem__


def drop_old_versions(context: Context, workspace: Workspace) -> None:
    """Replaced tables and fits hold patient rows, and would fill the disk."""
    context.run_janitor(ignore_ttl=True)
    used = context.engine_adapter.cursor.execute("SELECT model_version FROM results.studies").fetchall()
    housekeeping.drop_unused_fits(workspace, {version for (version,) in used})
    # SQLMesh adds to its caches for every version of a model, and removes nothing for a week.
    for cache in workspace.private("project", ".cache").iterdir():
        if len(files := sorted(cache.iterdir(), key=lambda path: path.stat().st_mtime)) > 3 * len(context.models):
            housekeeping.remove(*files[: -3 * len(context.models)])
    week_ago = time.time() - 7 * 86400
    housekeeping.remove(*(path for path in workspace.private("previews").iterdir() if path.stat().st_mtime < week_ago))


def _load_id(variables: dict[str, Any]) -> str:
    """SQLMesh parses its SQL models again when this changes. Only Python models read the files' hashes."""
    readings = [{**reading, "hashes": None} for reading in variables["readings"]]
    return short_hash({**variables, "readings": readings, "hashes": variables["hashes"]["code"]})


def _config(workspace: Workspace, limits: dict[str, str]) -> dict[str, Any]:
    config = yaml.load(PROJECT / "config.yaml", render_jinja=False)
    config["variables"]["workspace"] = str(workspace.root)
    connection = config["gateways"]["local"]["connection"]
    connection["database"] = str(workspace.private() / "warehouse.duckdb")
    if not Path(connection["database"]).exists():  # the newest format stores text faster
        with connect() as new:
            new.execute(f"ATTACH {literal(connection['database'])} AS warehouse (STORAGE_VERSION 'latest')")
    connection["connector_config"] = {**connection["connector_config"], **limits}
    return config
