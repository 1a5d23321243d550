"""Input cells so far outside an otherwise compact column that they must be slips."""

import math

import numpy as np

from gpstudio.preprocessing.cells import Floats, Ints

_FEWEST_VALUES = 12  # fewer do not show what a column's tail is like
_STRETCH = 10  # a slip makes the column's range at least this many times as long


def mistyped_rows(values: Floats, targets: Floats | None) -> Ints:
    """The rows of one column's mistyped cells. `targets` is (n, t), and either may hold NaN.

    A far value is believed if it is zero (a control), if it repeats (a level that was meant), or
    if the target is far out in that row too (a discovery).
    """
    seen = values[~np.isnan(values)]
    n = len(seen)
    if n < _FEWEST_VALUES:
        return np.empty(0, np.intp)
    most = min(1 + n // 40, 3 + n // 1000)
    ordered = np.sort(seen)
    far = np.r_[_far_above(ordered, most), -_far_above(-ordered[::-1], most)]
    distinct, counts = np.unique(far, return_counts=True)
    rows = np.flatnonzero(np.isin(values, distinct[(counts == 1) & (distinct != 0)]))
    if targets is None or not len(rows):
        return rows
    others = np.delete(targets, rows, axis=0)
    low, high = np.fmin.reduce(others), np.fmax.reduce(others)
    beyond = np.maximum(targets[rows] - high, low - targets[rows]) > high - low
    return np.asarray(rows[~beyond.any(axis=1)])


def may_hold_slips(count: int, furthest: float) -> bool:
    """A quick screen, from how many standard deviations the furthest value lies from the mean."""
    return furthest > min(0.6 * math.sqrt(count), 5.0)


def _far_above(ordered: Floats, most: int) -> Floats:
    """Up to `most` of the largest values, if they stretch the range far beyond the rest."""
    n, base = len(ordered), float(ordered[most])  # the base is clear of slips at the other end
    middle = float(ordered[n // 2]) - base
    for count in range(most, 0, -1) if middle else ():  # a sparse column has no usual size
        reach = float(ordered[-count - 1]) - base
        # The longer a column's own tail, and the less of it is seen, the more it takes. For an
        # even spread the reach is twice the middle, and for a design over decades 100 times.
        needed = _STRETCH * max(1.0, reach / middle / 2) ** (2 / 3) * max(1.0, 30 / n)
        if float(ordered[-count]) - base >= needed * reach:
            return ordered[-count:]
    return ordered[:0]
