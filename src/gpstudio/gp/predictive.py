"""Predictive distributions in the target's own units."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_ndtr, ndtr, ndtri

from gpstudio.engine.arrays import Array, Mask, Matrix, Vector
from gpstudio.errors import GPStudioError
from gpstudio.gp.checks import require_share
from gpstudio.gp.target import TargetTransform

_CRPS_LEVELS = (np.arange(400) + 0.5) / 400
_BLOCK_ROWS = 2048


class Distribution(ABC):
    """One distribution for each of n rows, in the target's units.

    Attributes
    ----------
    mean, std : ndarray of shape (n,)
    """

    @abstractmethod
    def __len__(self) -> int: ...

    @property
    @abstractmethod
    def mean(self) -> Vector: ...

    @property
    @abstractmethod
    def std(self) -> Vector: ...

    @abstractmethod
    def cdf(self, y: Array) -> Vector:
        """The probability of `y` or less, for one value or one per row."""

    def quantile(self, probability: float) -> Vector:
        """The value that each row stays at or below, with this probability."""
        require_share("probability", probability)
        return self._quantile(probability)

    def interval(self, level: float = 0.95) -> tuple[Vector, Vector]:
        """The lower and upper bounds of the central interval with this probability."""
        require_share("level", level)
        return self._quantile((1 - level) / 2), self._quantile((1 + level) / 2)

    def log_density(self, y: ArrayLike) -> Vector:
        """The log density, or log probability, of `y`; −inf for a value that cannot occur."""
        return self._log_density(self._one_per_row(y))

    def crps(self, y: ArrayLike) -> Vector:
        """The continuous ranked probability score, as twice the mean pinball loss."""
        return self._crps(self._one_per_row(y))

    @abstractmethod
    def draws(self, normal: Matrix, rng: np.random.RandomState) -> Matrix:
        """(n, count) values, from as many standard normal scores of the latent values."""

    def correlation_share(self) -> Vector | float:
        """The share of each standard deviation that comes from the latent value."""
        return 1.0

    @abstractmethod
    def _quantile(self, probability: float) -> Vector: ...

    @abstractmethod
    def _log_density(self, y: Vector) -> Vector: ...

    @abstractmethod
    def _crps(self, y: Vector) -> Vector: ...

    def _one_per_row(self, y: ArrayLike) -> Vector:
        """One value may also meet every row, or one row many values."""
        values, rows = np.atleast_1d(np.squeeze(np.asarray(y, dtype=float))), len(self)
        if values.ndim > 1 or not (rows == 1 or len(values) in (1, rows)):
            raise GPStudioError("model.wrong-length", name="y", shape=str(np.shape(y)), rows=rows)
        return np.broadcast_to(values, max(rows, len(values)))


def evenly_spread(count: int) -> Vector:
    """Stands in for uniform random numbers: the golden ratio's multiples, modulo 1."""
    return (0.5 + np.arange(count) * 0.6180339887498949) % 1


@cache
def equally_likely(count: int) -> Vector:
    """Standard normal values that each stand for the same probability, with variance 1."""
    nodes: Vector = ndtri((np.arange(count) + 0.5) / count)
    return nodes / float(nodes.std())


@dataclass(frozen=True)
class ResidualShape:
    """A standardised residual, as a rising piecewise-linear function of a standard normal."""

    normal: Vector
    residual: Vector
    node_count: int = 64  # for the moments

    @classmethod
    def gaussian(cls) -> Self:
        ends = np.array([-64.0, 64.0])
        return cls(ends, ends)

    def as_gaussian(self) -> Self:
        """With the same standard deviation."""
        return replace(self, residual=self.std * self.normal)

    def at(self, normal: ArrayLike) -> Array:
        return np.asarray(np.interp(np.asarray(normal), self.normal, self.residual))

    def normal_score(self, residual: Array) -> Array:
        return np.asarray(np.interp(residual, self.residual, self.normal))

    @cached_property
    def nodes(self) -> Vector:
        """Equally likely residuals, centred. Their limited reach keeps a log target's mean tame."""
        nodes = self.at(equally_likely(self.node_count))
        return nodes - float(nodes.mean())

    @cached_property
    def std(self) -> float:
        return float(self.nodes.std())

    def log_density(self, residual: Vector) -> Vector:
        piece = np.clip(np.searchsorted(self.residual, residual) - 1, 0, len(self.normal) - 2)
        slope = (np.diff(self.residual) / np.diff(self.normal))[piece]
        normal = self.normal[piece] + (residual - self.residual[piece]) / slope
        density: Vector = -0.5 * (normal**2 + np.log(2 * np.pi)) - np.log(slope)
        return density


