"""`gpstudio predict`: a saved model and new rows in, predictions out."""

from pathlib import Path

from gpstudio.cli.arguments import Command
from gpstudio.cli.terminal import Terminal
from gpstudio.locales import message
from gpstudio.options import PredictOptions


def predict(model: Path, file: Path, options: PredictOptions, terminal: Terminal) -> None:
    from gpstudio.api.predict import predict_file

    with terminal.progress() as progress:
        out = predict_file(model, file, progress=progress, **dict(options))
    terminal.say(message("cli.predict.saved", path=out), style="green")


COMMAND = Command("cli.predict", ("model", "file"), PredictOptions, predict)
