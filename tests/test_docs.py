"""Every command and query in the docs, taken from the pages themselves."""

import csv
import io
import json
import os
import re
import shutil
import subprocess
import sys
import types
from pathlib import Path

import duckdb
import pytest
from ruamel.yaml import YAML

import cases
import test_conformance
from caseness.cli import app
from caseness.database import OFFLINE
from caseness.methods.registry import METHODS
from caseness.report.blocks import NOT_DRAWN
from caseness.workspace.datasets import Dataset
from caseness.workspace.paths import Workspace
from caseness.workspace.settings import Settings, load_settings
from doc_blocks import PAGES, blocks, inline_code
from helpers import ROOT, clinic_copy, edited, rows, value, write

# Pages whose blocks another test file runs, with `blocks(page)`.
RUN_BY = {"docs/scaling.md": "test_scaling.py"}
# The only commands that no test runs, by how they start, with what runs them instead.
RUN_INSTEAD = {
    "scripts/test": ".ci/run",
    "scripts/demo": ".ci/run, as scripts/setup and the `caseness demo` in scripts/check-install",
    "uv tool install": ".ci/run, in scripts/check-install",
    **dict.fromkeys(
        ("useradd ", "UV_PYTHON_INSTALL_DIR=/opt/", "uv pip install --python /opt/", "chown -R caseness:"),
        "root, on a server. test_installation.py tests a run from such an installation",
    ),
    "python benchmarks/": "whoever records their figures, since they take minutes and need an idle machine",
}

BLOCKS = [block for page in PAGES if page not in RUN_BY for block in blocks(page)]
QUERIES = [b for b in BLOCKS if b.language == "sql" and not re.search(r"(?m)^(MODEL|AUDIT) \(", b.text)]
SETTINGS = [block for block in BLOCKS if block.language == "yaml"]
NAMED = set()
BIN = Path(sys.executable).parent


def runs(page, **marks):
    """Gives a test, as each of these arguments, the text of the one block on the page that holds that mark."""

    def text(mark):
        found = [block for block in blocks(page) if mark in block.text]
        assert len(found) == 1, f"{page} has {len(found)} blocks with `{mark}`"
        NAMED.update(found)
        return found[0].text

    return pytest.mark.parametrize(list(marks), [tuple(map(text, marks.values()))], ids=[Path(page).stem])


def commands_in(script):
    lines = (line.strip() for line in script.splitlines())
    return [line for line in lines if line and not line.startswith(("#", *RUN_INSTEAD))]


