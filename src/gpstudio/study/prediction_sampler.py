"""Predictions at rows that are assembled from the cells of real rows, for the explanations."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from gpstudio.study.result import Floats, Integers, Model
from gpstudio.study.task import Task

_BLOCK_CELLS = 1_000_000


@dataclass(frozen=True)
class PredictionSampler:
    model: Model
    task: Task  # every row of the study
    explained: int | None  # the class whose probability is explained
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
        """The one number per row that is explained."""
        return points if self.explained is None else points[..., self.explained]

    def whole(self, rows: Integers) -> Integers:
        """The donors of these rows as they are."""
        return np.repeat(rows[:, None], len(self.columns), axis=1)

    def affordable(self, cost: int, fewest: int, most: int) -> int:
        """How many items the budget buys at `cost` predictions each, within limits."""
        return min(max(self.budget // cost, fewest), most)
