"""A saved model's prediction for one row of inputs."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from gpstudio.model_file import load_model
from gpstudio.preprocessing import Column
from gpstudio.report.records import MODEL_FILE
from gpstudio.study.result import LEVEL, Estimate

InputValue = float | str | None  # a number, a category or an ISO date; None is a blank


@dataclass(frozen=True)
class Prediction:
    extrapolates: bool
    value: Estimate | None  # of a number: the mean, and the interval for a new measurement
    probabilities: dict[str, Estimate]  # of each class


class WhatIf:
    def __init__(self, folder: Path) -> None:
        self._model = load_model(folder / MODEL_FILE)
        preprocessor = self._model.preprocessor_
        self.target: str = self._model.annotations_["target"]
        self.inputs: list[Column] = [preprocessor.columns[place] for place in preprocessor.used]

    def typical_row(self) -> dict[str, InputValue]:
        """A row to start from: what stands in for a blank, or the first category by name."""
        return {
            column.name: min(column.categories, default="")
            if column.kind == "category"
            else round_within_range(column, column.low + column.fill_above_low)
            for column in self.inputs
        }

    def predict(self, row: Mapping[str, InputValue]) -> Prediction:
        model, X = self._model, pd.DataFrame([dict(row)])
        beyond = bool(model.preprocessor_.extrapolates(X)[0])
        if not hasattr(model, "classes_"):
            found = model.predict_distribution(X)
            low, high = found.interval(LEVEL)
            return Prediction(beyond, Estimate(found.mean[0], low[0], high[0]), {})
        low, high = model.predict_interval(X, LEVEL)
        probabilities = map(Estimate, model.predict_proba(X)[0], low[0], high[0])
        return Prediction(
            beyond, None, dict(zip(map(str, model.classes_), probabilities, strict=True))
        )


def round_within_range(column: Column, value: float) -> float | str:
    """The nearest setting within the training range, to about a thousandth of that range."""
    span = column.high - column.low
    if column.kind == "date":
        days = min(max(round(value) if span > 10 else value, column.low), column.high)
        return str(np.datetime64(round(days * 86_400), "s")).removesuffix("T00:00:00")
    places = 2 - math.floor(math.log10(span))
    value = min(max(float(value), column.low), column.high)
    if value in (column.low, column.high) and round(value, places + 2) == value:
        return value
    near = (round(value + step * 10.0**-places, places) for step in (0, 1, -1))
    return next((each for each in near if column.low <= each <= column.high), value)
