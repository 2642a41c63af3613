"""The ledger, and the commands around a scheduled run: plan, forget, and a workspace's own models."""

import hashlib
import json
import re
import shutil
import subprocess
import sys
from functools import partial

import duckdb
import pytest

from caseness import UserError
from caseness.database import OFFLINE
from caseness.ledger.restored import find_missing_records
from caseness.warehouse.erasure import erase_person
from caseness.warehouse.forget import forget
from caseness.warehouse.plan import plan
from caseness.warehouse.variables import project_variables
from caseness.workspace.paths import Workspace
from caseness.workspace.settings import load_settings
from helpers import (
    built,
    clinic_copy,
    command,
    edited,
    find_files_containing,
    find_tables_containing,
    rows,
    value,
    write,
)

OWN_MODEL = """
/* Forecasts by site. */
MODEL (name mine.by_site, kind FULL, tags published, audits (enough));
SELECT site, count(*) AS forecasts -- How many
FROM results.predictions JOIN core.baselines USING (dataset, person_id, episode_id) GROUP BY site
"""
OWN_AUDITS = """
AUDIT (name enough);
SELECT * FROM @this_model WHERE forecasts < 1;
AUDIT (name adults);
SELECT * FROM core.baselines WHERE age < 5;
"""


def with_own_files(folder):
    write(clinic_copy(folder, release="first") / "models", {"by_site.sql": OWN_MODEL})
    return write(folder / "audits", {"mine.sql": OWN_AUDITS}).parent


@pytest.fixture
def clinic(built_clinic):
    return built_clinic(with_own_files)


def outputs(folder):
    return [(folder / name).read_bytes() for name in ("ledger.duckdb", "published.duckdb", "report.html")]


def test_a_run_can_be_traced(clinic):
    [(file, digest, count)] = rows(clinic, "SELECT file, sha256, rows FROM run_inputs WHERE input = 'episodes'")
    assert (digest, count) == (hashlib.sha256((clinic / file).read_bytes()).hexdigest(), 200)
    libraries, stages, models = map(json.loads, rows(clinic, "SELECT libraries, stages, models FROM runs")[0])
    assert libraries["duckdb"] == duckdb.__version__
    assert all(stages[name]["seconds"] > 0 for name in ("read", "core", "fit", "score", "evaluate", "publish"))
    assert models == {
        "depression": {"model_version": value(clinic, "SELECT model_version FROM studies"), "release": "first"}
    }


def test_an_unchanged_run_loads_no_sqlmesh_keeps_permissions_and_logs_nobody(clinic):
    assert all(
        (clinic / name).stat().st_mode & 0o077 == 0 for name in ("ledger.duckdb", "published.duckdb", ".caseness")
    )
    (clinic / "published.duckdb").chmod(0o640)
    (clinic / "ledger.duckdb").rename(clinic / "kept.duckdb")
    (clinic / "ledger.duckdb").symlink_to("kept.duckdb")
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "caseness", "run"],
        cwd=clinic,
        capture_output=True,
        text=True,
        check=True,
    )
    assert " sqlmesh" not in result.stderr and "sim-0" not in result.stdout + result.stderr
    assert (clinic / "published.duckdb").stat().st_mode & 0o777 == 0o640 and (clinic / "ledger.duckdb").is_symlink()
    assert rows(clinic, "SELECT count(*), count(DISTINCT inputs) FROM runs") == [(2, 1)]


@pytest.mark.thorough
def test_deleting_the_build_folder_loses_nothing_and_a_moved_workspace_runs(clinic, tmp_path):
    moved = built(shutil.copytree(clinic, tmp_path / "moved"))
    shutil.rmtree(clinic / ".caseness")
    tables = [name for (name,) in rows(clinic, "SHOW TABLES") if not name.startswith("run")]
    before = {name: sorted(map(repr, rows(clinic, f"FROM {name}"))) for name in tables}
    for folder in (moved, built(clinic)):
        for name in tables:
            assert sorted(map(repr, rows(folder, f"FROM {name}"))) == before[name], name
        assert value(folder, "SELECT count(*) FROM runs") == 2


