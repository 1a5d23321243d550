"""Averages of a likelihood over a normal latent value, where they have no closed form."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gpstudio.engine.arrays import Array, Gaussian, Matrix, Vector

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(7)
_NEWTON_STEPS = 50
_LONGEST_STEP = 2.0
_PEAK_EDGES = np.array([-5.5, -2.0, 0.0, 2.0, 5.5])


class Expansion(NamedTuple):
    """A log likelihood about a point, to second order."""

    value: Array
    slope: Array
    curvature: Array  # minus the second derivative


LogDensity = Callable[[Matrix], Expansion]  # of latent values with one row per outcome


def tilted(log_density: LogDensity, cavity: Gaussian, edges: Matrix) -> Expansion:
    """log ∫ p(y | f) N(f) df as a function of the cavity's mean, on panels between `edges`."""
    edges = np.sort(edges)
    half = np.diff(edges)[..., None] / 2
    f = (edges[:, :-1, None] + half * (1 + _NODES)).reshape(len(edges), -1)
    gaps, variance = f - cavity.mean[:, None], cavity.variance
    at = log_density(f)
    logs = at.value - gaps**2 / (2 * variance[:, None])
    peak = logs.max(axis=1)
    mass = np.exp(logs - peak[:, None]) * (half * _WEIGHTS).reshape(f.shape)
    total = mass.sum(axis=1)
    mass /= total[:, None]
    slope, bend = np.vecdot(mass, at.slope), np.vecdot(mass, at.curvature)
    curvature = bend - np.vecdot(mass, (at.slope - slope[:, None]) ** 2)
    # That difference cancels where the likelihood is the sharper; the moments of f then do not.
    sharp, shift = bend * variance > 1, np.vecdot(mass, gaps)
    spread = np.vecdot(mass, (gaps - shift[:, None]) ** 2)
    slope = np.where(sharp, shift / variance, slope)
    curvature = np.where(sharp, (1 - spread / variance) / variance, curvature)
    value = peak + np.log(total / np.sqrt(2 * np.pi * variance))
    return Expansion(value, slope, np.clip(curvature, 0, (1 - 1e-12) / variance))


def around_peak(log_density: LogDensity, cavity: Gaussian, guess: Vector) -> Matrix:
    """Panels for a log-concave likelihood that is greatest near `guess`."""
    mean, variance = cavity.mean[:, None], cavity.variance[:, None]
    sharpness = log_density(guess[:, None]).curvature
    f = (mean / variance + sharpness * guess[:, None]) / (1 / variance + sharpness)
    for _ in range(_NEWTON_STEPS):
        _, slope, curvature = log_density(f)
        precision = 1 / variance + curvature
        step = (slope + (mean - f) / variance) / precision
        f = f + step.clip(-_LONGEST_STEP, _LONGEST_STEP)
        if np.max(step**2 * precision) < 1e-3:
            break
    # On one side the likelihood may level off, and the cavity alone then ends the tail.
    far = np.minimum(7 * np.sqrt(variance), 16 / np.sqrt(precision))
    edges: Matrix = f + np.hstack([_PEAK_EDGES / np.sqrt(precision), -far, far])
    return edges
