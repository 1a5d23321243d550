"""The types that every part of a result is made of."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.intp]
Flags = NDArray[np.bool_]
Sides = NDArray[np.int8]  # −1 where the truth lies below the value given, +1 above, 0 exact
Metrics = dict[str, float]
Model = Any  # a fitted GaussianProcessRegressor or GaussianProcessClassifier
ColumnKind = Literal["number", "date", "category"]

LEVEL = 0.95  # of every prediction interval, band and bootstrap interval


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Sampling:
    """Whether a step used all the rows open to it, or a random sample."""

    used: int
    available: int

    @property
    def sampled(self) -> bool:
        return self.used < self.available
