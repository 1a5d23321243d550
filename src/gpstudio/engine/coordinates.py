"""Maps from inputs to the space in which a stationary family measures distance.

Each map works relative to an origin within the training rows, which keeps the digits of inputs
that lie far from zero.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from gpstudio.engine.arrays import Indices, Matrix, Vector


@dataclass(frozen=True)
class Motion:
    """How the coordinates Z move with theta: one entry per coordinate and hyperparameter."""

    coordinates: Indices  # (m,) columns of Z
    parameters: Indices  # (m,) places in theta
    velocity: Matrix  # (n, m) d Z[:, coordinate] / d theta[parameter]


class Coordinates(Protocol):
    def of(self, X: Matrix, origin: Vector, theta: Vector) -> Matrix: ...

    def motion(self, X: Matrix, origin: Vector, theta: Vector, Z: Matrix) -> Motion: ...


@dataclass(frozen=True, eq=False)
class Scaled:
    """Each column over its length scale. Columns may share one, as a text column's do."""

    columns: Indices  # (q,) of X
    scales: Indices  # (q,) places in theta

    def of(self, X: Matrix, origin: Vector, theta: Vector) -> Matrix:
        Z: Matrix = (X - origin).take(self.columns, axis=1)
        Z *= np.exp(-theta[self.scales])
        return Z

    def motion(self, X: Matrix, origin: Vector, theta: Vector, Z: Matrix) -> Motion:
        return Motion(np.arange(Z.shape[1]), self.scales, -Z)


WARP_OFFSET = 0.02  # from the power's origin to a column's minimum, as a share of its range
_WARP_SPAN = np.log1p(1 / WARP_OFFSET)


@dataclass(frozen=True, eq=False)
class Warped:
    """A Box-Cox power within each column's training range, then length scales.

    The range keeps its ends and the outside stays as it is, so any shift or unit gives the same
    model and extrapolation stays tame. theta holds the power less one: zero changes nothing.
    """

    scaled: Scaled
    bent: Indices  # (w,) the coordinates that are warped
    powers: Indices  # (w,) places in theta
    low: Vector  # (w,)
    width: Vector  # (w,)

    def of(self, X: Matrix, origin: Vector, theta: Vector) -> Matrix:
        inside, _, _, bent = self._bend(X, theta)
        Z = self.scaled.of(X, origin, theta)
        Z[:, self.bent] += (bent - inside) * self._length(theta)
        return Z

    def motion(self, X: Matrix, origin: Vector, theta: Vector, Z: Matrix) -> Motion:
        _, logs, top, bent = self._bend(X, theta)
        by_power = (logs * (1 + bent * top) - _WARP_SPAN * (1 + top) * bent) / top
        return Motion(
            np.concatenate([np.arange(Z.shape[1]), self.bent]),
            np.concatenate([self.scaled.scales, self.powers]),
            np.hstack([-Z, by_power * self._length(theta)]),
        )

    def _length(self, theta: Vector) -> Vector:
        """Each warped column's range, in length scales."""
        length: Vector = self.width * np.exp(-theta[self.scaled.scales[self.bent]])
        return length

    def _bend(self, X: Matrix, theta: Vector) -> tuple[Matrix, Matrix, Vector, Matrix]:
        power = 1 + theta[self.powers]
        power[np.abs(power) < 1e-6] = 1e-6  # the logarithm, as a limit
        inside = np.clip((X[:, self.scaled.columns[self.bent]] - self.low) / self.width, 0, 1)
        logs = np.log1p(inside / WARP_OFFSET)
        top = np.expm1(power * _WARP_SPAN)
        return inside, logs, top, np.expm1(power * logs) / top


@dataclass(frozen=True, eq=False)
class Circular:
    """Each column wound round its own circle: r² = Σ 4 sin²(π Δ / period) / ℓ²."""

    columns: Indices  # (q,) of X
    scales: Indices  # (q,) places in theta
    periods: Indices  # (q,)

    def of(self, X: Matrix, origin: Vector, theta: Vector) -> Matrix:
        angle, radius = self._angle(X, origin, theta), np.exp(-theta[self.scales])
        return np.hstack([radius * np.cos(angle), radius * np.sin(angle)])

    def motion(self, X: Matrix, origin: Vector, theta: Vector, Z: Matrix) -> Motion:
        angle = self._angle(X, origin, theta)
        cosines, sines = np.hsplit(Z, 2)
        return Motion(
            np.tile(np.arange(Z.shape[1]), 2),
            np.concatenate([self.scales, self.scales, self.periods, self.periods]),
            np.hstack([-Z, angle * sines, -angle * cosines]),
        )

    def _angle(self, X: Matrix, origin: Vector, theta: Vector) -> Matrix:
        angle: Matrix = (X - origin)[:, self.columns] * (2 * np.pi * np.exp(-theta[self.periods]))
        return angle
