"""The shape of the predictive distribution, from standardised leave-one-out residuals."""

import numpy as np
from scipy.special import ndtr, stdtrit

from gpstudio.engine.arrays import Vector
from gpstudio.gp.predictive import ResidualShape

_KNOTS = np.array([-2.576, -1.96, -1.282, -0.674, 0.0, 0.674, 1.282, 1.96, 2.576])
_MODEL_SCALE_ROWS = 5  # the model's own scale counts as this many rows
_LEAST_FREEDOM = 4.0  # with fewer, the distribution's variance would be all in its tails
_NORMAL_TAIL_ROWS = 1.0  # the normal quantile counts as this many rows beyond each knot
_FAR = 64.0
_CHANCE_MISFIT = 12.0  # normal residuals exceed this χ² over the bins about one time in ten


def calibrate(residuals: Vector, fitted_parameters: float) -> ResidualShape:
    """Their quantiles, drawn towards Student's t where few residuals speak against it.

    That is the distribution of a normal residual over a scale that was estimated from these.
    """
    n, residuals = len(residuals), residuals - residuals.mean()
    scale = np.sqrt((residuals @ residuals + _MODEL_SCALE_ROWS) / (n - 1 + _MODEL_SCALE_ROWS))
    student = scale * stdtrit(max(n - fitted_parameters, _LEAST_FREEDOM), ndtr(_KNOTS))
    observed = np.quantile(residuals, ndtr(_KNOTS), method="weibull")
    beyond = n * ndtr(-np.abs(_KNOTS))
    trust = _departure(residuals / scale) * beyond / (beyond + _NORMAL_TAIL_ROWS)
    values = trust * observed + (1 - trust) * student

    # A density needs a rising map, and the far tails are never lighter than the normal's.
    slopes = np.maximum(np.diff(values) / np.diff(_KNOTS), 0.02 * scale)
    slopes[[0, -1]] = np.maximum(slopes[[0, -1]], 0.5 * scale)
    normal = np.concatenate([[-_FAR], _KNOTS, [_FAR]])
    far = np.maximum(slopes[[0, -1]], scale)
    rising = np.append(0.0, np.cumsum(np.diff(normal) * np.concatenate([far[:1], slopes, far[1:]])))
    middle = len(_KNOTS) // 2
    return ResidualShape(normal, rising - rising[middle + 1] + values[middle])


def _departure(residuals: Vector) -> float:
    """The share of their misfit to a standard normal that chance does not explain."""
    counts = np.bincount(np.searchsorted(_KNOTS, residuals), minlength=len(_KNOTS) + 1)
    expected = len(residuals) * np.diff(ndtr(_KNOTS), prepend=0.0, append=1.0)
    misfit = float(np.sum((counts - expected) ** 2 / (expected + 0.25)))
    return 1 - _CHANCE_MISFIT / max(misfit, _CHANCE_MISFIT)
