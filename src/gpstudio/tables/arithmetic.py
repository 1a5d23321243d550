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


def worked_out(numbers: Matrix, hinted: Mask) -> Mask:
    """Subtotals among the `hinted` rows, a total on top, and statistics at the bottom."""
    found = _subtotals(numbers, hinted)
    rows = np.flatnonzero(~found)
    for end in range(max(4, len(rows) - TAIL), len(rows)):
        data = numbers[rows[:end]]
        if _coincidence(numbers[rows[end]], data, designed=True) < _UNLIKELY:
            found[rows[end]] = True
            found[rows[end + 1 :]] = [are_statistics(numbers[r], data) for r in rows[end + 1 :]]
            break
    below = numbers[1:][~found[1:]]
    found[0] = len(below) > 3 and _coincidence(numbers[0], below, designed=True) < _UNLIKELY
    return found


def _subtotals(numbers: Matrix, hinted: Mask) -> Mask:
    """Each hinted row is checked against the rows since the last one."""
    rows = np.flatnonzero(hinted)
    starts = np.append(0, rows + 1)[:-1]
    chances = np.array(
        [
            _coincidence(numbers[row], numbers[start:row], designed=False)
            for start, row in zip(starts, rows, strict=True)
        ]
    )
    agree = np.isfinite(chances)
    found = np.zeros(len(numbers), dtype=bool)
    if 2 * agree.sum() > len(rows) and chances[agree].prod() < _UNLIKELY_IF_NAMED:
        found[rows[agree]] = True
    return found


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


def could_be_totals(row: Vector, data: Matrix) -> bool:
    return any(
        stated > values.max() or rounds_to(values.sum(), stated)
        for stated, values in _pairs(row, data)
    )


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
