"""The commands, what a change rebuilds, and what a failure leaves."""

import json
import logging
import os
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest
from filelock import FileLock
from sqlmesh.core.snapshot import SnapshotChangeCategory

import caseness
from caseness.cli import main
from caseness.database import OFFLINE
from caseness.fingerprints import sources_used_by
from caseness.warehouse import memory, project, project_files
from caseness.warehouse.record import Run
from caseness.warehouse.variables import project_variables
from helpers import built, command, copy_product, rows, value


@pytest.fixture
def clinic(built_clinic):
    return built_clinic()


@pytest.fixture
def edit(clinic):
    def replace(name, old, new):
        path = next(clinic.glob(name))
        text = path.read_text()
        assert old in text
        path.write_text(text.replace(old, new, 1))

    return replace


def work_done(folder, caplog):
    caplog.clear()
    with caplog.at_level(logging.INFO, "caseness"):
        built(folder)
    return {message.split()[0] for message in caplog.messages} & {"Reading", "Fitting", "Reusing"}


def test_only_what_changed_is_rebuilt(clinic, edit, caplog):
    version = "SELECT model_version FROM studies"
    first = value(clinic, version)
    assert work_done(clinic, caplog) == set()
    edit("*.yaml", "options:", "options:\n      off_track_below: 0.0")
    assert work_done(clinic, caplog) == {"Reusing"}
    assert value(clinic, "SELECT count(*) FILTER (is_off_track) FROM caseload") == 0
    edit("*interactions.csv", "content,view", "content,skim")
    assert work_done(clinic, caplog) == {"Reading", "Reusing"}
    assert value(clinic, version) == first
    edit("*assessments.csv", "2022-12-16,2,", "2022-12-16,0,")
    assert work_done(clinic, caplog) == {"Reading", "Fitting"}
    assert value(clinic, version) != first
    assert value(clinic, "SELECT count(DISTINCT run_id) FROM runs") >= 5


@pytest.mark.thorough
def test_after_any_changes_the_tables_equal_a_fresh_build(clinic, edit, tmp_path):
    edit("*.yaml", "subgroups: [site]", "include: [age > 200]")
    with pytest.raises(caseness.UserError):
        built(clinic)
    edit("*.yaml", "age > 200", "age > 25")
    fresh = built(shutil.copytree(clinic, tmp_path / "fresh", ignore=shutil.ignore_patterns(".caseness", "*.duckdb")))
    for (table,) in rows(
        built(clinic),
        "SELECT table_name FROM duckdb_tables() WHERE table_name NOT IN ('runs', 'run_inputs', 'prediction_history', 'monitoring')",
    ):
        assert rows(clinic, f"FROM {table}") == rows(fresh, f"FROM {table}"), table
    with duckdb.connect(clinic / ".caseness/warehouse.duckdb", config=OFFLINE) as state:
        kinds = state.execute(
            "SELECT DISTINCT (snapshot ->> 'change_category')::INT FROM sqlmesh._snapshots"
        ).fetchall()
    assert not any(SnapshotChangeCategory(kind).name.endswith("NON_BREAKING") for (kind,) in kinds)


def test_off_track_is_a_likely_poor_outcome_whichever_way_the_event_is_written(clinic, edit):
    verdicts = "SELECT is_event_poor, list(DISTINCT is_off_track = (predicted {} 0.5)) FROM caseload JOIN studies USING (study) WHERE predicted IS NOT NULL GROUP BY 1"
    assert rows(clinic, verdicts.format("<")) == [(False, [True])]
    edit("*.yaml", "reliable_improvement", "baseline - score < 6")
    assert rows(built(clinic), verdicts.format(">")) == [(True, [True])]


def test_each_step_is_versioned_by_the_code_that_it_uses_and_no_more():
    reading, fitting, judging = (sources_used_by(f"caseness.steps.{step}") for step in ("inputs", "fit", "findings"))
    assert "caseness.resources" in reading and "caseness.methods.harness" not in reading
    assert "caseness.methods.harness" in fitting and "caseness.stats.performance" not in fitting
    assert "caseness.stats.performance" in judging and "caseness.report.page" not in judging


@pytest.mark.thorough
def test_changed_library_code_rebuilds_what_uses_it(clinic, tmp_path):
    copy_product(tmp_path)

    def log_after_changing(module):
        with (tmp_path / "python/caseness" / module).open("a") as file:
            file.write("# changed\n")
        arguments = [sys.executable, "-m", "caseness", "run", "--workspace", clinic]
        environment = {**os.environ, "PYTHONPATH": str(tmp_path / "python")}
        return subprocess.run(arguments, env=environment, capture_output=True, text=True, check=True).stderr

    log = log_after_changing("stats/performance.py")
    assert "Evaluating" in log and "Fitting" not in log and "Reading" not in log
    assert "Fitting" in log_after_changing("methods/forecast/learners.py")


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("*assessments.csv", "2022-12-21,1,2,", "2022-12-21,", "simulated_clinic_assessments.csv, line 3"),
        ("*.yaml", "subgroups", "subgroup", "Did you mean `subgroups`"),
        (
            "*.yaml",
            "subgroups: [site]",
            "include: [site = 6]",
            "studies.depression: a condition fails on the data",
        ),
        ("*.yaml", "subgroups: [site]", "cluster: treatment", "no episode in `simulated_clinic` has one"),
        ("*.yaml", "reliable_improvement", "score < 5 and bdi_score < 9", "later scores on every instrument"),
        ("*.yaml", "subgroups: [site]", "include: [age > 200]", "0 episodes are included"),
    ],
)
def test_a_mistake_exits_2_and_changes_nothing(clinic, edit, monkeypatch, capsys, name, old, new, message):
    before = (clinic / "published.duckdb").read_bytes()
    edit(name, old, new)
    monkeypatch.setattr(sys, "argv", ["caseness", "run", "--workspace", str(clinic)])
    with pytest.raises(SystemExit, match=r"^2$"):
        main()
    assert message in capsys.readouterr().err
    assert (clinic / "published.duckdb").read_bytes() == before


