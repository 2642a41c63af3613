"""Whatever stops a run, the published file is whole, nothing issued is lost or doubled, and the next run succeeds."""

import json
import logging
import multiprocessing
import os
import random
import resource
import signal
import sys
import time
from functools import partial

import duckdb
import pytest

import caseness
from caseness.database import OFFLINE
from helpers import built, clinic_copy, rows, value

ISSUED = "SELECT person_id, day, outcome, model_version, predicted, issued_at FROM {}"


class Service:
    """A clinic in which each night's extract has one more open client."""

    def __init__(self, folder):
        self.folder, self.nights, self.published_nights = folder, 0, 0
        self.duration = sum(stage["seconds"] for stage in json.loads(value(folder, "SELECT stages FROM runs")).values())
        self.first = self.issued = set(rows(folder, ISSUED.format("prediction_history")))
        self.tables = rows(folder, "SHOW TABLES")

    def next_night(self):
        self.nights += 1
        for name, cells in (("episodes", ",Simulated site 1,40,male,simulated"), ("assessments", ",".join("2" * 16))):
            with (self.folder / f"simulated_clinic_{name}.csv").open("a") as file:
                file.write(f"night-{self.nights},2024-12-20,{cells}\n")

    def check(self):
        """Returns whether the published file is the new one."""
        assert rows(self.folder, "SHOW TABLES") == self.tables
        assert all(rows(self.folder, f"SELECT max(t::TEXT) FROM {name} AS t") for (name,) in self.tables)
        [nights] = {
            value(self.folder, f"SELECT count(*) FROM {table} WHERE person_id LIKE 'night%'")
            for table in ("episodes", "predictions", "prediction_history")
        }
        assert nights in (self.published_nights, self.nights)
        with duckdb.connect(self.folder / "ledger.duckdb", read_only=True, config=OFFLINE) as ledger:
            issued = ledger.execute(ISSUED.format("issued")).fetchall()
        assert len({row[:4] for row in issued}) == len(issued)
        assert self.issued | set(rows(self.folder, ISSUED.format("prediction_history"))) <= set(issued)
        self.issued, self.published_nights = set(issued), nights
        return nights == self.nights

    def recover(self):
        began = time.perf_counter()
        built(self.folder)
        self.duration = time.perf_counter() - began
        assert self.check() and len(self.issued) == len(self.first) + self.nights


@pytest.fixture(scope="module")
def service(built_clinic):
    return Service(built_clinic(partial(clinic_copy, release="r")))


def run_until(folder, replacing=None, largest_file=None):
    def die_at(event, arguments):
        if event == "os.rename" and os.fspath(arguments[1]) == str(folder / replacing):
            os.kill(os.getpid(), signal.SIGKILL)

    if replacing:
        sys.addaudithook(die_at)
    if largest_file:
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
    sys.argv[1:] = ["run", "--quiet", "--workspace", str(folder)]
    from caseness.cli import main

    main()


def started(folder, **how):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["caseness.warehouse.run", "caseness.warehouse.project", "caseness.steps.findings"])
    process = context.Process(target=run_until, args=(folder,), kwargs=how)
    process.start()
    return process


def exit_code(process):
    process.join()
    return process.exitcode


def test_a_kill_between_the_swaps(service):
    """The next test's run is the one that recovers."""
    service.next_night()
    assert exit_code(started(service.folder, replacing="published.duckdb")) == -signal.SIGKILL
    assert not service.check() and len(service.issued) == len(service.first) + service.nights


def test_kills_at_random_moments(service, thorough):
    """Fifty with `--thorough`, each followed by a run. Otherwise three, one after another, and then a run."""
    draw, kills = random.Random(0), 0
    while kills < (50 if thorough else 3):
        service.next_night()
        process = started(service.folder)
        process.join(draw.uniform(0, service.duration))
        process.kill()
        kills += exit_code(process) == -signal.SIGKILL
        service.check()
        if thorough:
            service.recover()
    service.recover()


def test_a_full_disk(service, thorough):
    """A limit on the size of files fails a write as a full disk does. The limits stop it at different stages."""
    half = (service.folder / "published.duckdb").stat().st_size // 2
    for is_changed, limit in [(False, half), (True, half), *((True, n) for n in (100, 10**5, 10**6) if thorough)]:
        if is_changed:
            service.next_night()
        assert exit_code(started(service.folder, largest_file=limit)) == 1
        assert service.check() != is_changed
    if thorough:  # otherwise the next test's run is the one that recovers
        service.recover()


def test_a_file_that_changes_during_the_run(service):
    class Meddler(logging.Handler):
        def emit(self, record):
            if record.getMessage().startswith("Reading assessments"):
                service.next_night()

    service.next_night()
    logging.getLogger("caseness").addHandler(meddler := Meddler())
    try:
        with pytest.raises(caseness.UserError, match="changed while it was being read"):
            built(service.folder)
    finally:
        logging.getLogger("caseness").removeHandler(meddler)
    assert not service.check()
    service.recover()
