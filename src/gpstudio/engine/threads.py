"""How many threads BLAS and the engine use.

BLAS gives each of its threads an equal share, and they spin until the slowest is done. Beside one
busy core that is several times slower than one thread. So the engine holds BLAS to one thread, and
cuts large jobs into pieces for whichever of its own threads is free. The pieces depend on the sizes
alone, so neither the number of threads nor the load changes a result.
"""

import math
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any, TypeVar

import scipy.linalg  # noqa: F401  (its BLAS must be loaded before the libraries are listed)
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

_PATIENCE = 0.02  # in seconds lost; a little over one tick of Windows' processor clock
_BACKOFF = 0.4  # in seconds, so that trying the threads again costs a twentieth

_lock = threading.Lock()
_holders = 0  # thread counts are process-wide: the first holder saves them and the last restores
_callers_counts: list[int] = []
_shares_cores = ContextVar("shares_cores", default=False)


@cache
def _libraries() -> list[Any]:
    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


def _set_counts(counts: Iterable[int]) -> None:
    for library, count in zip(_libraries(), counts, strict=False):
        library.set_num_threads(count)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    global _holders
    with _lock:
        if _holders == 0:
            _callers_counts[:] = [library.num_threads for library in _libraries()]
            _set_counts(1 for _ in _callers_counts)
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if _holders == 0:
                _set_counts(_callers_counts)


@contextmanager
def one_core() -> Iterator[None]:
    """Keep BLAS, OpenMP and `parallel_map` on one thread, for work that runs beside other work."""
    token = _shares_cores.set(True)
    try:
        with _thread_pools().limit(limits=1):
            yield
    finally:
        _shares_cores.reset(token)


@cache
def _thread_pools() -> ThreadpoolController:
    """Listed on first use, when scikit-learn has loaded its OpenMP."""
    return ThreadpoolController()


def _accelerate_threads() -> int:
    """threadpoolctl cannot see Apple's BLAS, so read the limits that users and joblib set."""
    limits = (os.environ.get(name, "") for name in ("VECLIB_MAXIMUM_THREADS", "OMP_NUM_THREADS"))
    return next((int(limit) for limit in limits if limit.isdecimal()), 0) or os.cpu_count() or 1


def parallel_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Map on as many threads as the caller allows BLAS, which respects joblib's limits."""
    waiting, results = deque(enumerate(items)), {}

    def work(may_go_on: Callable[[], bool] = lambda: True) -> None:
        while may_go_on() and (taken := _take(waiting)) is not None:
            results[taken[0]] = function(taken[1])

    def work_beside_others() -> None:
        _shares_cores.set(True)
        try:
            work()
        finally:
            waiting.clear()  # a failure or an interrupt stops the other threads too

    with one_blas_thread():
        allowed = 1 if _shares_cores.get() else max(_callers_counts or [_accelerate_threads()])
        work(lambda: min(allowed, len(waiting)) < 2 or _backoff.active())
        if count := max(min(allowed, len(waiting)) - 1, 0):
            # This thread works as well. Each has a copy of its context, which holds `np.errstate`.
            with _backoff.watching(), ThreadPoolExecutor(count) as pool:
                others = [pool.submit(copy_context().run, work_beside_others) for _ in range(count)]
                copy_context().run(work_beside_others)
            for other in others:
                other.result()
    return [results[k] for k in range(len(results))]


def _take(waiting: deque[Item]) -> Item | None:
    try:
        return waiting.popleft()
    except IndexError:
        return None


class _Backoff:
    """With no core to spare, threads only wait for each other. Then one works alone for a while."""

    def __init__(self) -> None:
        self._lost, self._until = 0.0, -math.inf

    def active(self) -> bool:
        return time.perf_counter() < self._until

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Time is lost where all the threads together get less than one core's worth."""
        began, used = time.perf_counter(), time.process_time()
        yield
        now = time.perf_counter()
        self._lost = max(self._lost + now - began - (time.process_time() - used), -_PATIENCE)
        if self._lost > _PATIENCE:
            self._lost, self._until = 0.0, now + _BACKOFF


_backoff = _Backoff()
