"""Maps from inputs to the space in which a stationary family measures distance.

Each map works relative to an origin within the training rows, which keeps the digits of inputs
that lie far from zero.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from gpstudio.engine.arrays import Indices, Matrix, Vector
from gpstudio.engine.parameters import Parameter


@dataclass(frozen=True)
class Jacobian:
    """How the coordinates Z move with theta: one entry per coordinate and hyperparameter."""

    coordinates: Indices  # (m,) columns of Z
    parameters: Indices  # (m,) places in theta
    dZ_dtheta: Matrix  # (n, m)
    scaled: int  # so many come first that are of length scales, for which it is −Z


class InputTransform(Protocol):
    def of(self, X: Matrix, origin: Vector, theta: Vector) -> Matrix: ...

    def jacobian(self, X: Matrix, origin: Vector, theta: Vector, Z: Matrix) -> Jacobian: ...


@dataclass(frozen=True, eq=False)
class Scaled:
    """Each column over its length scale. Columns may share one, as a text column's do."""

    columns: Indices  # (q,) of X
    length_scale: Parameter
    groups: Indices  # (q,) each column's entry of the length scale

    @cached_property
    def scales(self) -> Indices:
        """(q,) places in theta."""
        places: Indices = self.length_scale.places[self.groups]
        return places

    def of(self, X: Matrix, origin: Vector, theta: Vector) -> Matrix:
        Z: Matrix = (X - origin).take(self.columns, axis=1)
        Z *= np.exp(-theta[self.scales])
        return Z

    def jacobian(self, X: Matrix, origin: Vector, theta: Vector, Z: Matrix) -> Jacobian:
        return Jacobian(np.arange(Z.shape[1]), self.scales, -Z, Z.shape[1])


@dataclass(frozen=True, eq=False)
class BoxCox:
    """A power of each of some columns, within its training range.

    The range keeps its ends and the outside stays as it is, so any shift or unit gives the same
    model and extrapolation stays tame. A power of 1 changes nothing.
    """

    columns: Indices  # (w,) of X
    low: Vector  # (w,)
    width: Vector  # (w,)
    offset: float  # from the power's origin to a column's minimum, as a share of its range

    def moves(self, X: Matrix, power: Vector) -> tuple[Matrix, Matrix]:
        """What it adds to each of its columns, and the derivative of that by the power."""
        power = np.where(np.abs(power) < 1e-6, 1e-6, power)  # the logarithm, as a limit
        inside = np.clip((X[:, self.columns] - self.low) / self.width, 0, 1)
        logs, span = np.log1p(inside / self.offset), np.log1p(1 / self.offset)
        top = np.expm1(power * span)
        bent = np.expm1(power * logs) / top
        by_power = (logs * (1 + bent * top) - span * (1 + top) * bent) / top
        return (bent - inside) * self.width, by_power * self.width


@dataclass(frozen=True, eq=False)
class Warped:
    """Learned Box-Cox powers, and then length scales on all the columns."""

    scaled: Scaled
    warp: BoxCox
    power: Parameter

    def of(self, X: Matrix, origin: Vector, theta: Vector) -> Matrix:
        moves, _ = self.warp.moves(X, self.power.values(theta))
        Z = self.scaled.of(X, origin, theta)
        Z[:, self.warp.columns] += moves * self._per_length(theta)
        return Z

    def jacobian(self, X: Matrix, origin: Vector, theta: Vector, Z: Matrix) -> Jacobian:
        _, by_power = self.warp.moves(X, self.power.values(theta))
        return Jacobian(
            np.concatenate([np.arange(Z.shape[1]), self.warp.columns]),
            np.concatenate([self.scaled.scales, self.power.places]),
            np.hstack([-Z, by_power * self._per_length(theta)]),
            Z.shape[1],
        )

    def _per_length(self, theta: Vector) -> Vector:
        inverse: Vector = np.exp(-theta[self.scaled.scales[self.warp.columns]])
        return inverse


@dataclass(frozen=True, eq=False)
class Projected:
    """Scaled columns, and beside them a few learned combinations of the same columns."""

    scaled: Scaled
    loadings: Parameter  # (rank · q,), signed
    units: Vector  # (q,) in which the loadings measure each column

    def of(self, X: Matrix, origin: Vector, theta: Vector) -> Matrix:
        centred = (X - origin).take(self.scaled.columns, axis=1) / self.units
        directions = self.loadings.values(theta).reshape(-1, centred.shape[1])
        return np.hstack([self.scaled.of(X, origin, theta), centred @ directions.T])

    def jacobian(self, X: Matrix, origin: Vector, theta: Vector, Z: Matrix) -> Jacobian:
        centred = (X - origin).take(self.scaled.columns, axis=1) / self.units
        q, width = centred.shape[1], Z.shape[1]
        return Jacobian(
            np.append(np.arange(q), np.arange(q, width).repeat(q)),
            np.append(self.scaled.scales, self.loadings.places),
            np.hstack([-Z[:, :q], np.tile(centred, width - q)]),
            q,
        )


@dataclass(frozen=True, eq=False)
class Circular:
    """Each column wound round its own circle: r² = Σ 4 sin²(π Δ / period) / ℓ²."""

    columns: Indices  # (q,) of X
    length_scale: Parameter  # one entry, or one per column
    period: Parameter  # the same

    @cached_property
    def scales(self) -> Indices:
        return np.resize(self.length_scale.places, len(self.columns))

    @cached_property
    def periods(self) -> Indices:
        return np.resize(self.period.places, len(self.columns))

    def of(self, X: Matrix, origin: Vector, theta: Vector) -> Matrix:
        angle, radius = self._angle(X, origin, theta), np.exp(-theta[self.scales])
        return np.hstack([radius * np.cos(angle), radius * np.sin(angle)])

    def jacobian(self, X: Matrix, origin: Vector, theta: Vector, Z: Matrix) -> Jacobian:
        angle = self._angle(X, origin, theta)
        cosines, sines = np.hsplit(Z, 2)
        return Jacobian(
            np.tile(np.arange(Z.shape[1]), 2),
            np.concatenate([self.scales, self.scales, self.periods, self.periods]),
            np.hstack([-Z, angle * sines, -angle * cosines]),
            Z.shape[1],
        )

    def _angle(self, X: Matrix, origin: Vector, theta: Vector) -> Matrix:
        angle: Matrix = (X - origin)[:, self.columns] * (2 * np.pi * np.exp(-theta[self.periods]))
        return angle
