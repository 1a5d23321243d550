"""Predictions as text, with as many digits as their uncertainty and differences call for."""

import math

import numpy as np
from numpy.typing import ArrayLike

_DIGITS = 3  # of the resolution
_MOST_DIGITS = 15


def resolution(predictions: ArrayLike, widths: ArrayLike) -> float:
    """The least difference worth showing: the least uncertainty, or the predictions' spread."""
    sizes = np.append(widths, np.ptp(predictions))
    floor = 1e-4 * float(np.min(widths))  # a spread below this is no real difference
    return float(min(sizes[sizes > floor], default=0))


def rounded(value: float, resolution: float, percent: bool = False) -> str:
    """Without an exponent, unless the number would be very long."""
    if percent:
        return rounded(100 * value, 100 * resolution) + "%"
    if not math.isfinite(value):
        return "" if math.isnan(value) else str(value)
    size = max(abs(value), resolution) or 1
    first = math.floor(math.log10(size))
    last = max(math.floor(math.log10(resolution or size)) - _DIGITS + 1, first - _MOST_DIGITS + 1)
    if -7 < first < _MOST_DIGITS:
        return f"{value:z.{max(-last, 0)}f}"
    return f"{value:z.{first - last}e}"
