"""`gpstudio suggest`: the experiments so far in, the next batch out."""

from pathlib import Path

import rich.box
import rich.table

from gpstudio.bayesopt.options import SuggestOptions
from gpstudio.cli.arguments import Command
from gpstudio.cli.terminal import Terminal, harmless
from gpstudio.locales import message


def suggest(file: Path, options: SuggestOptions, terminal: Terminal) -> None:
    with terminal.progress() as progress:
        progress(message("study.progress.start"), 0, 1)
        from gpstudio.api.suggest import destination, plan_experiments
        from gpstudio.report.experiments import as_text

        destination(file, options)
        suggestions = plan_experiments(file, progress=progress, **dict(options))
        progress(message("study.progress.write"), 0, 1)
        workbook, figure = suggestions.save()
    # One column for each suggestion would suit a wide table, and one row a long batch.
    rows = as_text(suggestions, terminal.language)
    if len(rows) <= len(rows[0]):
        rows = [list(row) for row in zip(*rows, strict=True)]
    shown = rich.table.Table(box=rich.box.SIMPLE_HEAD)
    for place, title in enumerate(rows[0]):
        shown.add_column(harmless(title), justify="right" if place else "left", overflow="fold")
    for row in rows[1:]:
        shown.add_row(*map(harmless, row))
    terminal.console.print(shown)
    target = suggestions.problem.target
    terminal.say(message("experiments.command.saved", path=workbook, figure=figure), "green")
    terminal.say(message("experiments.command.next", column=target))


COMMAND = Command("experiments.command", ("file",), SuggestOptions, suggest)
