"""Laplace's approximation (Rasmussen & Williams, algorithms 3.1 and 5.1).

Every row must have an outcome.
"""

from dataclasses import dataclass
from typing import Protocol, cast

import numpy as np

from gpstudio.engine.arrays import Array, Gaussian, Vector
from gpstudio.engine.dense import KernelMatrix
from gpstudio.engine.posterior import Sites
from gpstudio.engine.quadrature import Expansion
from gpstudio.engine.sites import Approximation, Conditioned, Outcomes, Sweep

_SHORTEST_STEP = 1e-6
_ROUNDING = 1e-9  # of the log posterior


class SmoothLikelihood(Protocol):
    def log_density(self, y: Array, f: Array) -> Expansion: ...

    def third_derivative(self, y: Array, f: Array) -> Array: ...


def _smooth(outcomes: Outcomes) -> SmoothLikelihood:
    return cast(SmoothLikelihood, outcomes.likelihood)


@dataclass(frozen=True)
class Laplace:
    """Newton's method for the mode. Each step is a regression on the likelihood's expansion."""

    tolerance: float = 1e-9  # the length of the last step, in posterior standard deviations
    max_steps: int = 100

    def __call__(
        self, kernel: KernelMatrix, outcomes: Outcomes, start: Sites | None
    ) -> Approximation:
        buffer = kernel.rows.device.square_buffer(len(kernel.rows))
        zero = np.zeros(len(buffer))
        point, length = _Point(outcomes, zero, zero), np.inf
        for step in range(self.max_steps):
            borrowed = start if step == 0 else None
            sites = borrowed or point.sites()
            conditioned = Conditioned(kernel, outcomes, sites, buffer)
            target = _Point(outcomes, conditioned.mean, conditioned.weights)
            move = target.f - point.f
            squared = move @ (target.weights - point.weights + conditioned.pseudo.precision * move)
            before, length = length, np.inf if borrowed else abs(squared) ** 0.5
            point = point.towards(target)
            # Newton's steps shrink fast, until rounding stops them.
            if converged := length < self.tolerance or before / 2 < length < 1e-5:
                break
        value = point.value - 0.5 * conditioned.log_shrinkage
        third = _smooth(outcomes).third_derivative(outcomes.y, point.f[outcomes.at])
        per_row = outcomes.total(outcomes.weight * third)
        return Approximation(value, point.sites(), conditioned, converged, per_row)


def sweep(outcomes: Outcomes, sites: Sites, left_out: Gaussian) -> Sweep:
    """Expand each likelihood about the mode that its input's sites give."""
    marginal = Sites(*map(outcomes.total, sites)).times(left_out)
    point = _Point(outcomes, marginal.mean, 0 * marginal.mean)
    moved = Sites(*map(outcomes.total, point.sites())).times(left_out)
    distance = float(np.sqrt(np.mean((moved.mean - marginal.mean) ** 2 / marginal.variance)))
    f = marginal.mean[outcomes.at]
    return Sweep(point.sites(), distance, point.value - f @ (sites.shift - sites.precision * f / 2))


class _Point:
    """Latent values f = K @ weights, and the log posterior there, up to a constant."""

    def __init__(self, outcomes: Outcomes, f: Vector, weights: Vector) -> None:
        self.outcomes, self.f, self.weights = outcomes, f, weights
        self.likelihood = _smooth(outcomes).log_density(outcomes.y, f[outcomes.at])
        self.value = float(outcomes.weight @ self.likelihood.value - 0.5 * weights @ f)

    def sites(self) -> Sites:
        outcomes, (_, slope, curvature) = self.outcomes, self.likelihood
        precision = outcomes.weight * curvature
        return Sites(precision, precision * self.f[outcomes.at] + outcomes.weight * slope)

    def towards(self, target: "_Point") -> "_Point":
        """Go as far as the log posterior rises, since a whole step can overshoot."""
        point, share = target, 1.0
        while not point.value > self.value - _ROUNDING * (1 + abs(self.value)):
            share /= 2
            if share < _SHORTEST_STEP:
                return self
            f = self.f + share * (target.f - self.f)
            point = _Point(self.outcomes, f, self.weights + share * (target.weights - self.weights))
        return point
