"""Laplace's approximation with the logistic link (Rasmussen & Williams, algorithms 3.1 and 5.1)."""

from dataclasses import dataclass

import numpy as np

from gpstudio.engine import linalg, links
from gpstudio.engine.arrays import Gaussian, Vector
from gpstudio.engine.dense import KernelMatrix
from gpstudio.engine.sites import Approximation, Conditioned, Labels, Sites, Sweep

_SHORTEST_STEP = 1e-6
_ROUNDING = 1e-9  # of the log posterior


@dataclass(frozen=True)
class Laplace:
    """Newton's method for the mode. Each step is a regression on the likelihood's expansion."""

    tolerance: float = 1e-9  # the length of the last step, in posterior standard deviations
    max_steps: int = 100

    def __call__(self, kernel: KernelMatrix, labels: Labels, start: Sites | None) -> Approximation:
        buffer = linalg.square_buffer(len(kernel.rows))
        zero = np.zeros(len(buffer))
        point, length = _Point(labels, zero, zero), np.inf
        for step in range(self.max_steps):
            borrowed = start if step == 0 else None
            sites = borrowed or point.sites()
            conditioned = Conditioned(kernel, labels, sites, buffer)
            target = _Point(labels, conditioned.mean, conditioned.weights)
            move = target.f - point.f
            squared = move @ (target.weights - point.weights + conditioned.precision * move)
            before, length = length, np.inf if borrowed else abs(squared) ** 0.5
            point = point.towards(target)
            # Newton's steps shrink fast, until rounding stops them.
            if converged := length < self.tolerance or before / 2 < length < 1e-5:
                break
        value = point.value - 0.5 * conditioned.log_shrinkage
        bend = labels.total(sites.precision) * np.tanh(point.f / 2)  # minus ∂precision / ∂f
        return Approximation(
            value, point.sites(), conditioned, converged, lambda variance: 0.5 * variance * bend
        )


def sweep(labels: Labels, sites: Sites, left_out: Gaussian) -> Sweep:
    """Expand each likelihood about the mode that its input's sites give."""
    marginal = Sites(*map(labels.total, sites)).times(left_out)
    point = _Point(labels, marginal.mean, 0 * marginal.mean)
    moved = Sites(*map(labels.total, point.sites())).times(left_out)
    distance = float(np.sqrt(np.mean((moved.mean - marginal.mean) ** 2 / marginal.variance)))
    f = marginal.mean[labels.at]
    return Sweep(point.sites(), distance, point.value - f @ (sites.shift - sites.precision * f / 2))


class _Point:
    """Latent values f = K @ weights, and the log posterior there, up to a constant."""

    def __init__(self, labels: Labels, f: Vector, weights: Vector) -> None:
        self.labels, self.f, self.weights = labels, f, weights
        self.likelihood = links.logistic(labels.sign * f[labels.at])
        self.value = float(labels.weight @ self.likelihood.value - 0.5 * weights @ f)

    def sites(self) -> Sites:
        labels, (_, slope, curvature) = self.labels, self.likelihood
        precision = labels.weight * curvature
        return Sites(precision, precision * self.f[labels.at] + labels.weight * labels.sign * slope)

    def towards(self, target: "_Point") -> "_Point":
        """Go as far as the log posterior rises, since a whole step can overshoot."""
        point, share = target, 1.0
        while not point.value > self.value - _ROUNDING * (1 + abs(self.value)):
            share /= 2
            if share < _SHORTEST_STEP:
                return self
            f = self.f + share * (target.f - self.f)
            point = _Point(self.labels, f, self.weights + share * (target.weights - self.weights))
        return point
