"""Predictions at rows that are assembled from the cells of real rows, for the explanations."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from gpstudio.study.result import Floats, Integers, Model
from gpstudio.study.task import Task

_BLOCK_CELLS = 1_000_000
_MOST_PREDICTIONS, _FEWEST_PREDICTIONS = 50_000, 5000
_KERNEL_VALUES = 10_000_000  # predicted rows × training rows × processes, within those limits


@dataclass(frozen=True)
class PredictionSampler:
    model: Model
    task: Task  # every row of the study
    explained: tuple[int, ...]  # the classes whose probabilities are explained, if any
    budget: int  # about how many rows one explanation may have predicted

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(self.task.X.columns)

    def frame(self, donors: Integers) -> pd.DataFrame:
        """Cell (i, j) comes from column j of row `donors[i, j]`."""
        X = self.task.X
        cells = {name: X[name].array.take(donors[:, j]) for j, name in enumerate(X.columns)}
        return pd.DataFrame(cells, copy=False)

    def points(self, donors: Integers) -> Floats:
        """Means, or the probability of every class."""
        blocks = np.array_split(donors, donors.size // _BLOCK_CELLS + 1)
        return np.concatenate([self.points_at(self.frame(block)) for block in blocks])

    def points_at(self, X: pd.DataFrame) -> Floats:
        return self.task.point_predictions(self.model, X)

    def output(self, points: Floats) -> Floats:
        """(rows, outputs) the numbers that are explained."""
        return points[:, self.explained] if self.explained else points[:, None]

    @property
    def labels(self) -> tuple[str, ...]:
        """The name of each output."""
        return tuple(str(self.task.classes[k]) for k in self.explained) or self.task.options.target

    def spread_over_target(self, rows: Integers, count: int) -> Integers:
        """Some rows, at even steps through the target's order: steadier than a random few."""
        rows = self.task.random("background").permutation(rows)
        rows = rows[np.argsort(self.task.y[rows], kind="stable")]
        count = min(count, len(rows))
        return rows[((np.arange(count) + 0.5) * len(rows) / count).astype(np.intp)]

    def whole(self, rows: Integers) -> Integers:
        """The donors of these rows as they are."""
        return np.repeat(rows[:, None], len(self.columns), axis=1)

    def affordable(self, cost: int, fewest: int, most: int) -> int:
        """How many items the budget buys at `cost` predictions each, within limits."""
        return min(max(self.budget // cost, fewest), most)


def prediction_sampler(task: Task, model: Model, explained: tuple[int, ...]) -> PredictionSampler:
    """A sampler whose budget follows the model's size, not the clock, so that a study repeats."""
    functions = len(task.classes) if len(task.classes) > 2 else 1
    processes = functions * max(len(model.summary_.members), 1)
    affordable = _KERNEL_VALUES // (model.summary_.rows * processes)
    fewest = _FEWEST_PREDICTIONS // (2 if task.classes else 1)  # a probability needs a variance
    budget = min(max(affordable, fewest), _MOST_PREDICTIONS)
    return PredictionSampler(model, task, explained, budget)
