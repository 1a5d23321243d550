"""The rows of a study as a fit sees them: small enough to send to another process."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpstudio.options import StudyOptions
from gpstudio.study.result import Floats, Integers

# For a bootstrap. Five lie all on one side of the median more often than 5% of the time.
FEWEST_UNITS = 6


@dataclass(frozen=True)
class Problem:
    options: StudyOptions
    rows: Integers  # (n,) positions in `Dataset.frame`
    X: pd.DataFrame
    y: NDArray[Any]  # numbers, or positions in `labels`
    labels: NDArray[Any]  # the classes as the table holds them; empty for regression
    positive: int | None
    settings: Integers  # (n,) equal where the inputs are equal
    units: Integers  # (n,) rows of one unit stay on one side of a split; with time, in its order
    weights: Floats | None = None
    noise_std: Floats | None = None

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def classifies(self) -> bool:
        return len(self.labels) > 0

    @property
    def strata(self) -> Integers:
        return self.y if self.classifies else np.zeros(len(self), dtype=np.intp)

    @property
    def loss(self) -> str:
        """The metric that models are compared by."""
        return "log_loss" if self.classifies else "rmse"

    @property
    def uneven(self) -> bool:
        """Whether some rows are declared to be more precise than others."""
        return any(np.ptp(each) > 0 for each in (self.weights, self.noise_std) if each is not None)

    def count_units(self, positions: Integers) -> int:
        return len(np.unique(self.units[positions]))

    def tests_apart(self, test: Integers) -> bool:
        """Whether the test rows deserve a verdict of their own: not drawn at random, and enough."""
        chosen = self.options.time or self.options.split_column or self.options.test_file
        return bool(chosen) and self.count_units(test) >= FEWEST_UNITS

    def take(self, positions: Integers) -> Self:
        return replace(
            self,
            rows=self.rows[positions],
            X=self.X.take(positions),
            y=self.y[positions],
            settings=self.settings[positions],
            units=self.units[positions],
            weights=None if self.weights is None else self.weights[positions],
            noise_std=None if self.noise_std is None else self.noise_std[positions],
        )

    def random(self, purpose: str) -> np.random.Generator:
        """A stream of its own for each purpose, so that no step's draws move another's."""
        return np.random.default_rng([self.options.seed, *purpose.encode()])
