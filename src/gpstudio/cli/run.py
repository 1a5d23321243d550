"""`gpstudio run`: a table in, a result folder out."""

from pathlib import Path

from gpstudio.cli.arguments import Command
from gpstudio.cli.terminal import Terminal
from gpstudio.locales import message
from gpstudio.options import StudyOptions


def run(file: Path, options: StudyOptions, terminal: Terminal) -> None:
    with terminal.progress() as progress:
        progress(message("study.progress.start"), 0, 1)
        from gpstudio.api.study import studies
        from gpstudio.report.headline import headline
        from gpstudio.staging import check_writable

        check_writable(options.out)
        for study in studies(file, options, progress):
            folder = study.save(progress=progress)
            for verdict in headline(study, terminal.language):
                terminal.write(f"\n{verdict.topic}", style="bold")
                for line in verdict.lines:
                    terminal.write(f"  {line}")
            terminal.say(message("cli.run.saved"), style="bold")
            terminal.write(f"  {folder}\n", style="green")


COMMAND = Command("cli.run", ("file",), StudyOptions, run)
