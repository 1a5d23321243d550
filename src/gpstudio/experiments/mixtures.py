"""Finding columns that add up to the same total in every row, as a recipe's shares do."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gpstudio.engine.arrays import Matrix, Vector

_EVERY_SUBSET = 12  # columns; wider tables are searched by neighbours and by regression
_ROUNDING = 0.011  # of the total, so that 0.33 + 0.33 + 0.33 is still a whole
_AGREEING = 0.9  # of the rows: one mistyped row does not undo a mixture
_FEWEST_ROWS = 3


@dataclass(frozen=True)
class Mixture:
    columns: tuple[int, ...]
    total: float


def find_mixtures(values: Matrix) -> list[Mixture]:
    """`values` is (rows, columns), and a blank counts as none of that component."""
    values = np.unique(np.nan_to_num(values), axis=0)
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
    # Few rows can agree by chance, so they must agree exactly.
    steady &= (misses <= 1e-12 * totals) | (len(values) >= 2 * _FEWEST_ROWS)
    closeness = np.round(misses / np.where(totals > 0, totals, 1.0), 12)
    found: list[Mixture] = []
    covered = np.zeros(len(usable), dtype=bool)
    for k in sorted(np.flatnonzero(steady), key=lambda k: (closeness[k], subsets[k].sum())):
        parts = subsets[k]
        if not covered[parts].any() and _all_take_part(values[:, parts], sums[:, k]):
            found.append(Mixture(tuple(usable[parts].tolist()), _whole(totals[k], misses[k])))
            covered |= parts
    return found


def _all_take_part(parts: Matrix, sums: Vector) -> bool:
    """A column that is nearly always zero would fit into any sum, by the rows where it is."""
    off = np.abs(sums - np.median(sums)) > _ROUNDING * np.median(sums)
    return bool(np.ptp(parts[~off], axis=0).all())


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
        slopes = np.linalg.lstsq(np.delete(centred, j, axis=1), centred[:, j])[0]
        yield np.insert(np.abs(slopes + 1) < 0.2, j, True)


def _whole(total: float, miss: float) -> float:
    """The roundest number within the rows' own rounding: 100 for sums of 99.9 and 100.1."""
    rounded = (float(f"{total:.{digits}g}") for digits in range(1, 16))
    return next(value for value in rounded if abs(value - total) <= miss + 1e-12 * total)
