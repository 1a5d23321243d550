"""Running independent fits: in this process, on the machine's cores, or on a Dask cluster."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import AbstractContextManager, closing, contextmanager
from operator import call
from typing import Any

from joblib import Parallel, cpu_count, delayed

from gpstudio.errors import GPStudioError
from gpstudio.options import StudyOptions

Job = Callable[[], Any]

_MOST_DEFAULT_JOBS = 8  # each process costs its imports, and a study has few long fits
_CONNECT_SECONDS = 10


def started(jobs: Sequence[Job], options: StudyOptions) -> AbstractContextManager[Iterator[Any]]:
    """Start the jobs, and give their results in order. Leaving early cancels the rest.

    The caller may work meanwhile, which hides the time that the workers take to start.
    """
    if options.scheduler:
        return _on_cluster(jobs, options.scheduler)
    return _on_cores(jobs, options.jobs or min(cpu_count(), _MOST_DEFAULT_JOBS))


@contextmanager
def _on_cores(jobs: Sequence[Job], workers: int) -> Iterator[Iterator[Any]]:
    run = Parallel(
        workers, return_as="generator", pre_dispatch="all", batch_size=1, max_nbytes=None
    )
    results = run(delayed(job)() for job in jobs)
    try:
        yield results
    except BrokenExecutor:
        raise GPStudioError("study.cluster.worker-died") from None
    finally:
        with warnings.catch_warnings(action="ignore"):  # joblib remarks on cancelled jobs
            results.close()


@contextmanager
def _on_cluster(jobs: Sequence[Job], address: str) -> Iterator[Iterator[Any]]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise GPStudioError("study.cluster.missing") from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise GPStudioError("study.cluster.unreachable", address=address) from None
    with closing(client):
        if not client.nthreads():
            raise GPStudioError("study.cluster.no-workers", address=address)
        # Each job carries its rows, so the scheduler can rerun it anywhere. joblib's Dask
        # backend would scatter them to one worker, and lose them with it.
        futures = [client.submit(call, job, pure=False) for job in jobs]
        try:
            yield (future.result() for future in futures)
        except (KilledWorker, CancelledError, OSError):
            raise GPStudioError("study.cluster.lost", address=address) from None
