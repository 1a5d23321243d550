"""Running independent fits: in this process, on the machine's cores, or on a Dask cluster.

Each job runs on one thread wherever it runs, so that the place never changes its numbers.
"""

import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from pkgutil import resolve_name
from typing import Any

from joblib import Parallel, cpu_count, delayed

from gpstudio import __version__
from gpstudio.engine.threads import one_core
from gpstudio.errors import GPStudioError
from gpstudio.options import StudyOptions

Job = Callable[[], Any]
# Starts jobs, given a guess at their seconds in all, and returns their results in order.
Start = Callable[[Sequence[Job], float], Iterator[Any]]

_MOST_DEFAULT_JOBS = 8  # each process costs its imports, and a study has few long fits
_WORTH_PROCESSES = 4.0  # seconds of work; less is done before new processes would catch up
_CONNECT_SECONDS = 10
_POLL_SECONDS, _RESTART_SECONDS = 2.0, 60.0  # a cluster may take a while to replace a worker
# joblib names a temporary folder in ASCII, which fails under C:\Users\张三. With `max_nbytes=None`
# it never creates that folder, so any ASCII name will do.
_UNUSED_FOLDER = os.environ.get("SYSTEMDRIVE", "") + os.sep


def workers(options: StudyOptions) -> AbstractContextManager[Start]:
    """The caller may work while the jobs run. Leaving early cancels those that remain."""
    usual = 1 if options.device == "cuda" else None  # processes would share the card's memory
    return _cluster(options.scheduler) if options.scheduler else _cores(options.jobs or usual)


def _on_one_thread(job: Job) -> Any:
    with one_core():
        return job()


@contextmanager
def _ignoring_ctrl_c() -> Iterator[None]:
    """A process launched meanwhile inherits this, and so prints no traceback while it imports."""
    if threading.current_thread() is not threading.main_thread():  # it may not set handlers
        yield
        return
    previous = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)


@contextmanager
def _cores(asked: int | None) -> Iterator[Start]:
    running = []

    def start(jobs: Sequence[Job], seconds: float) -> Iterator[Any]:
        useful = min(cpu_count(), _MOST_DEFAULT_JOBS) if seconds > _WORTH_PROCESSES else 1
        count = min(asked or useful, len(jobs))
        run = Parallel(
            count,
            return_as="generator",
            batch_size=1,
            max_nbytes=None,
            temp_folder=_UNUSED_FOLDER,
            # Ctrl-C reaches the workers too. They leave it to this process, which ends them.
            initializer=signal.signal,
            initargs=(signal.SIGINT, signal.SIG_IGN),
        )
        with _ignoring_ctrl_c() if count > 1 else nullcontext():
            results: Generator[Any, None, None] = run(delayed(_on_one_thread)(job) for job in jobs)
        running.append(results)
        return results

    try:
        yield start
    except BrokenExecutor:
        raise GPStudioError("study.cluster.worker-died") from None
    finally:
        with warnings.catch_warnings(action="ignore"):  # joblib remarks on cancelled jobs
            for results in running:
                results.close()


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

    def start(jobs: Sequence[Job], seconds: float) -> Iterator[Any]:
        # Each job carries its rows, so the scheduler can rerun it anywhere. Rows scattered to a
        # worker, as by joblib's Dask backend, are lost with it.
        futures = [client.submit(_on_one_thread, job, pure=False) for job in jobs]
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
