"""Running independent fits: in this process, on the machine's cores, or on a Dask cluster.

Each job runs on one thread wherever it runs, so that the place never changes its numbers.
"""

import signal
import threading
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from functools import cache
from typing import Any

from joblib import Parallel, cpu_count, delayed
from threadpoolctl import ThreadpoolController

from gpstudio.errors import GPStudioError
from gpstudio.options import StudyOptions

Job = Callable[[], Any]
# Starts jobs, given a guess at their seconds in all, and returns their results in order.
Start = Callable[[Sequence[Job], float], Iterator[Any]]

_MOST_DEFAULT_JOBS = 8  # each process costs its imports, and a study has few long fits
_WORTH_PROCESSES = 4.0  # seconds of work; less is done before new processes would catch up
_CONNECT_SECONDS = 10


def workers(options: StudyOptions) -> AbstractContextManager[Start]:
    """The caller may work while the jobs run. Leaving early cancels those that remain."""
    return _cluster(options.scheduler) if options.scheduler else _cores(options.jobs)


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def _on_one_thread(job: Job) -> Any:
    with _thread_pools().limit(limits=1):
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
        return (future.result() for future in futures)

    with closing(client):
        if not client.nthreads():
            raise GPStudioError("study.cluster.no-workers", address=address)
        try:
            yield start
        except (KilledWorker, CancelledError, OSError):
            raise GPStudioError("study.cluster.lost", address=address) from None
