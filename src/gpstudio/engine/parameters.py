"""Named hyperparameters, and their places in the vector theta that an optimiser moves."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gpstudio.engine.arrays import Indices, Matrix, Vector


@dataclass(frozen=True)
class Prior:
    """Normal in theta, about the parameter's `start`."""

    sd: float
    common_sd: float = 0.0  # of a shift that all its entries share; `sd` is then about that

    def precision(self, size: int) -> Matrix:
        shared = self.common_sd**2 / (self.sd**2 + size * self.common_sd**2)
        return (np.eye(size) - shared) / self.sd**2


@dataclass(frozen=True, eq=False)
class Parameter:
    """theta holds its logarithms or, if it is `signed`, its values."""

    name: str
    places: Indices  # (k,)
    start: Vector  # (k,) as in theta
    bounds: Matrix  # (k, 2) as in theta; equal where it is fixed
    prior: Prior | None = None
    signed: bool = False

    @cached_property
    def at(self) -> int:
        """The place of a parameter that has one entry."""
        return int(self.places[0])

    def values(self, theta: Vector) -> Vector:
        entries: Vector = theta[self.places]
        return entries if self.signed else np.exp(entries)
