"""`gpstudio evaluate`: a saved model and labelled rows in, a report of its performance out."""

from pathlib import Path

from gpstudio.cli.arguments import Command
from gpstudio.cli.terminal import Terminal
from gpstudio.locales import message
from gpstudio.options import EvaluateOptions


def evaluate(model: Path, file: Path, options: EvaluateOptions, terminal: Terminal) -> None:
    with terminal.progress() as progress:
        progress(message("study.progress.start"), 0, 1)
        from gpstudio.api.evaluate import evaluate_model
        from gpstudio.report.evaluation import verdicts
        from gpstudio.report.headline import translator

        result = evaluate_model(model, file, progress=progress, **dict(options))
        folder = result.save(progress=progress)
    for verdict in verdicts(result, translator(result, terminal.language)):
        terminal.write(f"\n{verdict.topic}", style="bold")
        for line in verdict.lines:
            terminal.write(f"  {line}")
    terminal.say(message("cli.run.saved"), style="bold")
    terminal.write(f"  {folder}\n", style="green")


COMMAND = Command("evaluate.command", ("model", "file"), EvaluateOptions, evaluate)
