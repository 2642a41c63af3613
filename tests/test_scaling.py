"""The bounds on cores and memory, and a real Dask cluster on loopback, started as docs/scaling.md says."""

import asyncio
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import dask
import distributed
import joblib
import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pytest
from threadpoolctl import threadpool_info
from tornado.iostream import IOStream, StreamClosedError

import caseness
from caseness import UserError, resources
from caseness.database import connect
from caseness.methods import harness, storage
from caseness.methods.parallel import in_parallel, libraries_within_jobs
from caseness.methods.registry import METHODS
from caseness.warehouse import cluster, memory
from cases import design_for, made_up_cases
from doc_blocks import blocks
from helpers import edited, frame, rows

BOUNDED, STAGES, CERTIFICATES, START = (block.text for block in blocks("docs/scaling.md"))
PATH = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}


@pytest.fixture
def eight_cores(monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 8)


@pytest.mark.parametrize("jobs", [1, 3])
def test_nested_tasks_use_as_many_cores_as_jobs_and_no_more(eight_cores, jobs):
    running, most = set(), []

    def leaf(number):
        running.add(number)
        time.sleep(0.01)
        most.append(len(running))
        running.remove(number)
        return number

    with resources.bounded(jobs):
        found = list(in_parallel(lambda outer: list(in_parallel(leaf, range(outer, outer + 10))), [0, 10, 20, 30]))
        [libraries] = in_parallel(lambda _: threadpool_info(), [0])
    assert np.ravel(found).tolist() == list(range(40))
    assert max(most) == jobs
    assert {library["num_threads"] for library in libraries if library["user_api"] == "blas"} == {1}


