"""Finding columns that add up to the same total in every row, as a recipe's shares do."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gpstudio.tables.cells import Mask, Matrix, Vector

_EVERY_SUBSET = 12  # columns; wider tables are searched by neighbours and by regression
_ROUNDING = 0.011  # of the total, so that 0.33 + 0.33 + 0.33 is still a whole
_AGREEING = 0.9  # of the rows: one mistyped row does not undo a mixture
_FEWEST_ROWS, _MOST_ROWS = 3, 200


@dataclass(frozen=True)
class Mixture:
    columns: tuple[int, ...]
    total: float


def find_mixtures(values: Matrix) -> list[Mixture]:
    """`values` is (rows, columns), and a blank counts as none of that component."""
    values = np.unique(np.nan_to_num(values[:: 1 + len(values) // _MOST_ROWS]), axis=0)
    spans = np.ptp(values, axis=0)
    usable = np.flatnonzero((spans > 0) & (values.min(axis=0) >= 0))
    if len(values) < _FEWEST_ROWS or len(usable) < 2:
        return []
    values, spans = values[:, usable], spans[usable]
    subsets = _subsets(values)
    sums = values @ subsets.T
    totals = np.median(sums, axis=0)
    misses = np.quantile(np.abs(sums - totals), _AGREEING, axis=0, method="higher")
    # The sum must be far steadier than its parts, or small columns would join any large one.
    steady = misses <= np.minimum(_ROUNDING * totals, 0.03 * (subsets * spans).max(axis=1))
    # Among many columns, few rows can agree by chance, so they must agree exactly.
    steady &= (misses <= 1e-7 * totals) | (len(values) >= min(len(usable), 2 * _FEWEST_ROWS))
    steady &= totals > 0
    subsets, sums, totals, misses = subsets[steady], sums[:, steady], totals[steady], misses[steady]
    # Take the smallest sets, unless one with a column in common adds up much better: a minor
    # additive then belongs to the mixture, and a small bystander does not.
    errors = np.abs(sums - totals).clip(1e-12 * totals, _ROUNDING * totals).mean(axis=0)
    least = np.where(subsets, errors[:, None], np.inf).min(axis=0, initial=np.inf)
    found: list[Mixture] = []
    covered = np.zeros(len(usable), dtype=bool)
    for k in np.argsort(subsets.sum(axis=1), kind="stable"):
        parts = subsets[k]
        best = errors[k] <= 2 * least[parts].min() or errors[k] <= 2e-12 * totals[k]
        if best and not covered[parts].any() and _all_take_part(values[:, parts], sums[:, k]):
            found.append(Mixture(tuple(usable[parts].tolist()), _whole(totals[k], misses[k])))
            covered |= parts
    return found


def adds_up(sums: Vector, total: float) -> Mask:
    return np.asarray(np.abs(sums - total) <= _ROUNDING * total)


def _all_take_part(parts: Matrix, sums: Vector) -> bool:
    """A column that is nearly always zero would fit into any sum, by the rows where it is."""
    return bool(np.ptp(parts[adds_up(sums, np.median(sums))], axis=0).all())


def _subsets(values: Matrix) -> Matrix:
    """(subsets, columns): the sets of two or more columns that are worth adding up."""
    d = values.shape[1]
    if d <= _EVERY_SUBSET:
        subsets = (np.arange(2**d)[:, None] >> np.arange(d)) & 1 > 0
    else:
        first, last = np.triu_indices(d, 1)
        neighbours = (first[:, None] <= np.arange(d)) & (np.arange(d) <= last[:, None])
        subsets = np.vstack([neighbours, *_offsetting(values)])
    return np.asarray(subsets[subsets.sum(axis=1) > 1])


def _offsetting(values: Matrix) -> Iterator[Vector]:
    """Each column, with those that fall by as much as it rises."""
    centred = values - values.mean(axis=0)
    for j in range(values.shape[1]):
        others = np.delete(centred, j, axis=1)
        slopes = np.linalg.lstsq(others, centred[:, j])[0]
        # The slope on a column that is lost in the rounding could be anything.
        visible = others.std(axis=0) > 3 * np.std(others @ slopes - centred[:, j])
        yield np.insert(visible & (np.abs(slopes + 1) < 0.2), j, True)


def _whole(total: float, miss: float) -> float:
    """The roundest number within the rows' own rounding: 100 for sums of 99.9 and 100.1."""
    rounded = (float(f"{total:.{digits}g}") for digits in range(1, 16))
    return next(value for value in rounded if abs(value - total) <= miss + 1e-12 * total)
