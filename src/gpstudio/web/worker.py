"""The worker process. It reads a pickled request from stdin and writes messages to stdout."""

import os
import pickle
import shutil
import signal
import sys
import traceback
from contextlib import suppress
from pathlib import Path
from threading import Thread

import psutil

from gpstudio.errors import GPStudioError
from gpstudio.locales import message
from gpstudio.web import processes
from gpstudio.web.job_messages import ProgressUpdate, WorkerMessage


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is the server's to answer
    request, scratch, server = pickle.load(sys.stdin.buffer)
    # Whatever a library or a child process prints goes to the log, not among the events.
    events = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)

    def send(event: WorkerMessage) -> None:
        events.write(pickle.dumps(event))
        events.flush()

    watch = Thread(target=_exit_with_server, args=(server, scratch), daemon=True)
    watch.start()
    with suppress(OSError):  # nobody is listening, which the watch is about to notice
        try:
            from gpstudio.web.tasks import run_job

            send(run_job(request, scratch, lambda *step: send(ProgressUpdate(*step))))
        except GPStudioError as error:
            send(error.message)
        except MemoryError:
            send(message("cli.out-of-memory"))
        except Exception as error:
            traceback.print_exc()
            detail = "".join(traceback.format_exception_only(error)).strip()
            send(message("web.job.crashed", detail=detail))
    # The server ends this process, while its children can still be found through it.
    watch.join()


def _exit_with_server(server: int, scratch: Path) -> None:
    """Exit when the server does, as one whose window is closed cannot stop its jobs."""
    with suppress(psutil.NoSuchProcess):
        psutil.Process(server).wait()
    processes.terminate(processes.descendants(psutil.Process()))
    shutil.rmtree(scratch, ignore_errors=True)
    os._exit(1)


if __name__ == "__main__":
    main()
