"""The process that does one job. It reads an order from standard input, and pickles events out."""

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
from gpstudio.web.orders import Event, Step


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is the server's to answer
    order, scratch, server = pickle.load(sys.stdin.buffer)
    # Whatever a library or a child process prints goes to the log, not among the events.
    events = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)

    def tell(event: Event) -> None:
        events.write(pickle.dumps(event))
        events.flush()

    watch = Thread(target=_end_with, args=(server, scratch), daemon=True)
    watch.start()
    with suppress(OSError):  # nobody is listening, which the watch is about to notice
        try:
            from gpstudio.web.tasks import perform

            tell(perform(order, scratch, lambda *step: tell(Step(*step))))
        except GPStudioError as error:
            tell(error.message)
        except MemoryError:
            tell(message("cli.out-of-memory"))
        except Exception as error:
            traceback.print_exc()
            detail = "".join(traceback.format_exception_only(error)).strip()
            tell(message("web.job.crashed", detail=detail))
    # The server ends this process, while its children can still be found through it.
    watch.join()


def _end_with(server: int, scratch: Path) -> None:
    """A server whose window is closed has no time to stop its jobs."""
    with suppress(psutil.NoSuchProcess):
        psutil.Process(server).wait()
    processes.end(processes.descendants(psutil.Process()))
    shutil.rmtree(scratch, ignore_errors=True)
    os._exit(1)


if __name__ == "__main__":
    main()
