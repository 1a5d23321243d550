"""Scoring rows whose true value is known only to lie beyond a limit.

`sides` is −1 where the truth lies below `y`, +1 where it lies above, and 0 where `y` is exact.
"""

from dataclasses import replace

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtri

from gpstudio.gp.predictive import Distribution, evenly_spread
from gpstudio.study.metrics import magnitude
from gpstudio.study.result import Floats, RegressionPredictions, Sides

_CRPS_LEVELS = (np.arange(50) + 0.5) / 50
_TINY = 1e-12  # a probability; less is lost to rounding in 1 − cdf


def as_reported(values: Floats, y: Floats, sides: Sides) -> Floats:
    """Values as the instrument would report them: at the limit, where they lie beyond it."""
    return np.where(sides * np.sign(values - y) > 0, y, values)


def nearest_to_constant(y: Floats, sides: Sides) -> Floats:
    """The true values that would suit a constant prediction best, for the denominator of R².

    The spread of the limits themselves is no variation that a model explains.
    """
    unit = magnitude(y)

    def bias(constant: float) -> float:
        return float((as_reported(np.full(len(y), constant * unit), y, sides) - y).sum() / unit)

    best = unit * brentq(bias, y.min() / unit, y.max() / unit)
    return np.where(sides * np.sign(best - y) > 0, best, y)


def with_censoring(
    found: RegressionPredictions, distribution: Distribution, sides: Sides, levels: Floats
) -> RegressionPredictions:
    """Rescore the censored rows of predictions that took every value as exact."""
    assert found.standardised is not None
    y, exact = found.truth, sides == 0
    # The truth's quantile in its own predictive distribution lies between these two.
    at_limit = distribution.cdf(y).clip(_TINY, 1 - _TINY)
    low, high = np.where(sides > 0, at_limit, 0.0), np.where(sides > 0, 1.0, at_limit)
    # If the model is right, it is uniform there (Czado, Gneiting & Held, 2009). To count every
    # interval that reaches past the limit as a hit would flatter the coverage.
    inside = np.minimum(high[:, None], 0.5 + levels / 2) - np.maximum(
        low[:, None], 0.5 - levels / 2
    )
    covered = inside.clip(0) / (high - low)[:, None]
    misses = np.column_stack(
        [y - as_reported(distribution.quantile(level), y, sides) for level in _CRPS_LEVELS]
    )
    crps = 2 * np.mean(misses * (_CRPS_LEVELS - (misses < 0)), axis=1)
    drawn = ndtri(low + evenly_spread(len(y)) * (high - low))  # Dunn & Smyth (1996)
    return replace(
        found,
        residual=y - as_reported(found.mean, y, sides),
        crps=np.where(exact, found.crps, crps),
        log_density=np.where(exact, found.log_density, np.log(high - low)),
        covered=np.where(exact[:, None], found.covered, covered),
        standardised=np.where(exact, found.standardised, drawn),
        censored=sides,
    )
