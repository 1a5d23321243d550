"""Running independent fits: in this process, on the machine's cores, or on a Dask cluster.

Each job runs on one thread wherever it runs, so that the place never changes its numbers.
"""

import time
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import closing, contextmanager, suppress
from functools import partial
from pkgutil import resolve_name
from typing import Any

from gpstudio import __version__
from gpstudio.engine.threads import one_core
from gpstudio.errors import GPStudioError
from gpstudio.options import StudyOptions
from gpstudio.processes import Job as Job
from gpstudio.processes import Start, process_count, processes

_CONNECT_SECONDS = 10
_POLL_SECONDS, _RESTART_SECONDS = 2.0, 60.0  # a cluster may take a while to replace a worker


@contextmanager
def workers(options: StudyOptions) -> Iterator[Start]:
    """The caller may work while the jobs run. An error cancels those that remain."""
    with (
        _cluster(options.scheduler)
        if options.scheduler
        else processes(process_count(options), ["gpstudio.study.run"])
    ) as start:
        yield lambda jobs: start([partial(_on_one_thread, job) for job in jobs])


def _on_one_thread(job: Job) -> Any:
    with one_core():
        return job()


@contextmanager
def _cluster(address: str) -> Iterator[Start]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise GPStudioError("study.cluster.missing") from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise GPStudioError("study.cluster.unreachable", address=address) from None

    def start(jobs: Sequence[Job]) -> Iterator[Any]:
        # Each job carries its rows, so the scheduler can rerun it anywhere. Rows scattered to a
        # worker, as by joblib's Dask backend, are lost with it.
        futures = [client.submit(job, pure=False) for job in jobs]
        return (_result(client, future, address) for future in futures)

    with closing(client):
        try:
            _check_cluster(client, address)
            yield start
        except (KilledWorker, CancelledError, OSError):
            raise GPStudioError("study.cluster.lost", address=address) from None


def _check_cluster(client: Any, address: str) -> None:
    """The scheduler unpickles jobs too, so it needs gpstudio as the workers do."""
    if not client.nthreads():
        raise GPStudioError("study.cluster.no-workers", address=address)
    name = "gpstudio:__version__"
    found = client.run(resolve_name, name, on_error="return")
    try:
        found[address] = client.run_on_scheduler(resolve_name, name)
    except ImportError as error:
        found[address] = error
    for machine, version in found.items():
        if version != __version__:
            raise GPStudioError("study.cluster.not-installed", machine=machine, version=__version__)


def _result(client: Any, future: Any, address: str) -> Any:
    """Wait for a job while the cluster has a worker. Dask itself would wait for ever."""
    staffed = time.monotonic()
    while not future.done():
        with suppress(TimeoutError):
            future.exception(timeout=_POLL_SECONDS)
            break
        if client.nthreads():
            staffed = time.monotonic()
        elif time.monotonic() - staffed > _RESTART_SECONDS:
            raise GPStudioError("study.cluster.deserted", address=address)
    try:
        return future.result()
    except ImportError:  # on a worker that joined later
        facts = {"machine": address, "version": __version__}
        raise GPStudioError("study.cluster.not-installed", **facts) from None