@pytest.mark.thorough
def test_a_build_that_needs_more_memory_gets_it(clinic, edit, monkeypatch, caplog):
    monkeypatch.setattr(memory, "PER_THREAD", 2**20 * 4)
    edit("*.yaml", "subgroups: [site]", "subgroups: [sex]")
    assert rows(built(clinic), "FROM metrics WHERE subgroup = 'sex=male'")
    assert "Going on with more memory" in caplog.messages


def test_a_failed_audit_changes_nothing(clinic, tmp_path, monkeypatch):
    copy_product(tmp_path)
    model = tmp_path / "models/results/predictions.sql"
    model.write_text(model.read_text().replace("  predicted::DOUBLE, --", "  (predicted + 1)::DOUBLE AS predicted, --"))
    monkeypatch.setattr(project_files, "PROJECT", tmp_path)
    before = (clinic / "published.duckdb").read_bytes()
    with pytest.raises(Exception, match="predictions_are_sound"):
        built(clinic)
    assert (clinic / "published.duckdb").read_bytes() == before


def test_a_reader_does_not_block_a_run_but_another_run_does(clinic):
    runs = "SELECT count(*) FROM runs"
    with duckdb.connect(clinic / "published.duckdb", read_only=True) as reader:
        [(before,)] = reader.execute(runs).fetchall()
        assert value(built(clinic), runs) == before + 1
        assert reader.execute(runs).fetchall() == [(before,)]
    with FileLock(clinic / ".caseness/run.lock"):
        assert "Another run" in command("run", cwd=clinic).stderr
    assert (clinic / "published.duckdb").stat().st_mode & 0o077 == (clinic / ".caseness").stat().st_mode & 0o077 == 0


def test_sql_formats(clinic):
    query = "SELECT '=1+1' AS text, -1.5 AS number, DATE '2024-01-31' AS day, NULL AS nothing FROM studies"
    as_csv, as_json, as_table = (
        command("sql", query, "--workspace", clinic, "--format", f).stdout for f in ("csv", "json", "table")
    )
    assert as_csv == "text,number,day,nothing\n'=1+1,-1.5,2024-01-31,\n"
    assert json.loads(as_json) == [{"text": "=1+1", "number": -1.5, "day": "2024-01-31", "nothing": None}]
    assert "2024-01-31" in as_table
    for wrong in ("SELECT nothing FROM studies", "DROP TABLE studies", "SELEC"):
        assert command("sql", wrong, cwd=clinic).returncode == 2
    assert rows(clinic, "SELECT study FROM studies") == [("depression",)]


def test_the_demo_overwrites_nothing(tmp_path):
    (tmp_path / "caseness.yaml").write_text("mine")
    assert command("demo", tmp_path).returncode == 2
    assert (tmp_path / "caseness.yaml").read_text() == "mine"
    with pytest.raises(caseness.UserError, match="caseness run"):
        caseness.open(tmp_path)


def test_nothing_is_set_to_reach_the_network(clinic):
    from sqlmesh.core import analytics

    from caseness.workspace.paths import Workspace
    from caseness.workspace.settings import load_settings

    workspace = Workspace.at(clinic)
    downloads = "SELECT current_setting('autoinstall_known_extensions') OR current_setting('autoload_known_extensions')"
    with project.loaded_project(workspace, project_variables(workspace, load_settings(workspace)), Run()) as context:
        assert context.engine_adapter.cursor.execute(downloads).fetchall() == [(False,)]
        assert all(model.kind.is_seed or model.end == model.start for model in context.models.values())
    assert value(clinic, downloads) is False
    assert type(analytics.collector._dispatcher).__name__ == "NoopEventDispatcher"


def test_stock_sqlmesh_works_from_the_root_and_notices_changed_settings(checkout, thorough):
    def sqlmesh(*arguments):
        result = subprocess.run(
            [Path(sys.executable).parent / "sqlmesh", *arguments],
            cwd=checkout,
            capture_output=True,
            text=True,
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout + result.stderr

    if thorough:  # otherwise only the renamed study is planned
        assert "Successfully Ran" in sqlmesh("test")
        sqlmesh("plan", "--auto-apply", "--no-prompts")
    settings = checkout / "examples/clinic/caseness.yaml"
    settings.write_text(settings.read_text().replace("  depression:", "  renamed:"))
    sqlmesh("plan", "--auto-apply", "--no-prompts", "--skip-tests")
    if thorough:
        sqlmesh("run")
    assert "renamed" in sqlmesh("fetchdf", "SELECT study FROM results.studies")


def test_unexpected_error_under_quiet_prints_no_message():
    script = """
import caseness, caseness.cli
caseness.run = lambda *args, **kwargs: float("planted" + " value")
caseness.cli.main()
"""
    for options, is_quoted in (([], True), (["--quiet"], False)):
        result = subprocess.run([sys.executable, "-c", script, "run", *options], capture_output=True, text=True)
        assert result.returncode == 1 and "ValueError" in result.stderr
        assert ("planted value" in result.stderr) == is_quoted
