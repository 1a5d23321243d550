"""A saved model's prediction for one row of typed inputs."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from gpstudio.api.files import read_data
from gpstudio.api.predict import read_for
from gpstudio.errors import GPStudioError
from gpstudio.model_file import load_model
from gpstudio.options import ReadOptions
from gpstudio.preprocessing import Column
from gpstudio.report.records import MODEL_FILE
from gpstudio.study.result import LEVEL, Estimate

_DAY = 86_400  # seconds


@dataclass(frozen=True)
class Input:
    """An input, with what is needed to write its values as the training table did."""

    column: Column
    unit: str = ""  # "%" marks a fraction of 1
    whole: bool = False  # whether every training value was a whole number

    def typical(self) -> str:
        """What stands in for a blank, or the first category by name."""
        if self.column.kind == "category":
            return min(self.column.categories, default="")
        return self.text(self.column.low + self.column.fill_above_low)

    def text(self, value: float) -> str:
        """The nearest value within the training range, to about a thousandth of that range."""
        low, high = self.column.low, self.column.high
        if self.column.kind == "date":
            days = min(max(round(value) if high - low > 10 else value, low), high)
            return str(np.datetime64(round(days * _DAY), "s")).removesuffix("T00:00:00")
        places = 2 - math.floor(math.log10(high - low))
        places = min(places, 0) if self.whole else places
        value = min(max(float(value), low), high)
        if value not in (low, high) or round(value, places + 2) != value:
            near = (round(value + step * 10.0**-places, places) for step in (0, 1, -1))
            value = next((each for each in near if low <= each <= high), value)
        return f"{100 * value:z.13g}%" if self.unit == "%" else f"{value:z.15g}"


@dataclass(frozen=True)
class Prediction:
    inputs: dict[str, float]  # the numbers and dates (in days) as they were read; NaN for a blank
    beyond_range: tuple[str, ...]  # inputs outside the training range
    new_combination: tuple[str, ...]  # inputs within it, whose combination is far from the data
    value: Estimate | None  # of a number: the mean, and the interval for a new measurement
    probabilities: dict[str, Estimate]  # of each class


class WhatIf:
    """The model in a study's folder. `training` is its table, with the options that read it."""

    def __init__(
        self, folder: Path, training: Path | None = None, options: ReadOptions | None = None
    ) -> None:
        self._model = model = load_model(folder / MODEL_FILE)
        self.target: str = model.annotations_["target"]
        whole, units = set(), model.annotations_.get("units", {})
        self.percent = units.get(self.target) == "%"
        if training is not None:
            with suppress(GPStudioError):  # the model predicts without it
                table = read_data(training, options or ReadOptions(), target=self.target)
                numbers = table.frame.select_dtypes("number")
                whole = set(numbers.columns[(numbers.fillna(0) % 1 == 0).all()])
        columns = [model.preprocessor_.columns[place] for place in model.preprocessor_.used]
        self.inputs = [Input(c, units.get(c.name, ""), c.name in whole) for c in columns]

    def predict(self, row: Mapping[str, str]) -> Prediction:
        """Each text is read as a cell of a file given to `gpstudio predict` is."""
        model, cells = self._model, {}
        for column in (each.column for each in self.inputs):
            cells[column.name] = _cell(row[column.name], column)
        X = read_for(model, pd.DataFrame([cells]), ReadOptions()).frame
        read = {
            name: (value - pd.Timestamp(0)) / pd.Timedelta(days=1) if kind == "date" else value
            for name, kind in ((each.column.name, each.column.kind) for each in self.inputs)
            if kind != "category"
            for value in X[name]
        }
        found = model.preprocessor_.extrapolation(X)
        beyond, new = ((), found.inputs[0]) if found.new_combination[0] else (found.inputs[0], ())
        if not hasattr(model, "classes_"):
            predicted = model.predict_distribution(X)
            low, high = predicted.interval(LEVEL)
            return Prediction(read, beyond, new, Estimate(predicted.mean[0], low[0], high[0]), {})
        low, high = model.predict_interval(X, LEVEL)
        each = map(Estimate, model.predict_proba(X)[0], low[0], high[0])
        probabilities = dict(zip(map(str, model.classes_), each, strict=True))
        return Prediction(read, beyond, new, None, probabilities)


def _cell(text: str, column: Column) -> object:
    """A plain number is taken as one, as 1.234 in a file could also mean a thousand and more."""
    with suppress(ValueError):
        if column.kind == "number":
            return float(text)
    return text if text.strip() else None