def test_a_newer_damaged_or_missing_ledger_is_refused(clinic):
    ledger, published = clinic / "ledger.duckdb", (clinic / "published.duckdb").read_bytes()
    intact = ledger.read_bytes()
    with duckdb.connect(ledger, config=OFFLINE) as connection:
        connection.execute("UPDATE main.ledger SET format_version = 99")
    with pytest.raises(UserError, match="format 99, from a newer caseness"):
        built(clinic)
    overwritten = intact[:12288] + bytes(byte ^ (index % 4096 == 100) for index, byte in enumerate(intact[12288:]))
    one_block = intact[: len(intact) // 2] + b"damage" + intact[len(intact) // 2 + 6 :]
    for content in (intact[:5000], overwritten, one_block, b""):
        ledger.write_bytes(content)
        with pytest.raises(UserError, match=r"ledger\.duckdb cannot be read as a ledger.*restore it from a backup"):
            built(clinic)
    ledger.unlink()
    with pytest.raises(UserError, match="is missing"):
        built(clinic)
    assert (clinic / "published.duckdb").read_bytes() == published


@pytest.mark.parametrize(
    ("old", "new", "key"),
    [
        ("studies:", "instruments: {phq9: {reversed: [1]}}\nstudies:", "instruments.phq9.reversed"),
        ("studies:", "instruments: {phq9: {max_missing_items: 0}}\nstudies:", "instruments.phq9.max_missing_items"),
        ("    simulated:", "    idle_days: 9\n    simulated:", "idle_days"),
        ("    simulated:", "    baseline_days: 0\n    simulated:", "baseline_days"),
        (
            "simulated_clinic_assessments.csv",
            "{files: simulated_clinic_assessments.csv, item_offset: 1}",
            "item_offset",
        ),
    ],
)
def test_release_freezes_scoring_and_dataset_settings(clinic, old, new, key):
    edited(clinic / "caseness.yaml", old, new)
    with pytest.raises(UserError, match=f"release `first` is frozen, but `.*{key}` has changed"):
        built(clinic)


def test_release_allows_changes_that_decide_none_of_its_inputs(clinic):
    edited(
        clinic / "caseness.yaml",
        "studies:",
        "instruments: {bdi: {max_missing_items: 2}, phq9: {caseness: 9}}\nstudies:",
    )
    workspace = Workspace.at(clinic)
    [study] = project_variables(workspace, load_settings(workspace))["studies"]
    assert study["frozen"] == value(clinic, "SELECT model_version FROM releases")


def test_truncated_extract_publishes_and_issues_nothing(clinic):
    before, path = outputs(clinic), clinic / "simulated_clinic_assessments.csv"
    path.write_text(path.read_text().partition("\n")[0] + "\n")
    with pytest.raises(UserError, match=r"simulated_clinic_assessments\.csv: there are 0 scores"):
        built(clinic)
    assert outputs(clinic) == before


def test_ledger_without_a_release_or_an_unnamed_erasure_raises(clinic):
    """The published file of an earlier version has no hash of an erased id."""
    workspace = Workspace.at(clinic)
    with duckdb.connect(workspace.published, config=OFFLINE) as published:
        published.execute(
            "ALTER TABLE erasures DROP hash; INSERT INTO erasures VALUES ('simulated_clinic', '2025-01-01')"
        )
    erase = partial(erase_person, workspace, load_settings(workspace), "simulated_clinic")
    for person_id in ("sim-0000001", "erased-earlier"):  # only someone who is not published can be the one
        with pytest.raises(UserError, match="lacks the erasures from `simulated_clinic` on 2025-01-01"):
            built(clinic)
        erase(person_id)
    with duckdb.connect(workspace.ledger, config=OFFLINE) as ledger:
        ledger.execute("DELETE FROM releases")
    with pytest.raises(UserError, match="lacks the release `first` of depression"):
        built(clinic)


def test_unrelated_ledger_cannot_use_the_published_hashes(clinic):
    workspace = Workspace.at(clinic)
    erase = partial(erase_person, workspace, load_settings(workspace), "simulated_clinic")
    unrelated = workspace.ledger.read_bytes()
    for person_id in ("sim-0000001", "sim-0000002"):
        erase(person_id)
    workspace.ledger.write_bytes(unrelated)
    with duckdb.connect(workspace.ledger, config=OFFLINE) as ledger:
        ledger.execute("UPDATE main.ledger SET salt = 'other'; UPDATE runs SET run_id = 'other'")
    erase("sim-0000001")
    assert [erasure.hash for erasure in find_missing_records(workspace).erasures] == [None]


def test_plan_says_why_and_a_preview_touches_nothing(clinic, capsys):
    before = outputs(clinic)
    plan(clinic, None)
    assert "Nothing has changed" in capsys.readouterr().out
    edited(clinic / "caseness.yaml", "    release: first", "    release: first\n    include: [age >= 30]")
    with pytest.raises(UserError, match="frozen"):
        plan(clinic, None)
    plan(clinic, "older")
    young = [
        name
        for (name,) in rows(
            clinic, "SELECT person_id FROM baselines JOIN cohort USING (person_id) WHERE age < 30 AND is_included"
        )
    ]
    said, preview = capsys.readouterr().out, clinic / ".caseness/previews/older"
    assert "studies.depression.include was [], and is now ['age >= 30']" in said
    assert f"{len(young)} leave (age >= 30): {min(young)}" in said and re.search(
        r"auc for event: 0\.\d+ -> 0\.\d+", said
    )
    assert rows(preview, "SELECT person_id, change FROM cohort_changes") == [(name, "leaves") for name in sorted(young)]
    edited(clinic / "caseness.yaml", "first", "second")
    plan(clinic, None)
    said = capsys.readouterr().out
    assert "study_depression:" in said and "core:" not in said and "frozen as `second`" in said
    assert outputs(clinic) == before


def test_own_models_are_published_and_own_audits_block(clinic):
    assert value(clinic, "SELECT sum(forecasts) FROM by_site") == value(clinic, "SELECT count(*) FROM predictions")
    assert (
        value(clinic, "SELECT comment FROM duckdb_columns() WHERE table_name = 'by_site' AND column_name = 'forecasts'")
        == "How many"
    )
    before = outputs(clinic)
    for file, old, new, message in [
        ("audits/mine.sql", "age < 5", "age < 50", r"audits/mine.sql: the audit `adults` found \d+ rows"),
        ("audits/mine.sql", "forecasts < 1", "forecasts > 1", "models/by_site.sql: the audit `enough` found"),
        ("models/by_site.sql", "kind FULL", "kind FUL", "own models or audits cannot be used.*by_site.sql"),
    ]:
        edited(clinic / file, old, new)
        with pytest.raises(UserError, match=f"(?s){message}"):
            built(clinic)
    assert outputs(clinic) == before


def test_after_forget_the_id_is_nowhere(clinic, capsys):
    trained = value(
        clinic,
        "SELECT min(person_id) FROM cohort JOIN labels USING (person_id) WHERE is_trainable AND status = 'observed'",
    )
    issued = value(clinic, "SELECT min(person_id) FROM prediction_history")
    sources = {path.name for path in clinic.glob("*.csv")}
    assert command("caseload", cwd=clinic).returncode == 0
    assert "caseload.html" in find_files_containing(clinic, issued) and "issued" in find_tables_containing(
        clinic / "ledger.duckdb", issued
    )
    others = f"FROM prediction_history WHERE person_id <> '{issued}'"
    history, originals = rows(clinic, others), {name: (clinic / name).read_bytes() for name in sources}

    shutil.copy(clinic / "simulated_clinic_assessments.csv", clinic / "earlier_assessments.csv")
    sources.add("earlier_assessments.csv")
    edited(
        clinic / "caseness.yaml", "simulated_clinic_assessments.csv", "{files: '*_assessments.csv', latest_only: true}"
    )
    forget(clinic, "simulated_clinic", issued, quiet=True)
    said = capsys.readouterr().out
    assert (
        all(name in said for name in ("earlier_assessments.csv", "simulated_clinic_assessments.csv"))
        and "trained on" not in said
    )
    backup = (clinic / "ledger.duckdb").read_bytes()
    # Erasure does not wait for the source files to be readable.
    (clinic / "simulated_clinic_episodes.csv").rename(clinic / "away")
    with pytest.raises(UserError, match="The person is erased, but"):
        forget(clinic, "simulated_clinic", trained, quiet=True)
    assert "depression: first" in capsys.readouterr().out and not find_tables_containing(
        clinic / "published.duckdb", trained
    )
    (clinic / "away").rename(clinic / "simulated_clinic_episodes.csv")

    (clinic / "ledger.duckdb").write_bytes(backup)  # the run must erase `trained` again
    built(clinic)
    for person in (issued, trained):
        assert find_files_containing(clinic, person) <= sources
        assert not [table for path in clinic.rglob("*.duckdb") for table in find_tables_containing(path, person)]
    assert rows(clinic, others) == history and value(clinic, "SELECT count(*) FROM episodes") == 198
    assert {name: (clinic / name).read_bytes() for name in originals} == originals

    write(clinic, {"caseness.yaml": "datasets: {renamed: {episodes: simulated_clinic_episodes.csv}}"})
    workspace = Workspace.at(clinic)
    variables = project_variables(workspace, load_settings(workspace))
    assert [len(reading["erased"]["hashes"]) for reading in variables["readings"] if reading["sources"]] == [2]


def test_row_number_ids_go_with_neither_release_nor_forget(tmp_path):
    study = "studies: {s: {method: forecast, dataset: d, release: r, outcome: {instrument: phq9, event: response}}}"
    dataset = "datasets: {d: {assessments: {files: a.csv, columns: {person_id: row_number, day: 0, phq9: total}}}}"
    write(tmp_path, {"a.csv": "total\n5\n", "caseness.yaml": f"{dataset}\n{study}"})
    with pytest.raises(UserError, match=r"release: .* `row_number`"):
        built(tmp_path)
    with pytest.raises(UserError, match=r"forget: .* `row_number`"):
        forget(tmp_path, "d", "1")
    with pytest.raises(UserError, match="There is no dataset `e`"):
        forget(tmp_path, "e", "1")