def hoard(megabytes):
    held = []
    while len(held) < megabytes // 10:
        held.append(np.ones(10**7 // 8))
        time.sleep(0.01)
    time.sleep(0.3)
    return len(held)


def test_tasks_that_do_not_fit_side_by_side_take_turns(eight_cores, monkeypatch):
    monkeypatch.setattr(resources, "LEAST_MEMORY", 0)
    monkeypatch.setattr(resources, "USABLE_SHARE", 1)
    limit = resources.bytes_in_use() + 600 * 10**6
    with resources.bounded(2, limit) as used:
        assert list(in_parallel(hoard, [400, 400])) == [40, 40]
        assert used.jobs == 1
    with pytest.raises(UserError, match="more memory than `--memory`"), resources.bounded(2, limit) as used:
        list(in_parallel(hoard, [3000]))
    assert used.peak < limit + 300 * 10**6


def test_a_task_is_not_stopped_inside_an_import(eight_cores, monkeypatch, tmp_path):
    (tmp_path / "slow_library.py").write_text("import time\nfor _ in range(40): time.sleep(0.01)")
    monkeypatch.syspath_prepend(tmp_path)
    started, readings = [], iter([0, 3 * 10**9])
    monkeypatch.setattr(resources, "bytes_in_use", lambda: next(readings, 0))

    def task(_):
        started.append("slow_library" in sys.modules)
        __import__("slow_library")
        return hoard(10)

    with resources.bounded(2, "2GB") as used:
        assert list(in_parallel(task, [0])) == [1]
    assert started == [False, True] and used.jobs == 1


def test_work_between_tasks_is_bounded_too(monkeypatch, tmp_path):
    monkeypatch.setattr(resources, "bytes_in_use", lambda: 0)  # earlier tests leave this process over the bound
    before = pa.cpu_count()
    with resources.bounded(1, "1GB"), libraries_within_jobs(), connect(tmp_path) as connection:
        blas_threads = [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]
        assert {pa.cpu_count(), *blas_threads} == {1}
        connection.execute("CREATE TABLE t AS SELECT hash(range) FROM range(50_000_000)")
        assert list(tmp_path.glob("spilled/*"))
    assert pa.cpu_count() == before


def test_duckdb_is_given_only_what_the_bounds_leave(eight_cores, tmp_path):
    with resources.bounded(6, "2GB"):
        tries = list(memory.limits({"workspace": tmp_path, "readings": []}))
    assert all(int(limits["memory_limit"][:-1]) < 1e9 for limits in tries)
    assert [limits["threads"] for limits in tries] == ["5", "1"]


@pytest.mark.parametrize("given", [{"jobs": 0}, {"memory": "lots"}, {"memory": "4"}, {"memory": "100MB"}])
def test_a_bound_that_cannot_be_meant_is_refused(tmp_path, given):
    with pytest.raises(UserError, match=f"`--{next(iter(given))}` takes"):
        caseness.run(tmp_path, **given)


def test_help_and_sql_load_nothing_heavy(built_clinic):
    for arguments in (["--help"], ["sql", "FROM studies"]):
        run = [sys.executable, "-X", "importtime", "-m", "caseness", *arguments]
        listed = subprocess.run(run, cwd=built_clinic(), capture_output=True, text=True, check=True).stderr
        loaded = {line.rpartition("|")[2].strip() for line in listed.splitlines()}
        assert "duckdb" in loaded
        assert not loaded & {"sqlmesh", "torch", "pandas", "numpy", "pydantic"}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.mark.parametrize(
    "address", ["tcp://192.0.2.1:8786", "192.0.2.1:8786", "ws://dask.invalid", "tcp://[2001:db8::1]:1", "tcp://:8786"]
)
def test_unencrypted_address_beyond_loopback_raises(address):
    with pytest.raises(UserError, match="not encrypted"):
        cluster.validate_encryption(address, "scheduler")


@pytest.mark.parametrize("address", ["tls://192.0.2.1:8786", "localhost:8786", "tcp://127.0.0.2:1", "tcp://[::1]:1"])
def test_encrypted_or_loopback_address_passes(address):
    assert cluster.validate_encryption(address, "scheduler") is None


@pytest.mark.parametrize("address", ["tcp://127.0.0.1:{}", "tls://127.0.0.1:{}", "carrier://127.0.0.1:{}", ""])
def test_an_unreachable_scheduler_is_a_clear_error(built_clinic, monkeypatch, address):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    clinic = built_clinic()
    before, others = (clinic / "published.duckdb").read_bytes(), set(distributed.Client._instances)
    with pytest.raises(UserError, match=r"scheduler at .* cannot be reached"):
        caseness.run(clinic, scheduler=address.format(free_port()))
    assert (clinic / "published.duckdb").read_bytes() == before
    assert {client.status for client in set(distributed.Client._instances) - others} <= {"closed", "newly-created"}


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("cluster"), str(free_port())
    listed = subprocess.check_output(["sh", "-ec", CERTIFICATES + "env -0"], cwd=folder, text=True)
    settings = dict(pair.split("=", 1) for pair in listed.split("\0") if pair.startswith("DASK_"))
    environment = os.environ | PATH | settings | {"DASK_TEMPORARY_DIRECTORY": str(folder)}
    *servers, run = START.replace("8786", port).splitlines()
    group = subprocess.Popen(["sh", "-c", "\n".join([*servers, "wait"])], env=environment, start_new_session=True)
    try:
        with dask.config.set(dask.config.merge(dask.config.config, dask.config.collect_env(settings))):
            address = run.split()[-1]
            with distributed.Client(address, timeout=60, set_as_default=False) as client:
                client.wait_for_workers(2, timeout=60)
                yield SimpleNamespace(address=address, client=client, run=run, environment=environment, pid=group.pid)
    finally:
        os.killpg(group.pid, signal.SIGKILL)
        group.wait()


def tasks_done(client):
    return sorted(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def test_a_run_on_the_cluster_publishes_what_a_bounded_local_one_does(built_clinic, started):
    clinic, before, tables = built_clinic(), tasks_done(started.client), []
    edited(clinic / "caseness.yaml", "[age, sex]", "[age]")
    shutil.copytree(clinic, saved := clinic.with_name("edited"))
    for script in (BOUNDED, started.run):
        shutil.rmtree(clinic)
        shutil.copytree(saved, clinic)
        subprocess.run(script, shell=True, cwd=clinic, env=started.environment, check=True)
        tables.append([frame(clinic, f"FROM {name} ORDER BY ALL") for name in ("predictions", "metrics")])
    for local, spread in zip(*tables, strict=True):
        pd.testing.assert_frame_equal(local, spread, check_exact=True)
    assert all(np.greater(tasks_done(started.client), before))
    assert all(float(peak) > 100 for _, _, peak in rows(clinic, STAGES))


def fitted(method, **options):
    design = design_for(method, **options)
    fits = harness.fit_folds(design, harness.training_cases(design, made_up_cases(method, n=120, folds=2)))
    return [storage.to_bytes(fit) for fit in fits.values()]


@pytest.mark.parametrize("method", METHODS)
def test_fits_on_the_cluster_equal_local_ones(started, method):
    with cluster.using_cluster(started.address):
        spread = fitted(method)
    assert spread == fitted(method)


def test_broken_tls_connection_leaves_other_connections_open(started):
    """`started` supplies the certificates, and importing `cluster` applies caseness.dask_preload."""
    security = distributed.Security()

    async def connect_streams():
        server_socket, client_socket = socket.socketpair()
        return await asyncio.gather(
            IOStream(server_socket).start_tls(True, security.get_listen_args("scheduler")["ssl_context"]),
            IOStream(client_socket).start_tls(False, security.get_connection_args("client")["ssl_context"]),
        )

    async def read_after_broken_pipe():
        (reader, writer), (broken, closed_peer) = await connect_streams(), await connect_streams()
        closed_peer.close()
        with pytest.raises(StreamClosedError):
            await broken.write(b"lost")
        message = reader.read_bytes(4)  # with no data ready, OpenSSL consults its error queue
        await writer.write(b"kept")
        return await message

    assert asyncio.run(read_after_broken_pipe()) == b"kept"


def test_a_tasks_own_timeout_is_raised(started):
    def wait(_):
        raise TimeoutError("in the task")

    with cluster.using_cluster(started.address), pytest.raises(TimeoutError, match="in the task"):
        list(in_parallel(wait, [0]))


def test_a_cluster_with_other_code_is_refused(started, monkeypatch):
    monkeypatch.setitem(cluster._installed(), "numpy", "0.1")
    with pytest.raises(UserError, match=r"The cluster has numpy .* this machine has 0\.1"):
        cluster.using_cluster(started.address).__enter__()


def test_a_worker_killed_mid_run_costs_only_time(started):
    is_over = threading.Event()

    def kill_a_busy_worker():
        ours = {process.pid for process in psutil.Process(started.pid).children(recursive=True)}
        pids, before = started.client.run(os.getpid), sum(tasks_done(started.client))
        while not is_over.wait(0.01):
            busy = [worker for worker, tasks in started.client.processing().items() if tasks]
            if busy and sum(tasks_done(started.client)) > before + 10:
                assert pids[busy[0]] in ours
                os.kill(pids[busy[0]], signal.SIGKILL)
                return True

    with ThreadPoolExecutor() as pool, cluster.using_cluster(started.address):
        killing = pool.submit(kill_a_busy_worker)
        try:
            spread = fitted("three_way", bootstraps=40)
        finally:
            is_over.set()
    assert killing.result()
    assert spread == fitted("three_way", bootstraps=40)
