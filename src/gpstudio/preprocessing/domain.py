"""The applicability domain: how far a row lies from the training rows, all inputs together.

The distance is Mahalanobis's, to the nearest training row. It sees a broken correlation or sum,
and also a hole in the data. The threshold comes from training rows that were held out in turn.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from gpstudio.preprocessing.cells import Floats, Ints
from gpstudio.preprocessing.groups import row_groups

Flags = NDArray[np.bool_]

# A number's variance gains this share in every direction, so that an exact sum keeps a tolerance.
_NUMBER_RIDGE = 0.005
_CATEGORY_RIDGE = 0.25  # much more, or every row of a rare category would look far away
_FOLDS = 5
_QUANTILE = 0.98
_FEWEST_ROWS = 8
_BLOCK_CELLS = 250_000  # distances at a time, so that they stay in cache
_MOST_AT_FAULT = 4
_HUGE = 1e150  # JSON has no infinity


def reference_size(outputs: int) -> int:
    """How many training rows the domain keeps."""
    return min(max(200_000 // outputs, 200), 1000)


@dataclass(frozen=True, eq=False)
class Whitening:
    """Coordinates in which the training rows are uncorrelated, with variances of at most 1."""

    centre: Floats  # (p,)
    scale: Floats  # (p,)
    axes: Floats  # (r, p) orthonormal
    shrink: Floats  # (r,) the share by which each axis is shortened

    @classmethod
    def of(cls, rows: Floats, scale: Floats) -> "Whitening":
        blank = np.isnan(rows)
        filled = np.where(blank, np.nansum(rows, axis=0) / np.maximum((~blank).sum(0), 1), rows)
        for _ in range(4 if blank.any() else 1):  # blanks at the mean would hide a correlation
            centre = filled.mean(axis=0)
            _, lengths, axes = np.linalg.svd((filled - centre) / scale, full_matrices=False)
            whitening = cls(centre, scale, axes, 1 - (1 + lengths**2 / len(rows)) ** -0.5)
            filled = whitening.centred(rows) * scale + centre
        return whitening

    def whiten(self, U: Floats) -> Floats:
        return U - (U @ self.axes.T * self.shrink) @ self.axes

    def precision_times(self, U: Floats) -> Floats:
        return self.whiten(self.whiten(U))

    def centred(self, Z: Floats) -> Floats:
        """Scaled but not yet whitened, with each blank at its likeliest value given the others."""
        U = (Z - self.centre) / self.scale
        if len(rows := np.flatnonzero(np.isnan(U).any(axis=1))):
            U[rows] = self._completed(U[rows])
        return U

    def _completed(self, U: Floats) -> Floats:
        """Conjugate gradients on every row at once, exact after as many steps as it has blanks."""
        blank = np.isnan(U)
        U = np.where(blank, 0.0, U)
        direction = residual = -self.precision_times(U) * blank
        for _ in range(min(blank.sum(axis=1).max(), 20)):
            product, size = self.precision_times(direction) * blank, _dot(residual, residual)
            step = size / (_dot(direction, product) + 1e-30)
            U += step * direction
            residual = residual - step * product
            direction = residual + _dot(residual, residual) / (size + 1e-30) * direction
        return U


def _dot(A: Floats, B: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", A, B)[:, None])


@dataclass(frozen=True, eq=False)
class Boundary:
    whitening: Whitening
    threshold: float


@dataclass(frozen=True, eq=False)
class Domain:
    """Some training rows. Their boundary is fitted when it is first needed, unless it was saved."""

    rows: Floats  # (m, p) encoded, with NaN for blanks
    numeric: Flags  # (p,) False for the outputs of a category
    saved: Boundary | None = None

    @cached_property
    def boundary(self) -> Boundary:
        return self.saved or _fit(self.rows, self.numeric)

    @cached_property
    def _reference(self) -> Floats:
        whitening = self.boundary.whitening
        return whitening.whiten(whitening.centred(self.rows))

    def distance(self, Z: Floats) -> tuple[Floats, Ints]:
        """Each row's distance over the threshold, and its nearest among `rows`."""
        whitening = self.boundary.whitening
        distance, nearest = _nearest(whitening.whiten(whitening.centred(Z)), self._reference)
        return distance / self.boundary.threshold, nearest

    def at_fault(self, Z: Floats, nearest: Ints, starts: tuple[int, ...]) -> Flags:
        """(n, g) the inputs that make each row far. Input j has outputs from `starts[j]` on."""
        whitening = self.boundary.whitening
        U = whitening.centred(Z)
        slope = whitening.whiten(whitening.whiten(U) - self._reference[nearest])
        # The distance must be sensitive to the input, and the input unusual in that direction.
        typical = np.where(self.numeric, _NUMBER_RIDGE**-0.5 / 4, 0.0)
        shares = np.maximum(slope * U, 0.0) + np.abs(slope) * typical
        shares = np.add.reduceat(np.where(np.isnan(Z), 0.0, shares), starts[:-1], axis=1)
        ranked = -np.sort(-shares, axis=1)[:, :_MOST_AT_FAULT]
        least = np.clip(ranked[:, 0] / 3, ranked[:, -1], ranked[:, 1])  # a combination takes two
        return np.asarray((shares >= least[:, None]) & (shares > 0))


