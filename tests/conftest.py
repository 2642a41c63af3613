import os
import shutil
from pathlib import Path

import pytest
from filelock import FileLock

import caseness  # (turns SQLMesh's analytics off before anything imports it)
from caseness.simulate.demo import write_demo
from helpers import ROOT, built, clinic_copy, copy_product

SHARED = Path(__file__).parents[2] / "shared"


def pytest_addoption(parser):
    parser.addoption("--thorough", action="store_true", help="Run the slowest tests too, and at full size.")


def pytest_collection_modifyitems(config, items):
    """The slowest files start first, so that the two workers finish together."""
    slowest = [
        "running",
        "a_year_of_runs",
        "ledger",
        "crashes",
        "public_data",
        "stored_ledgers",
        "conformance",
        "studies",
    ]
    place = {f"test_{name}": position for position, name in enumerate(slowest)}
    items.sort(key=lambda item: place.get(item.path.stem, len(slowest)))
    for item in items:
        if item.get_closest_marker("thorough") and not config.getoption("--thorough"):
            item.add_marker(pytest.mark.skip(reason="slow; run it with --thorough"))


@pytest.fixture(scope="session")
def built_clinic(tmp_path_factory):
    """Gives a function that builds a clinic once, and puts it back as it was each time that it is called again.

    It comes back at the same path, so that its warehouse is still of use.
    """
    folders = {}

    def restored(prepare=clinic_copy):
        if prepare not in folders:
            folders[prepare] = folder = built(prepare(tmp_path_factory.mktemp("clinic") / "clinic"))
            shutil.copytree(folder, folder.with_name("saved"))
        shutil.rmtree(folder := folders[prepare])
        return shutil.copytree(folder.with_name("saved"), folder)

    return restored


@pytest.fixture
def checkout(tmp_path):
    """A copy of the repository root, with no build output."""
    built_files = shutil.ignore_patterns(".caseness", "__pycache__", "*.duckdb", "*.html")
    for name in ("examples", "tests"):
        shutil.copytree(ROOT / name, tmp_path / name, ignore=built_files)
    return copy_product(tmp_path)


@pytest.fixture(scope="session")
def thorough(request):
    return request.config.getoption("--thorough")


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("the public data in ../shared is absent")
    return SHARED


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The built demo, to read. It is slow to make, so the workers share one."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "demo"
    with FileLock(folder.with_suffix(".lock")):
        if not (folder / "published.duckdb").exists():
            write_demo(folder)
            caseness.run(folder, quiet=True)
    return folder


@pytest.fixture(scope="session")
def example(shared, tmp_path_factory):
    """Gives a writable copy of one of the example workspaces, beside the data that it reads."""
    root = tmp_path_factory.mktemp("shared")
    (root / "data").symlink_to(shared / "data")

    def copy(name):
        folder = root / "examples" / name
        folder.mkdir(parents=True)
        shutil.copyfile(shared / "examples" / name / "caseness.yaml", folder / "caseness.yaml")
        return folder

    return copy
