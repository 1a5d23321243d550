"""How a latent value f becomes the probability of a class: the probit and the logistic link."""

from typing import Literal, NamedTuple

import numpy as np
from scipy.special import erfcx, expit, log_expit, log_ndtr, ndtr

from gpstudio.engine.arrays import Array, Gaussian, Vector

Link = Literal["probit", "logistic", "share"]  # the last is for regression on class shares

# The trapezoid rule converges geometrically on these smooth integrands.
_NORMAL_NODES = np.linspace(-7.0, 7.0, 29)
_NORMAL_WEIGHTS = np.exp(-0.5 * _NORMAL_NODES**2) / np.exp(-0.5 * _NORMAL_NODES**2).sum()
_LOGISTIC_NODES = np.linspace(-24.0, 24.0, 65)
_LOGISTIC_WEIGHTS = 1 / np.cosh(_LOGISTIC_NODES / 2) ** 2
_LOGISTIC_WEIGHTS /= _LOGISTIC_WEIGHTS.sum()
_TINY = 1e-300

_PANEL_NODES, _PANEL_WEIGHTS = np.polynomial.legendre.leggauss(7)
_BELL_EDGES = np.array([-7.0, -3.0, 0.0, 3.0, 7.0])
_BEND_EDGES = np.array([-10.0, -3.0, 0.0, 2.0, 5.0])


class Expansion(NamedTuple):
    """A log likelihood about a point, to second order."""

    value: Vector
    slope: Vector
    curvature: Vector  # minus the second derivative


def log_odds(link: Link, latent: Gaussian) -> Array:
    """Of the positive class, with the probability averaged over the latent value."""
    if link == "probit":
        z = latent.mean / np.sqrt(1 + latent.variance)
        log_less = log_ndtr(-np.abs(z))
    else:
        less = _averaged_logistic(-np.abs(latent.mean), np.sqrt(latent.variance))
        log_less = np.log(np.maximum(less, _TINY))
    odds: Array = np.sign(latent.mean) * (np.log1p(-np.exp(log_less)) - log_less)
    return odds


def _averaged_logistic(mean: Array, sd: Array) -> Array:
    """P(f > e) for a logistic e: sum over whichever of the two is the narrower."""
    average, wide = np.empty(mean.shape), sd > 1.2
    m, s = mean[~wide, None], sd[~wide, None]
    average[~wide] = expit(m + s * _NORMAL_NODES) @ _NORMAL_WEIGHTS
    m, s = mean[wide, None], sd[wide, None]
    average[wide] = ndtr((m - _LOGISTIC_NODES) / s) @ _LOGISTIC_WEIGHTS
    return average


def logistic(f: Vector) -> Expansion:
    miss = expit(-f)
    return Expansion(log_expit(f), miss, miss * expit(f))


def averaged_probit(latent: Gaussian) -> Expansion:
    """log ∫ Φ(f) N(f) df, as a function of the mean (Rasmussen & Williams, eq. 3.58)."""
    spread = np.sqrt(1 + latent.variance)
    z = latent.mean / spread
    hazard = np.sqrt(2 / np.pi) / erfcx(-z / np.sqrt(2))  # pdf / cdf is 0 / 0 in the far left tail
    return Expansion(log_ndtr(z), hazard / spread, np.clip(hazard * (z + hazard), 0, 1) / spread**2)


def averaged_probit_power(latent: Gaussian, power: Vector) -> Expansion:
    """The same for Φ(f) to a power below 1, which has no closed form.

    The integrand follows one bell curve right of zero and a narrower one left of it, so the
    quadrature's panels are laid over both, and over the bend between them.
    """
    m, v, power = latent.mean[:, None], latent.variance[:, None], power[:, None]
    shrink = 1 / (1 + power * v)
    right, left = m + np.sqrt(v) * _BELL_EDGES, m * shrink + np.sqrt(v * shrink) * _BELL_EDGES
    edges = np.sort(np.hstack([right, left, np.tile(_BEND_EDGES, (len(m), 1))]))
    half = np.diff(edges)[..., None] / 2
    f = (edges[:, :-1, None] + half * (1 + _PANEL_NODES)).reshape(len(m), -1)
    at = averaged_probit(Gaussian(f, np.zeros(1)))
    log_density = power * at.value - (f - m) ** 2 / (2 * v)
    peak = log_density.max(axis=1)
    mass = np.exp(log_density - peak[:, None]) * (half * _PANEL_WEIGHTS).reshape(f.shape)
    total = mass.sum(axis=1)
    mass /= total[:, None]
    slope = np.vecdot(mass, power * at.slope)
    curvature = np.vecdot(mass, power * at.curvature - (power * at.slope - slope[:, None]) ** 2)
    value = peak + np.log(total / np.sqrt(2 * np.pi * latent.variance))
    return Expansion(value, slope, np.clip(curvature, 0, (power * shrink)[:, 0]))
