"""How many threads BLAS and the engine use.

NumPy and SciPy each bundle a BLAS, and their idle threads spin against each other. So the engine
runs on one BLAS thread, and lends the caller's threads only to large LAPACK calls.
"""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import scipy.linalg  # noqa: F401  (its BLAS must be loaded before the libraries are listed)
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

_lock = threading.Lock()
_holders = 0  # thread counts are process-wide: the first holder saves them and the last restores
_callers_counts: list[int] = []
_this_thread = threading.local()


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
def all_blas_threads() -> Iterator[None]:
    """Undo `one_blas_thread` for one large call, unless other threads are using the cores."""
    with _lock:
        lend = _holders > 0 and not getattr(_this_thread, "shares_cores", False)
        if lend:
            _set_counts(_callers_counts)
    try:
        yield
    finally:
        with _lock:
            if lend and _holders > 0:
                _set_counts(1 for _ in _callers_counts)


@contextmanager
def one_core() -> Iterator[None]:
    """Keep BLAS, OpenMP and `parallel_map` on one thread, for work that runs beside other work."""
    before, _this_thread.shares_cores = getattr(_this_thread, "shares_cores", False), True
    try:
        with _thread_pools().limit(limits=1):
            yield
    finally:
        _this_thread.shares_cores = before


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
    items = list(items)
    with one_blas_thread():
        workers = min(len(items), max(_callers_counts or [_accelerate_threads()]))
        if workers < 2 or getattr(_this_thread, "shares_cores", False):
            return [function(item) for item in items]
        with ThreadPoolExecutor(
            workers, initializer=setattr, initargs=(_this_thread, "shares_cores", True)
        ) as pool:
            return list(pool.map(function, items))