def _fit(rows: Floats, numeric: Flags) -> Boundary:
    seen = np.ma.masked_invalid(rows)
    spread = seen.std(axis=0).filled(0.0)
    scale = np.where(numeric, spread * _NUMBER_RIDGE**0.5, _CATEGORY_RIDGE**0.5)
    scale[scale == 0] = _HUGE  # constant in this sample, so it is left to the check of ranges
    whitening = Whitening.of(rows, scale)
    groups = row_groups(whitening.centred(rows))
    if groups.count < _FEWEST_ROWS:
        return Boundary(whitening, _HUGE)
    fold = np.random.default_rng(0).permutation(groups.count)[groups.labels] % _FOLDS
    distances = []
    for k in range(_FOLDS):
        trial = Whitening.of(rows[fold != k], scale)
        W = trial.whiten(trial.centred(rows))
        distances.append(_nearest(W[fold == k], W[fold != k])[0])
    held_out = np.quantile(np.concatenate(distances), _QUANTILE) * (1.05 + 2 / groups.count)
    # Rows that come in series lie closer to each other than a new series does to them.
    dimensions = float((1 - (1 - whitening.shrink) ** 2).sum())
    return Boundary(whitening, max(float(held_out), 0.7 * math.sqrt(dimensions)))


def _nearest(W: Floats, reference: Floats) -> tuple[Floats, Ints]:
    nearest = np.empty(len(W), np.intp)
    right = np.vstack([-2 * reference.T, _dot(reference, reference).T])
    left = np.column_stack([W, np.ones(len(W))])
    size = _BLOCK_CELLS // len(reference)
    for start in range(0, len(W), size):
        nearest[start : start + size] = (left[start : start + size] @ right).argmin(axis=1)
    return np.linalg.norm(W - reference[nearest], axis=1), nearest


@dataclass(frozen=True, eq=False)
class Extrapolation:
    """Where new rows stand relative to the training rows."""

    names: tuple[str, ...]  # (d,) the input columns
    at_fault: Flags  # (n, d) the columns out of range or, if none is, those that make the row far
    out_of_range: Flags  # (n,) beyond a column's training range, or in an unseen category
    distance: Floats  # (n,) the joint distance over its threshold; NaN if the model has none

    @property
    def new_combination(self) -> Flags:
        """(n,) every value is in range, but no training row is near."""
        return (self.distance > 1) & ~self.out_of_range

    @property
    def flags(self) -> Flags:
        return self.out_of_range | (self.distance > 1)

    @property
    def inputs(self) -> list[tuple[str, ...]]:
        """The names of each row's columns at fault."""
        found: list[tuple[str, ...]] = [()] * len(self.at_fault)
        for row, column in np.argwhere(self.at_fault).tolist():
            found[row] += (self.names[column],)
        return found
