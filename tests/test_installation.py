"""The setup script, the pinned versions, and a run from a read-only installation."""

import inspect
import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

import caseness
from caseness.export import write_export
from caseness.report import write_report
from caseness.report.caseload import write_caseload
from doc_blocks import blocks
from helpers import ROOT, clinic_copy, command, copy_product, edited, rows

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
PYTHON_VERSION = (ROOT / ".python-version").read_text().strip()
PROGRESS_LINE = re.compile(
    r"\d\d:\d\d:\d\d ((Planning|Loading|Building|Reading|Fitting|Scoring|Evaluating) .*|Publishing|  \d+ of \d+ \w+)"
)


def test_version_option_prints_the_project_version():
    result = command("--version")
    assert (result.returncode, result.stdout, result.stderr) == (0, f"caseness {PROJECT['version']}\n", "")
    assert f"\n## {PROJECT['version']}\n" in (ROOT / "CHANGELOG.md").read_text()


@pytest.mark.parametrize("function", [caseness.run, caseness.open, write_report, write_caseload, write_export])
def test_public_signatures_can_be_inspected(function):
    assert {"path", "connection"} & inspect.signature(function).parameters.keys()


def test_python_version_is_the_same_everywhere():
    assert SpecifierSet(PROJECT["requires-python"]) == SpecifierSet(f"=={PYTHON_VERSION}.*")
    for page in ("README.md", "docs/installation.md"):
        scripts = "".join(block.text for block in blocks(page))
        assert set(re.findall(r"--python (\d\S+)", scripts)) == {PYTHON_VERSION}


def test_constraints_pin_every_requirement_and_name_no_host():
    text = (ROOT / "constraints.txt").read_text()
    pins = dict(re.findall(r"(?m)^([\w-]+)==(\S+)", text))
    for line in PROJECT["dependencies"] + [
        line for extra in PROJECT["optional-dependencies"].values() for line in extra
    ]:
        if (requirement := Requirement(line)).name != "caseness":
            assert pins[canonicalize_name(requirement.name)] in requirement.specifier, "run scripts/lock"
    assert "/" not in text.replace("scripts/lock", "")


def run_demo_script_with(directory, *programs):
    """Run scripts/demo in a clone with a stale .venv, with only `programs` and the shell's utilities on PATH."""
    shutil.copytree(ROOT / "scripts", directory / "scripts")
    for name in (".python-version", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, directory)
    (directory / ".venv").mkdir()
    (directory / ".venv/pyvenv.cfg").touch()
    (directory / "bin").mkdir()
    for program in (*map(shutil.which, ("bash", "cat", "cksum", "dirname", "tr")), *programs):
        (directory / "bin" / Path(program).name).symlink_to(program)
    environment = {"PATH": str(directory / "bin"), "HOME": str(directory), "UV_PYTHON_DOWNLOADS": "never"}
    return subprocess.run([directory / "scripts/demo"], env=environment, capture_output=True, text=True)


def test_setup_without_the_required_python_says_what_to_install(tmp_path):
    result = run_demo_script_with(tmp_path, Path(sys.executable).with_name("uv"))
    assert result.returncode == 1
    assert result.stderr.splitlines()[-1].startswith(f"Install Python {PYTHON_VERSION}")
    assert (tmp_path / ".venv/pyvenv.cfg").exists()


def test_setup_without_uv_or_pip_says_what_to_install(tmp_path):
    result = run_demo_script_with(tmp_path)
    assert result.returncode == 1
    assert result.stderr.splitlines()[-1].startswith("Install uv")


def test_service_account_run_needs_no_home_and_logs_only_progress(tmp_path):
    """A regular file in place of a directory makes the path unwritable, for root too. Boosting uses a kernel."""
    installation = copy_product(tmp_path / "installation")
    for initializer in installation.glob("python/**/__init__.py"):
        initializer.with_name("__pycache__").touch()
    workspace = clinic_copy(tmp_path / "clinic")
    edited(workspace / "caseness.yaml", "[trajectory, carry_forward]", "[lstm, boosting]")
    environment = {"HOME": f"{os.devnull}/home", "PYTHONPATH": str(installation / "python")}

    result = command("run", "--workspace", workspace, env=environment)

    assert result.returncode == 0, result.stderr
    assert [line for line in result.stderr.splitlines() if not PROGRESS_LINE.fullmatch(line)] == []
    assert re.findall(r"(\d+) of \1 (\w+)", result.stderr)[0] == ("6", "fits")
    assert re.search(r" (\d+) of \1 models", result.stderr)
    assert {("lstm",), ("boosting",)} <= set(rows(workspace, "SELECT model FROM metrics"))
    assert list(workspace.glob(".caseness/kernels/*/*.nbc"))


def test_sqlmesh_imports_for_an_account_with_no_passwd_entry():
    script = "import pwd; pwd.getpwuid = {}.__getitem__; import caseness.warehouse.project"
    result = subprocess.run([sys.executable, "-c", script], env={}, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
