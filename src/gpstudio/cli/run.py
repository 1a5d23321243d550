"""`gpstudio run`: a table in, a result folder out."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gpstudio.cli.arguments import Command
from gpstudio.cli.terminal import Terminal
from gpstudio.locales import message
from gpstudio.options import StudyOptions


def run(file: Path, options: StudyOptions, terminal: Terminal) -> None:
    with _stoppable(), terminal.progress() as progress:
        progress(message("study.progress.start"), 0, 1)
        from gpstudio.api.study import Studies, studies
        from gpstudio.atomic_write import check_writable
        from gpstudio.report.headline import headline

        check_writable(options.out)
        done = Studies()
        for study in studies(file, options, progress):
            done[study.data.target] = study
            folder = study.save(progress=progress)
            for verdict in headline(study, terminal.language):
                terminal.write(f"\n{verdict.topic}", style="bold")
                for line in verdict.lines:
                    terminal.write(f"  {line}")
            terminal.say(message("cli.run.saved"), style="bold")
            terminal.write(f"  {folder}\n", style="green")
        if len(done) > 1:
            folder = done.save_joint(progress=progress)
            terminal.say(message("render.joint-saved"), style="bold")
            terminal.write(f"  {folder}\n", style="green")


@contextmanager
def _stoppable() -> Iterator[None]:
    """Treat a request to terminate as Ctrl-C, which ends the workers and removes drafts."""
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


COMMAND = Command("cli.run", ("file",), StudyOptions, run)