def shell(script, cwd, **environment):
    """With almost no environment, as under cron. Gives what it printed."""
    script = re.sub(r"/opt/caseness/bin|\.venv/bin", str(BIN), "\n".join(commands_in(script)))
    script = script.replace("/srv/clinic", str(cwd)).replace("/backup/clinic", str(cwd / "backup"))
    kept = {name: text for name, text in os.environ.items() if name.startswith(("PYTHON", "NUMBA_", "SQLMESH_"))}
    environment = {"PATH": f"{BIN}:/usr/bin:/bin", **kept, **environment}
    start = "/" if str(cwd) in script else cwd  # a full path must be enough
    result = subprocess.run(
        ["sh", "-ec", script], env=environment, cwd=start, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_every_block_is_run():
    run = {*QUERIES, *SETTINGS, *NAMED}
    left = [str(block) for block in BLOCKS if block not in run and block.language != "text" and commands_in(block.text)]
    assert not left, "give each to a test, with @runs"
    for page in RUN_BY.keys() & set(PAGES):
        assert f'blocks("{page}")' in (ROOT / "tests" / RUN_BY[page]).read_text()


@pytest.mark.parametrize("page", PAGES)
def test_commands_options_and_scripts_that_are_mentioned_exist(page):
    commands = app.commands
    for code in inline_code(page) + [line for block in blocks(page, "sh") for line in block.text.splitlines()]:
        for script in re.findall(r"\b(?:scripts/[\w-]+|benchmarks/[a-z_]+\.py)", code):
            assert (ROOT / script).is_file(), code
        if found := re.match(r"caseness ([a-z]+)", code):
            assert found[1] in commands, code
            options = {name for parameter in commands[found[1]].params for name in parameter.opts}
            assert set(re.findall(r"--[a-z][a-z-]*", code)) <= {*options, "--help"}, code


# Reading the demo


@pytest.fixture
def beside_demo(demo, tmp_path):
    """Like the root of a clone, after scripts/demo."""
    (tmp_path / "demo").mkdir()
    shutil.copy(demo / "published.duckdb", tmp_path / "demo")
    (tmp_path / "sql").symlink_to(ROOT / "sql")
    return tmp_path


@pytest.mark.parametrize("block", QUERIES, ids=str)
def test_a_query_returns_rows(demo, block):
    assert rows(demo, block.text)


@runs("README.md", script="caseness sql")
def test_the_first_query(beside_demo, script):
    assert len(re.findall(r"0\.\d{3,}", shell(script, beside_demo))) == 5


@runs("docs/queries.md", script="caseness sql")
def test_a_query_from_a_file(beside_demo, script):
    assert "Simulated site 1" in shell(script, beside_demo)


def test_a_table_as_csv(beside_demo, demo):
    [script] = [code for code in inline_code("docs/bi_tools.md") if code.startswith("caseness sql --")]
    shell(script, beside_demo / "demo")
    with (beside_demo / "demo/metrics.csv").open() as file:
        assert len(list(csv.DictReader(file))) == value(demo, "SELECT count(*) FROM metrics")


@runs("docs/caseload.md", script="caseness caseload")
def test_the_caseloads(beside_demo, script):
    folder = beside_demo / "demo"
    with duckdb.connect(folder / "published.duckdb", config=OFFLINE) as published:
        published.execute(
            """ALTER TABLE baselines ADD therapist TEXT;
               UPDATE baselines SET therapist = 'Therapist A' WHERE hash(person_id) % 2 = 0;
               UPDATE baselines SET site = ['North', 'South', 'East'][1 + (hash(person_id) % 3)::INT]"""
        )
    open_with = "SELECT count(*) FROM baselines SEMI JOIN caseload USING (dataset, person_id, episode_id) WHERE "
    expected = [value(folder, open_with + condition) for condition in ("therapist NOT NULL", "site <> 'East'")]
    assert re.findall(r"Open episodes: ([\d,]+)", shell(script, folder)) == [f"{n:,}" for n in expected]
    assert min(expected) > 0 and (folder / "north-and-south.html").exists()


@runs("docs/python.md", reading="caseness.open", writing="write_export")
def test_the_python_api(beside_demo, monkeypatch, reading, writing):
    # Anywhere but at its own path the demo would be built again. `helpers.built` makes this call for real.
    monkeypatch.setattr("caseness.run", lambda path, *, quiet: None)
    monkeypatch.chdir(beside_demo)
    exec(reading + writing, names := {})
    assert len(names["by_review"]) > 0 and len(names["cautions"]) > 0
    assert Path("outgoing/aggregates.xlsx").exists() and "sim-0" in Path("site-1.html").read_text()


# Settings


def settings_from(folder, text):
    """A block may show only some sections, or only the keys of a dataset."""
    given, whole = YAML(typ="safe").load(text), {"datasets": {"clinic": {"assessments": "scores.csv"}}}
    whole |= {"datasets": {"clinic": given}} if given.keys() <= Dataset.model_fields.keys() else given
    return load_settings(Workspace.at(write(folder, {"caseness.yaml": json.dumps(whole, default=str)})))


@pytest.mark.parametrize("block", SETTINGS, ids=str)
def test_settings_are_accepted(tmp_path, sixth_method, block):
    assert isinstance(settings_from(tmp_path, block.text), Settings)


@runs("docs/init.md", script="caseness schema")
def test_the_schema(tmp_path, script):
    (tmp_path / ".caseness").mkdir()
    shell(script, tmp_path)
    assert "datasets" in json.loads((tmp_path / ".caseness/schema.json").read_text())["properties"]


@pytest.mark.thorough
@runs("docs/init.md", script="caseness init")
def test_from_an_export_to_a_report(tmp_path, script):
    folder = clinic_copy(tmp_path / "my_export")
    (folder / "caseness.yaml").unlink()
    shell(script, tmp_path)
    assert rows(folder, "SELECT method FROM studies") == [("forecast",)]


# A scheduled clinic


def scheduled_clinic(folder):
    """With the names that the pages use, and their model and audit."""
    clinic_copy(folder)
    edited(folder / "caseness.yaml", "  simulated_clinic:", "  clinic:")
    edited(folder / "caseness.yaml", "dataset: simulated_clinic", "dataset: clinic")
    for path in folder.glob("*.csv"):
        edited(path, "sim-0000001", "1017")
    for kind in ("model", "audit"):
        [own] = (block for block in blocks("docs/scheduling.md", "sql") if f"{kind.upper()} (" in block.text)
        write(folder / f"{kind}s", {"mine.sql": own.text})
    return folder


@pytest.fixture
def clinic(built_clinic):
    return built_clinic(scheduled_clinic)


@runs("docs/scheduling.md", model="MODEL (", audit="AUDIT (")
def test_a_workspaces_own_model_and_audit(clinic, model, audit):
    assert [(clinic / name / "mine.sql").read_text() for name in ("models", "audits")] == [model, audit]
    assert value(clinic, "SELECT sum(forecasts) FROM by_site") == value(clinic, "SELECT count(*) FROM predictions")


@runs("docs/scheduling.md", cron="* * *", systemd="ExecStart")
def test_scheduled_runs(clinic, cron, systemd):
    assert shell(cron.splitlines()[-1].split(maxsplit=5)[5], clinic) == ""
    assert "depression" in shell(re.search("ExecStart=(.*)", systemd)[1], clinic)
    assert value(clinic, "SELECT count(*) FROM runs") == 3


@pytest.mark.thorough
@runs("docs/scheduling.md", backup="mkdir -p /backup", restore="cp -p /backup")
def test_a_restored_backup(clinic, backup, restore):
    shell(backup, clinic)
    assert (clinic / "backup/ledger.duckdb").stat().st_mode & 0o077 == 0
    history = rows(clinic, "FROM prediction_history")
    for name in ("ledger.duckdb", "published.duckdb", "caseness.yaml"):
        (clinic / name).unlink()
    shell(restore, clinic)
    assert rows(clinic, "FROM prediction_history") == history and value(clinic, "SELECT count(*) FROM runs") == 2


@pytest.mark.thorough
@runs("docs/releases.md", script="caseness forget")
def test_an_erasure(clinic, script):
    episodes = "SELECT count(*) FROM episodes WHERE person_id = '1017'"
    assert value(clinic, episodes) == 1
    shell(script, clinic)
    assert value(clinic, episodes) == 0


@pytest.mark.thorough
@runs("docs/scheduling.md", script="sqlmesh fetchdf")
def test_stock_sqlmesh_in_a_workspace(clinic, script):
    assert re.search("(?s)No changes to plan.*depression", shell(script, clinic))


# A checkout


@pytest.mark.thorough
@runs("docs/architecture.md", script="sqlmesh test")
def test_stock_sqlmesh_at_the_root(checkout, script):
    assert "depression" in shell(f"{script}sqlmesh fetchdf 'SELECT study FROM results.studies'", checkout)


@pytest.fixture
def sixth_method(monkeypatch):
    """The guide's method, registered by the guide's line."""
    source, line = (block.text for block in blocks("docs/extending.md", "python"))
    [(name, place)] = eval(f"{{{line}}}").items()
    module = types.ModuleType(place[0])
    monkeypatch.setitem(sys.modules, module.__name__, module)
    exec(source, vars(module))
    monkeypatch.setitem(METHODS, name, place)
    monkeypatch.setitem(cases.QUICK, name, ({}, False))
    return name


@pytest.mark.parametrize("check", [name for name in vars(test_conformance) if name.startswith("test_")])
def test_the_sixth_method_conforms(sixth_method, check):
    getattr(test_conformance, check)(sixth_method)


@runs("docs/extending.md", settings="instruments:", seed="instrument,min")
def test_an_instrument_is_the_same_in_settings_and_as_a_seed(tmp_path, monkeypatch, settings, seed):
    assert seed.splitlines()[0] == (ROOT / "seeds/instruments.csv").read_text().splitlines()[0]
    own = settings_from(tmp_path, settings).instruments["sleep"]
    monkeypatch.setattr("caseness.workspace.instruments.seed", lambda name: csv.DictReader(io.StringIO(seed)))
    assert settings_from(tmp_path, "studies:").instruments == {"sleep": own}


@pytest.mark.thorough
@runs("docs/extending.md", source="class Ridge(", line='"ridge": (', study="method: ridge", seed="instrument,min")
def test_a_method_and_an_instrument_need_nothing_else(checkout, source, line, study, seed):
    write(checkout / "python/caseness/methods", {"ridge.py": source})
    edited(checkout / "python/caseness/methods/registry.py", "METHODS = {\n", f"METHODS = {{\n    {line}")
    with (checkout / "seeds/instruments.csv").open("a") as seeds:
        seeds.write(seed.splitlines(keepends=True)[1])
    sleep = {"sleep.csv": "person_id,day,sleep_1,sleep_2,sleep_3\nsim-0000001,0,3,1,2\n"}
    folder, path = write(checkout / "examples/clinic", sleep), str(checkout / "python")

    assert "sleep_3: sleep_3" in shell("caseness init", write(checkout / "export", sleep), PYTHONPATH=path)
    settings = (folder / "caseness.yaml").read_text().partition("studies:")[0] + study + "    release: first\n"
    write(folder, {"caseness.yaml": re.sub(r"assessments: (.*)", r"assessments: [\1, sleep.csv]", settings)})
    shell("caseness run\ncaseness export out\ncaseness schema > schema.json", folder, PYTHONPATH=path)

    assert value(folder, "SELECT total FROM assessments WHERE instrument = 'sleep'") == 3 + (4 - 1) + 2
    assert rows(folder, "SELECT study, model FROM studies JOIN releases USING (study, model)") == [("plain", "ridge")]
    assert {"test", "live"} <= {split for (split,) in rows(folder, "SELECT DISTINCT split FROM predictions")}
    report = (folder / "report.html").read_text()
    assert "<code>ridge</code>" in report and "ROC curve" in report and NOT_DRAWN not in report
    assert re.search(r"(?m)^plain,.*,served,.*,auc,0\.\d", (folder / "out/metrics.csv").read_text())
    assert "penalty" in (folder / "schema.json").read_text()
