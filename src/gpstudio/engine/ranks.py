"""Inputs by their rank among the training rows, for thresholds and skewed columns."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit

from gpstudio.engine.arrays import DerivesLazily, Indices, Matrix, Vector
from gpstudio.engine.transforms import Jacobian, Scaled

_STEPS = 16


def quantiles_of(X: Matrix) -> Matrix:
    """Of each column, evenly spaced from its least value to its greatest. They are their own."""
    rows = np.linspace(0, len(X) - 1, _STEPS + 1).round().astype(int)
    return np.sort(X, axis=0).take(rows, axis=0)


@dataclass(frozen=True, eq=False)
class Ranks(DerivesLazily):
    """Some columns as smooth steps from each quantile to the next, which keep their spread.

    Summed, a column's steps are its rank. Kept `apart`, their squared distance is about the
    absolute difference in rank, so an RBF kernel on them is a product of Laplace kernels.
    """

    columns: Indices  # (w,) the others stay as they are
    quantiles: Matrix  # (k, w)
    spread: Vector  # (w,) the standard deviation that a column's steps have in all
    apart: bool
    steepness: float = 4.0  # a step is then as steep as a straight line across its gap

    @cached_property
    def _steps(self) -> list[tuple[Vector, Vector, Vector]]:
        """Per column: each step's middle, slope and height."""
        steps = []
        for quantiles, spread in zip(self.quantiles.T, self.spread, strict=True):
            knots, ties = np.unique(quantiles, return_counts=True)
            heights = np.diff(np.cumsum(ties) - ties / 2) ** (0.5 if self.apart else 1)
            middles, slopes = (knots[1:] + knots[:-1]) / 2, self.steepness / np.diff(knots)
            variance = self._features(quantiles, middles, slopes, heights).var(axis=0).sum()
            steps.append((middles, slopes, heights * spread / np.sqrt(variance or 1.0)))
        return steps

    def _features(self, x: Vector, middles: Vector, slopes: Vector, heights: Vector) -> Matrix:
        steps: Matrix = expit((x[:, None] - middles) * slopes) * heights
        return steps if self.apart else steps.sum(axis=1, keepdims=True)

    def of(self, X: Matrix) -> Matrix:
        """The other columns come first."""
        pairs = zip(X.T[self.columns], self._steps, strict=True)
        return np.hstack(
            [np.delete(X, self.columns, axis=1), *(self._features(x, *s) for x, s in pairs)]
        )

    @cached_property
    def _counts(self) -> Indices:
        return np.array([len(middles) if self.apart else 1 for middles, _, _ in self._steps], int)

    @property
    def added(self) -> int:
        """How many more outputs it has than inputs."""
        return int(np.sum(self._counts - 1))

    def sources(self, width: int) -> Indices:
        """The column of X behind each output."""
        others = np.delete(np.arange(width), self.columns)
        return np.append(others, self.columns.repeat(self._counts))


@dataclass(frozen=True, eq=False)
class Ranked:
    ranks: Ranks
    scaled: Scaled  # of its outputs

    def of(self, X: Matrix, origin: Vector, theta: Vector) -> Matrix:
        outputs = self.ranks.of(np.vstack([X, origin]))
        return self.scaled.of(outputs[:-1], outputs[-1], theta)

    def jacobian(self, X: Matrix, origin: Vector, theta: Vector, Z: Matrix) -> Jacobian:
        return self.scaled.jacobian(X, origin, theta, Z)
