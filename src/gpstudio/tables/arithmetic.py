"""Rows whose numbers were worked out from other rows, whatever they are called."""

import math
from collections.abc import Iterator

import numpy as np

from gpstudio.tables.cells import Mask, Matrix, Vector
from gpstudio.tables.numbers import last_digit

TAIL = 20  # rows in which a block of statistics may start
_UNLIKELY = 1e-4  # a coincidence, where nothing else speaks for a summary
_UNLIKELY_IF_NAMED = 0.05
_FEW_LEVELS = 5
_MOST_GROUPS = 100  # enough to tell subtotals from a label


def statistics_at_ends(numbers: Matrix) -> Mask:
    """A total on top and statistics at the bottom, which agree too well for chance."""
    found = np.zeros(len(numbers), dtype=bool)
    for end in range(max(4, len(numbers) - TAIL), len(numbers)):
        data = numbers[:end]
        if _coincidence(numbers[end], data, designed=True) < _UNLIKELY:
            found[end:] = [True, *(are_statistics(row, data) for row in numbers[end + 1 :])]
            break
    below = numbers[1:][~found[1:]]
    found[0] = len(below) > 3 and _coincidence(numbers[0], below, designed=True) < _UNLIKELY
    return found


def subtotals(numbers: Matrix, hinted: Mask) -> Mask:
    """Each run of hinted rows is checked against the rows since the run before."""
    edges = np.flatnonzero(np.diff(hinted, prepend=False, append=False)).tolist()
    runs = [
        (numbers[since:start], range(start, end))
        for since, start, end in zip([0, *edges[1::2]], edges[::2], edges[1::2], strict=False)
    ]
    telling = [(data, rows) for data, rows in runs if len(data) > 1][:_MOST_GROUPS]
    chances = np.array([_coincidence(numbers[r[0]], data, designed=False) for data, r in telling])
    agree = np.isfinite(chances)
    unanimous = len(agree) > 1 and agree.all()
    found = np.zeros(len(numbers), dtype=bool)
    if unanimous or (2 * agree.sum() > len(agree) and chances[agree].prod() < _UNLIKELY_IF_NAMED):
        for data, rows in runs:
            found[rows] = [_sums_up(numbers[row], data) for row in rows]
    return found


def _sums_up(row: Vector, group: Matrix) -> bool:
    if len(group) == 1:
        return bool(((row == group[0]) | np.isnan(row)).all())
    return are_statistics(row, group)


def _coincidence(row: Vector, data: Matrix, *, designed: bool) -> float:
    """The chance that a real row agrees so well with the sums and means; infinite if it does not.

    Where the table may be `designed`, a centre point is no luck, so few levels prove nothing.
    """
    chances = []
    for stated, values in _pairs(row, data):
        if not (rounds_to(values.sum(), stated) or rounds_to(values.mean(), stated)):
            return math.inf
        if len(set(values.tolist())) >= (_FEW_LEVELS if designed else 2):
            chances.append(min(1, 3 * last_digit(np.array([stated])) / values.std()))
    return math.prod(chances) if chances else math.inf


def are_statistics(row: Vector, data: Matrix, *, means: bool = False) -> bool:
    """Whether most of the row's numbers are their columns' means, or any statistic of them."""
    agree = [
        any(
            rounds_to(exact, stated)
            for exact in ([values.mean()] if means else _statistics(values))
        )
        for stated, values in _pairs(row, data)
    ]
    return 2 * sum(agree) > len(agree)


def are_totals(row: Vector, data: Matrix) -> bool:
    """Whether a number in the row is its column's sum. The others may be means or ratios."""
    return any(
        stated > values.max() and (rounds_to(values.sum(), stated) or _is_near_sum(values, stated))
        for stated, values in _pairs(row, data)
    )


def _is_near_sum(values: Vector, stated: float) -> bool:
    """An export rounds each value, and the total of the unrounded ones."""
    rounding = last_digit(values)
    return rounding < 1 and abs(values.sum() - stated) <= rounding * math.sqrt(len(values))


def exceeds(row: Vector, data: Matrix) -> bool:
    """Whether most of the row's numbers are far above all others in their columns."""
    above = [stated > 1.5 * values.max() > 0 for stated, values in _pairs(row, data)]
    return 2 * sum(above) > len(above)


def _pairs(row: Vector, data: Matrix) -> Iterator[tuple[float, Vector]]:
    """Each number in the row, with the values of its column."""
    for stated, column in zip(row.tolist(), data.T, strict=True):
        if math.isfinite(stated) and len(values := column[np.isfinite(column)]) > 1:
            yield stated, values


def _statistics(values: Vector) -> list[float]:
    mean, sd = values.mean(), values.std(ddof=1)
    spreads = [sd, sd**2, values.std(), sd / math.sqrt(len(values))]
    relative = [sd / mean, 100 * sd / mean] if mean else []
    return [len(values), values.sum(), mean, *np.quantile(values, [0, 0.5, 1]), *spreads, *relative]


def rounds_to(exact: float, stated: float) -> bool:
    return math.isclose(exact, stated, rel_tol=1e-9) or any(
        abs(exact - stated) <= 0.51 * 10.0**-digits and abs(exact - stated) < 0.05 * abs(exact)
        for digits in range(7)
        if round(stated, digits) == stated
    )
