"""Background jobs. Each runs in its own process, outlives the page and can be cancelled.

A worker writes only inside a scratch folder. The server moves the finished result out of it, and
removes the rest however the job ends.
"""

import os
import pickle
import secrets
import shutil
import subprocess
import sys
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from threading import Event, Thread
from typing import IO, Literal, cast

import psutil

from gpstudio.errors import GPStudioError
from gpstudio.locales import Message, message
from gpstudio.web import processes
from gpstudio.web.job_messages import JobRequest, ProgressUpdate
from gpstudio.web.store import Result, Store

State = Literal["running", "done", "failed", "cancelled"]

_POLL_SECONDS = 0.25
_WORKER = (
    sys.executable,
    "-P",  # a user's own "random.py" in the current folder must not be imported
    "-m",
    "gpstudio.web.worker",
)


class Job:
    def __init__(self, request: JobRequest, store: Store, back: str) -> None:
        self.key = secrets.token_hex(6)
        self.request = request
        self.back = back  # the page that it was started from
        self.started = datetime.now()
        self.state: State = "running"
        self.steps = [ProgressUpdate(message("study.progress.start"), 0, 1)]
        self.remarks: list[Message] = []
        self.result: Result | None = None
        self.failure: Message | None = None
        self.cancelled = False
        self.reported = False  # whether a page has shown how it ended
        self._store = store
        self._folders: list[Path] = []
        self._over = Event()
        self._thread = Thread(target=self._run, daemon=True)
        self._thread.start()

    def cancel(self) -> None:
        self.cancelled = True
        self._over.set()

    def wait(self) -> None:
        self._thread.join()

    def _run(self) -> None:
        # Not from tempfile: on Windows, what leaves its folders stays readable by the owner alone.
        scratch = self._store.root / f".job_{self.key}"
        try:
            scratch.mkdir(parents=True)
            code = self._supervise(scratch)
            # Finished work is kept, even if it was just cancelled.
            self.result = self._store.publish(*self._folders) if self._folders else None
            self.failure = self.failure or message("web.job.died", code=code)
        except GPStudioError as error:
            self.failure = error.message
        except OSError as error:
            self.failure = message("report.unwritable", path=scratch.parent, reason=error.strerror)
        if self.failure.key == "study.not-renamed":  # which says that the work is still in there
            self.cancelled = False
        else:
            shutil.rmtree(scratch, ignore_errors=True)
        self.state = "done" if self.result else "cancelled" if self.cancelled else "failed"

    def _supervise(self, scratch: Path) -> int:
        with psutil.Popen(_WORKER, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as worker:
            with suppress(OSError), worker.stdin:  # if it has died already, the listener says so
                pickle.dump((self.request, scratch, os.getpid()), worker.stdin)
            listener = Thread(target=self._listen, args=[worker.stdout], daemon=True)
            listener.start()
            # Noted as they appear, as a crashed worker's children cannot be found through it.
            family: set[psutil.Process] = set()
            while not self._over.wait(_POLL_SECONDS) and processes.is_alive(worker):
                family.update(processes.descendants(worker))
            processes.terminate(family | processes.suspend_tree(worker))
            listener.join()
            return cast(int, worker.wait())

    def _listen(self, events: IO[bytes]) -> None:
        with suppress(EOFError, pickle.UnpicklingError):
            while isinstance(event := pickle.load(events), ProgressUpdate):
                self._note(event)
            if isinstance(event, list):
                self._folders = event
            else:
                self.failure = event
        self._over.set()

    def _note(self, step: ProgressUpdate) -> None:
        if not step.total:
            self.remarks.append(step.what)
        elif step.what == self.steps[-1].what:
            self.steps[-1] = step
        else:
            self.steps.append(step)
