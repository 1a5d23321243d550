"""`gpstudio suggest`: the experiments so far in, the next batch out."""

from pathlib import Path
from typing import TYPE_CHECKING

import rich.box
import rich.table

from gpstudio.bayesopt.options import SuggestOptions
from gpstudio.cli.arguments import Command
from gpstudio.cli.terminal import Terminal, harmless
from gpstudio.locales import message

if TYPE_CHECKING:
    from gpstudio.api.suggest import Suggestions


def suggest(file: Path, options: SuggestOptions, terminal: Terminal) -> None:
    with terminal.progress() as progress:
        progress(message("study.progress.start"), 0, 1)
        from gpstudio.api.suggest import destination, plan_experiments

        destination(file, options)
        plan = plan_experiments(file, progress=progress, **options.model_dump(exclude_unset=True))
        progress(message("study.progress.write"), 0, 1)
        saved = plan.save()
    show(plan, *saved, terminal)


def show(plan: "Suggestions", workbook: Path, figure: Path, terminal: Terminal) -> None:
    from gpstudio.report.experiments import as_text, predictions

    # One column for each suggestion would suit a wide table, and one row a long batch.
    rows = as_text(predictions(plan, terminal.language))
    if len(rows) <= len(rows[0]):
        rows = [list(row) for row in zip(*rows, strict=True)]
    shown = rich.table.Table(box=rich.box.SIMPLE_HEAD)
    for place, title in enumerate(rows[0]):
        shown.add_column(harmless(title), justify="right" if place else "left", overflow="fold")
    for row in rows[1:]:
        shown.add_row(*map(harmless, row))
    terminal.console.print(shown)
    for line in plan.advice:
        terminal.say(line)
    files = {"path": workbook, "figures": plan.figures(figure)}
    terminal.say(message("experiments.command.saved", **files), "green")
    terminal.say(message("experiments.command.next", columns=plan.problem.results))


COMMAND = Command("experiments.command", ("file",), SuggestOptions, suggest)
