"""The space in which nearness is measured: near rows are those that the kernel finds alike."""

from dataclasses import dataclass

import numpy as np

from gpstudio.engine.arrays import Array, Indices, Matrix
from gpstudio.engine.pairs import Rows, Term
from gpstudio.engine.transforms import InputTransform

TYPICAL_R2 = 0.04  # between a row and its neighbours
_SAMPLE_ROWS = 4000
_CORRELATED = -1.0  # a log determinant of the correlations below this calls for principal axes


@dataclass(frozen=True)
class _TypicalPair:
    """One pair of fairly near rows, on which a term shows which distances matter to it."""

    left: Rows
    right: Rows
    r2: float

    def squared_distances(self, transform: InputTransform, rough: bool) -> Array:
        return np.full(1, self.r2)

    def inner_products(self, columns: Indices) -> Array:
        return np.full(1, np.mean(self.left.X[:_SAMPLE_ROWS, columns] ** 2) * len(columns))

    def between_outputs(self, table: Matrix, column: int) -> Array:
        return np.full(1, table.diagonal().mean())

    def pick(self, matrix: Matrix) -> Array:
        return matrix[0, :1]


def distance_weights(term: Term, rows: Rows, r2: float = TYPICAL_R2) -> dict[InputTransform, float]:
    """How fast the covariance falls with r², under each transform that the term uses."""
    rates: dict[InputTransform, float] = {}
    for derivative in term.evaluate(_TypicalPair(rows, rows, r2)).derivatives():
        if not isinstance(derivative.by, int):
            rate = abs(derivative.scale * float(derivative.product((1,))[0]))
            rates[derivative.by] = rates.get(derivative.by, 0.0) + rate + 1e-300
    return rates


class Space:
    """Every stationary part's coordinates side by side, each stretched by its weight."""

    def __init__(self, term: Term, training: Rows, typical_r2: float = TYPICAL_R2) -> None:
        sample = training.beside(training.X[:: 1 + len(training) // _SAMPLE_ROWS])
        rates = distance_weights(term, sample, typical_r2)
        self._stretch = {by: (rate / max(rates.values())) ** 0.5 for by, rate in rates.items()}
        self._axes = _principal_axes(self._side_by_side(sample))

    def of(self, rows: Rows) -> Matrix:
        points = self._side_by_side(rows)
        return points if self._axes is None else points @ self._axes

    def _side_by_side(self, rows: Rows) -> Matrix:
        if not self._stretch:
            return np.ascontiguousarray(rows.X - rows.origin)
        return np.hstack([rows.transformed(by) * stretch for by, stretch in self._stretch.items()])


def _principal_axes(points: Matrix) -> Matrix | None:
    """A rotation keeps every distance, and lets the tree's boxes fit correlated columns."""
    covariance = np.atleast_2d(np.cov(points.T, bias=True))
    spread = np.sqrt(covariance.diagonal())
    varying = np.flatnonzero(spread)
    correlation = covariance[np.ix_(varying, varying)] / np.outer(spread[varying], spread[varying])
    if np.linalg.slogdet(correlation).logabsdet > _CORRELATED:
        return None
    axes: Matrix = np.linalg.eigh(covariance).eigenvectors
    return axes
