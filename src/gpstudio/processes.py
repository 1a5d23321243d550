"""Sharing independent jobs between this process and worker processes.

A worker takes jobs only once it has loaded its modules, and the caller takes them whenever it
would otherwise wait. So short work is never held up by a worker that is still starting, as it is
with joblib's and the standard library's pools. Nor does a worker run the user's script again.
"""

import gc
import multiprocessing
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from importlib import import_module
from queue import Empty, SimpleQueue
from typing import IO, Any

from gpstudio.errors import GPStudioError

Job = Callable[[], Any]
Start = Callable[[Sequence[Job]], Iterator[Any]]  # starts jobs, and gives their results in order
# A future gives its job's result in a tuple, which is empty if the job failed. None ends a worker.
_Queue = SimpleQueue[tuple[Job, Future[tuple[Any, ...]]] | None]

_ALLOCATIONS_BETWEEN_COLLECTIONS = 200_000
_MOST_DEFAULT_JOBS = 8  # each process costs its imports, and a study has few long fits
_SWITCH_SECONDS = 2e-4  # with Python's 5 ms, a worker would wait long for each job
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
_open: "ContextVar[_Pool | None]" = ContextVar("pool", default=None)


@contextmanager
def processes(count: int | None, modules: Sequence[str] = ()) -> Iterator[Start]:
    """`count` includes this process, and None means one per core. Workers load the `modules`.

    Inside another such block, its workers serve instead. Leaving with an error ends them at once.
    """
    outer, interval = _open.get(), sys.getswitchinterval()
    token = _open.set(pool := outer or _Pool())
    try:
        for _ in range(0 if outer else (count or _usual_count()) - 1):
            sys.setswitchinterval(_SWITCH_SECONDS)
            pool.launch(modules)
        yield pool.start
    except BaseException:
        pool.close()
        raise
    finally:
        _open.reset(token)
        if outer is None:
            pool.close()
            sys.setswitchinterval(interval)


def process_count(options: object) -> int | None:
    """The `count` for a command's options. On a GPU, processes would share the card's memory."""
    on_gpu = getattr(options, "device", None) == "cuda"
    return getattr(options, "jobs", None) or (1 if on_gpu else None)


def collect_less() -> None:
    """For a process of our own. Scanning what imports and figures make took a tenth of its time."""

    def spare_the_imports(*_: object) -> None:
        gc.freeze()
        gc.callbacks.remove(spare_the_imports)

    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    gc.callbacks.append(spare_the_imports)


def _usual_count() -> int:
    from joblib import cpu_count

    in_a_pool = multiprocessing.parent_process() is not None  # whose other workers have the cores
    return 1 if in_a_pool else min(int(cpu_count()), _MOST_DEFAULT_JOBS)


class _Pool:
    """A job that fails is run again in its turn, by the caller. So the error never depends on who
    ran what, and a job may hold something that no worker can load, such as a user's own object."""

    def __init__(self) -> None:
        self._waiting = _Queue()
        self._workers: list[subprocess.Popen[bytes]] = []
        self._modules: Sequence[str] = ()

    def launch(self, modules: Sequence[str]) -> None:
        worker = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, *modules],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | _ONE_THREAD | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            # Away from the terminal, whose Ctrl-C is the caller's to answer.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        self._workers.append(worker)
        self._modules = modules
        served = self._waiting, worker.stdin, worker.stdout
        threading.Thread(target=_feed, args=served, daemon=True).start()

    def start(self, jobs: Sequence[Job]) -> Iterator[Any]:
        promised = [(job, Future[tuple[Any, ...]]()) for job in jobs]
        for each in promised:
            self._waiting.put(each)
        return (self._result(*each) for each in promised)

    def close(self) -> None:
        while self._workers:
            self._waiting.put(None)
            (worker := self._workers.pop()).kill()
            worker.wait()
        self._waiting = _Queue()

    def _result(self, job: Job, future: Future[tuple[Any, ...]]) -> Any:
        for name in self._modules:  # while the workers have jobs, and not as they wait for the next
            import_module(name)
        with suppress(Empty):
            while not future.done() and (taken := self._waiting.get_nowait()):
                if taken[1] is future:
                    return job()
                taken[1].set_result(_attempt(taken[0]))
        while not future.done():  # Windows delivers no Ctrl-C to a wait without an end
            wait([future], timeout=0.2)
        return future.result()[0] if future.result() else job()


def _feed(waiting: _Queue, requests: IO[bytes], answers: IO[bytes]) -> None:
    def elsewhere(job: Job) -> Any:
        from joblib.externals.loky.backend.reduction import dumps  # it takes closures too

        sent = bytes(dumps(job))
        try:
            _send(sent, requests)
            received = pickle.load(answers)
        except (OSError, EOFError, pickle.UnpicklingError):
            raise _WorkerDied from None
        return pickle.loads(received)

    with suppress(OSError), requests, answers:
        if not answers.read(1):  # it could not start, so the others do its share
            return
        for job, future in iter(waiting.get, None):
            try:
                future.set_result(_attempt(elsewhere, job))
            except _WorkerDied:
                future.set_exception(GPStudioError("study.cluster.worker-died"))
                return


class _WorkerDied(BaseException):
    """Not an Exception, so that a job that may have run out of memory is not tried again."""


def _attempt(work: Callable[..., Any], *arguments: Any) -> tuple[Any, ...]:
    try:
        return (work(*arguments),)
    except Exception:
        return ()


def _send(content: bytes, pipe: IO[bytes]) -> None:
    pickle.dump(content, pipe)
    pipe.flush()


def _work(modules: Sequence[str]) -> None:
    """A worker's life. It ends with its pipes, and so with a caller that was killed."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # what a library prints is no answer
    collect_less()
    for name in modules:
        import_module(name)

    def answer(request: bytes) -> bytes:
        return pickle.dumps(pickle.loads(request)())

    with suppress(OSError, EOFError, pickle.UnpicklingError):
        os.write(answers.fileno(), b"+")
        while True:
            _send(b"".join(_attempt(answer, pickle.load(sys.stdin.buffer))), answers)
    os._exit(0)


if __name__ == "__main__":
    _work(sys.argv[1:])
