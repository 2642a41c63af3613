"""Sends a fit's tasks to a Dask cluster. Reading, SQL, scoring and publishing stay on this machine."""

import ipaddress
import logging
import pickle
import re
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import cache, partial
from typing import Any

from caseness.errors import UserError
from caseness.fingerprints import package_hash
from caseness.methods.parallel import running_tasks_with, single_threaded_libraries
from caseness.warehouse.record import library_versions

try:
    import cloudpickle
    import dask
    import distributed

    from caseness import dask_preload  # noqa: F401  (the client has TLS connections too)
except ImportError:
    raise UserError(
        "`--scheduler` needs Dask. Install caseness with its `cluster` extra: see docs/installation.md."
    ) from None

CONNECT_SECONDS = 10
NO_WORKER_SECONDS = 300
SAME_EVERYWHERE = "Install the same caseness, with the same libraries, on the scheduler and on every worker."

log = logging.getLogger(__name__)


@contextmanager
def using_cluster(address: str) -> Iterator[None]:
    validate_encryption(address, "scheduler")
    # Each piece of work goes in the graph, where the scheduler keeps it. Scattered data would die with its worker.
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}), _connected(address) as client:
        log.info("Fitting on the cluster at %s, which will receive patient rows", address)
        for worker_address in client.nthreads():
            validate_encryption(worker_address, "worker")
        with running_tasks_with(partial(_on_cluster, client, _installed())):
            yield


def validate_encryption(address: str, role: str) -> None:
    """Raise `UserError` unless `address` uses TLS or is on loopback. No name is resolved, and nothing is contacted."""
    scheme, _, location = address.strip().rpartition("://")
    scheme = scheme or dask.config.get("distributed.comm.default-scheme")
    host = re.sub(r":\d*$", "", location) if "]" not in location else location.partition("]")[0].removeprefix("[")
    is_loopback = host.lower() == "localhost"
    with suppress(ValueError):
        is_loopback = ipaddress.ip_address(host).is_loopback
    if address.strip() and not is_loopback and scheme not in ("tls", "wss", "inproc"):
        raise UserError(
            f"The Dask {role} at `{address}` is not on loopback, and its connection is not encrypted. It would receive "
            "patient rows. Use a tls:// address: docs/scaling.md says how to turn on TLS."
        )


def _connected(address: str) -> distributed.Client:
    # One that fails to connect must be closed. Left to the garbage collector, it can deadlock the next.
    client = distributed.Client.__new__(distributed.Client)
    try:
        if not address.strip():
            raise ValueError("it is empty")
        distributed.Client.__init__(client, address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        with suppress(AttributeError):
            client.close()
        cause = error.__cause__ or error
        raise UserError(
            f"The Dask scheduler at `{address}` cannot be reached: {cause}. Check that it is running, that the "
            "address is like tls://host:8786, and for TLS that the certificates are set. Or leave out `--scheduler`."
        ) from None
    try:
        for installed in [client.run_on_scheduler(_installed), *client.run(_installed).values()]:
            _refuse_differences(_installed(), installed)
    except (ImportError, AttributeError, UserError) as error:
        client.close()
        raise UserError(f"The cluster at `{address}` cannot be used. {error}. {SAME_EVERYWHERE}") from None
    return client


@cache
def _installed() -> dict[str, str]:
    """What a fit depends on. A local version, such as +cpu, may differ."""
    libraries = {name: version.partition("+")[0] for name, version in library_versions().items()}
    python = libraries["python"].rpartition(".")[0]
    return {"caseness": package_hash(), **libraries, "python": python, "dask": distributed.__version__}


def _refuse_differences(here: dict[str, str], there: dict[str, str]) -> None:
    if name := next((name for name in here if here[name] != there.get(name)), None):
        raise UserError(f"The cluster has {name} {there.get(name)}, and this machine has {here[name]}")


def _on_cluster(
    client: distributed.Client, installed: dict[str, str], function: Callable[[Any], Any], tasks: list[Any]
) -> Iterator[Any]:
    """The function and its rows are sent once. Each worker fetches them once, and a task is only a number."""
    try:
        work = client.submit(pickle.loads, cloudpickle.dumps((function, tasks)), pure=False)
        futures = client.map(partial(_run_task, installed), [work] * len(tasks), range(len(tasks)), pure=False)
        for future in futures:
            yield pickle.loads(_result(client, future))
    except distributed.KilledWorker:
        raise ConnectionError("A task killed each worker that took it. They may need more memory.") from None
    except CancelledError, distributed.comm.CommClosedError:
        raise ConnectionError("The connection to the Dask scheduler was lost. Run again once it is back.") from None


def _result(client: distributed.Client, future: distributed.Future) -> bytes:
    while True:
        try:
            return future.result(timeout=5)
        except TimeoutError:
            if future.status == "error":  # the task's own
                raise
        try:
            if not client.nthreads():
                log.info("Waiting for a worker")
                client.wait_for_workers(1, timeout=NO_WORKER_SECONDS)
        except TimeoutError:
            raise ConnectionError(f"The Dask cluster has had no worker for {NO_WORKER_SECONDS} seconds.") from None


def _run_task(installed: dict[str, str], work: tuple[Callable[[Any], Any], list[Any]], number: int) -> bytes:
    def from_worker(function: Callable[[Any], Any], tasks: list[Any]) -> Iterator[Any]:
        with distributed.worker_client() as client:  # which frees this thread's place while it waits
            yield from _on_cluster(client, installed, function, tasks)

    _refuse_differences(installed, _installed())  # it may have joined since the run began
    single_threaded_libraries()
    function, tasks = work
    with running_tasks_with(from_worker):
        # Pickled here, since Dask would turn lists into tuples.
        return pickle.dumps(function(tasks[number]))
