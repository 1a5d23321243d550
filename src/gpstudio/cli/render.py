"""`gpstudio render`: a result folder in, the same results in another style out."""

from pathlib import Path

from gpstudio.cli.arguments import Command
from gpstudio.cli.terminal import Terminal
from gpstudio.locales import message
from gpstudio.options import RenderOptions


def render(folder: Path, options: RenderOptions, terminal: Terminal) -> None:
    with terminal.progress() as progress:
        progress(message("study.progress.start"), 0, 1)
        from gpstudio.api.render import render_study

        written = render_study(folder, progress=progress, **dict(options))
    terminal.say(message("cli.run.saved"), style="bold")
    terminal.write(f"  {written}\n", style="green")


COMMAND = Command("render.command", ("folder",), RenderOptions, render)