GAUSSIAN = ResidualShape.gaussian()


@dataclass(frozen=True)
class Predictive(Distribution):
    """target.backward(location + scale · residual)."""

    location: Vector
    scale: Vector
    shape: ResidualShape = GAUSSIAN
    target: TargetTransform = field(default_factory=TargetTransform)

    def __len__(self) -> int:
        return len(self.location)

    @property
    def mean(self) -> Vector:
        return self.target.backward(self.location) if self.target.linear else self._moments[0]

    @property
    def std(self) -> Vector:
        if not self.target.linear:
            return self._moments[1]
        std: Vector = self.scale * (self.shape.std * self.target.spread)
        return std

    @cached_property
    def _moments(self) -> tuple[Vector, Vector]:
        mean, std = np.empty((2, len(self)))
        for block in self._blocks():
            values = self._values(block, self.shape.nodes)
            size = np.abs(values).max(axis=1) + 1e-300  # squares might overflow or underflow
            mean[block], std[block] = values.mean(axis=1), size * (values.T / size).std(axis=0)
        return mean.clip(self.target.low, self.target.high), std

    def average(self, function: Callable[[slice, Matrix], Matrix]) -> Vector:
        """Each row's expectation of a function, which gets a block of rows and their values."""
        nodes = self.shape.nodes
        means = [function(rows, self._values(rows, nodes)).mean(axis=1) for rows in self._blocks()]
        return np.concatenate(means)

    def cdf(self, y: Array) -> Vector:
        y = np.asarray(y, dtype=float)
        with np.errstate(all="ignore"):
            chance = ndtr(self.shape.normal_score(self._residual(y)))
        chance = np.where(
            self.target.admits(y) & (y < self.target.high), chance, y >= self.target.high
        )
        return np.where(
            self.scale * self.target.spread == 0, y >= self.target.backward(self.location), chance
        )

    def draws(self, normal: Matrix, rng: np.random.RandomState) -> Matrix:
        return self._values(slice(None), self.shape.at(normal))

    def _quantile(self, probability: float) -> Vector:
        return self.target.backward(self.location + self.scale * self.shape.at(ndtri(probability)))

    def _log_density(self, y: Vector) -> Vector:
        with np.errstate(all="ignore"):
            residual, target = self._residual(y), self.target
            density = self.shape.log_density(residual) - np.log(self.scale) + target.log_slope(y)
            end = np.subtract(y == target.low, y == target.high, dtype=int)  # each holds a mass
            density = np.where(end, log_ndtr(end * self.shape.normal_score(residual)), density)
            return np.where(target.admits(y), density, -np.inf)

    def _crps(self, y: Vector) -> Vector:
        location, scale, _ = np.broadcast_arrays(self.location, self.scale, y)
        each, levels = replace(self, location=location, scale=scale), _CRPS_LEVELS
        residuals, scores = self.shape.at(ndtri(levels)), np.empty(len(y))
        for block in each._blocks():
            miss = y[block, None] - each._values(block, residuals)
            scores[block] = 2 * np.mean(miss * (levels - (miss < 0)), axis=1)
        return scores

    def _residual(self, y: Array) -> Array:
        residual: Array = (self.target.forward(y) - self.location) / self.scale
        return residual

    def _blocks(self) -> list[slice]:
        return [slice(i, i + _BLOCK_ROWS) for i in range(0, len(self), _BLOCK_ROWS)]

    def _values(self, block: slice, residuals: Array) -> Array:
        return self.target.backward(
            self.location[block, None] + self.scale[block, None] * residuals
        )


@dataclass(frozen=True)
class Either(Distribution):
    """The first distribution in some rows, and the second in the rest."""

    rows: Mask
    first: Distribution
    second: Distribution

    def __len__(self) -> int:
        return len(self.rows)

    def _each(self, value: Callable[[Distribution], Array]) -> Array:
        return np.where(self.rows, value(self.first).T, value(self.second).T).T

    @property
    def mean(self) -> Vector:
        return self._each(lambda each: each.mean)

    @property
    def std(self) -> Vector:
        return self._each(lambda each: each.std)

    def cdf(self, y: Array) -> Vector:
        return self._each(lambda each: each.cdf(y))

    def draws(self, normal: Matrix, rng: np.random.RandomState) -> Matrix:
        return self._each(lambda each: each.draws(normal, rng))

    def _quantile(self, probability: float) -> Vector:
        return self._each(lambda each: each.quantile(probability))

    def _log_density(self, y: Vector) -> Vector:
        return self._each(lambda each: each.log_density(y))

    def _crps(self, y: Vector) -> Vector:
        return self._each(lambda each: each.crps(y))
