"""Goals and limits on the models' own scales, with their expectations under a normal."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.polynomial.hermite_e import hermegauss
from scipy.special import erfcx, log_ndtr, ndtr

from gpstudio.bayesopt.goals import Goal
from gpstudio.bayesopt.surrogate import Surrogate
from gpstudio.engine.arrays import Array, Vector

Values = Mapping[str, Array]  # each result's, on its model's scale
Normals = Mapping[str, tuple[Array, Array]]  # each result's means and standard deviations

_LOG_ROOT_TWO_PI = 0.5 * np.log(2 * np.pi)
_NODES, _NODE_WEIGHTS = hermegauss(5)


@dataclass(frozen=True)
class Limit:
    surrogate: Surrogate
    low: float
    high: float

    @cached_property
    def edges(self) -> tuple[float, float]:
        floor, ceiling = self.surrogate.natural_range  # a limit at either always holds
        low = -np.inf if self.low <= floor else self.surrogate.scaled(self.low)
        return low, np.inf if self.high >= ceiling else self.surrogate.scaled(self.high)

    def met(self, values: Values) -> Array:
        own = values[self.surrogate.name]
        return (self.edges[0] <= own) & (own <= self.edges[1])

    def log_chance(self, normals: Normals) -> Array:
        mean, std = normals[self.surrogate.name]
        return log_between((self.edges[0] - mean) / std, (self.edges[1] - mean) / std)


@dataclass(frozen=True)
class Objective:
    """One target and its goal."""

    surrogate: Surrogate
    goal: Goal

    @cached_property
    def _scaled(self) -> Goal:
        low, high = map(self.surrogate.scaled, (self.goal.low, self.goal.high))
        return Goal(self.goal.column, self.goal.kind, low, high)

    @cached_property
    def _cap(self) -> float:
        """The merit at the good end of the natural range."""
        sign = self.goal.sign
        return sign * self.surrogate.scaled(self.surrogate.natural_range[sign > 0]) if sign else 0.0

    def merit(self, values: Values) -> Array:
        return np.minimum(self._scaled.merit(values[self.goal.column]), self._cap)

    def user_merit(self, values: Values) -> Array:
        """The same in the target's own units."""
        return self.goal.merit(self.surrogate.unscaled(values[self.goal.column]))

    def log_gain(self, normals: Normals, best: Vector) -> Array:
        """log E[max(merit − best, 0)], for any goal but a range."""
        mean, std = normals[self.goal.column]
        merit = self._scaled.merit(mean)
        if self.goal.sign:
            return np.asarray(np.log(std) + log_improvement((merit - best) / std))
        return np.asarray(np.log(std) + _log_tent(merit / std, -best / std))

    def gain(self, mean: Array, std: Array, threshold: Vector) -> Array:
        """E[max(merit − threshold, 0)], give or take a constant. Far below, it underflows."""
        goal = self._scaled
        if goal.sign:
            return _excess(goal.sign * mean, std, np.minimum(threshold, self._cap))
        reach = np.maximum(-threshold, 0)  # the merit above the threshold is a trapezium
        corners = (goal.low - reach, goal.low, goal.high, goal.high + reach)
        rise, top, fall, foot = (_excess(mean, std, corner) for corner in corners)
        return np.asarray(rise - top - fall + foot)


@dataclass(frozen=True)
class WeightedSum:
    """Several objectives as one. Each counts by its weight, over its measured span."""

    objectives: Sequence[Objective]

    @cached_property
    def _factors(self) -> Vector:
        weights = np.array([each.goal.weight for each in self.objectives], dtype=float)
        spans = [
            np.ptp(each.goal.merit(each.surrogate.y)) or np.ptp(each.surrogate.y) or 1.0
            for each in self.objectives
        ]
        return np.asarray(weights / weights.sum() / spans)

    def merit(self, values: Values) -> Array:
        parts = zip(self.objectives, self._factors, strict=True)
        return np.asarray(sum(factor * each.user_merit(values) for each, factor in parts))

    user_merit = merit

    def log_gain(self, normals: Normals, best: Vector) -> Array:
        """As if the sum were normal, which it is for maxima and minima of plain targets."""
        total, variance, weights = 0.0, 1e-20, _NODE_WEIGHTS / _NODE_WEIGHTS.sum()
        for each, factor in zip(self.objectives, self._factors, strict=True):
            mean, std = normals[each.goal.column]
            values = mean[..., None] + std[..., None] * _NODES
            merits = factor * each.user_merit({each.goal.column: values})
            expected = merits @ weights
            total, variance = (
                total + expected,
                variance + (merits - expected[..., None]) ** 2 @ weights,
            )
        spread = np.sqrt(variance)
        return np.asarray(np.log(spread) + log_improvement((total - best) / spread))


def _excess(mean: Array, std: Array, threshold: Array | float) -> Array:
    """E[max(value − threshold, 0)]"""
    z = np.maximum((mean - threshold) / std, -38.0)
    return np.asarray(std * (z * ndtr(z) + np.exp(-0.5 * z * z - _LOG_ROOT_TWO_PI)))


def log_improvement(z: Array) -> Array:
    """log E[max(z + ε, 0)] for a standard normal ε, without underflow far below zero."""
    far = np.abs(z)
    # 1 − |z|·Mills' ratio cancels to nothing, where 1 / (z² + 3) is a tight lower bound.
    share = 1 - np.sqrt(np.pi / 2) * far * erfcx(far * np.sqrt(0.5))
    squares = far * far
    share = np.where(far < 1e3, share, 1 / (squares + 3))
    logs: Array = np.log(share) - 0.5 * squares - _LOG_ROOT_TWO_PI
    above = z > 0
    logs[above] = np.log(z[above] + np.exp(logs[above]))
    return logs


def _log_tent(z: Array, half_width: Array) -> Array:
    """log E[max(half_width − |z + ε|, 0)] for z ≤ 0: a second difference of the improvement."""
    # Below this width the difference would cancel; it is then the tent's area times the density.
    wide = np.maximum(half_width, 1e-3)
    upper, middle, lower = (log_improvement(z + shift) for shift in (wide, 0.0, -wide))
    rest = np.maximum(1 - 2 * np.exp(middle - upper) + np.exp(lower - upper), 1e-300)
    return np.asarray(upper + np.log(rest) + 2 * np.log(np.maximum(half_width / wide, 1e-100)))


def log_between(low: Array, high: Array) -> Array:
    """log P(low ≤ ε ≤ high), from whichever tail keeps its digits."""
    flip = low > -high
    near, far = log_ndtr(np.where(flip, -low, high)), log_ndtr(np.where(flip, -high, low))
    near = np.maximum(near, -1e300)
    return np.asarray(near + np.log(np.maximum(-np.expm1(far - near), 1e-300)))
