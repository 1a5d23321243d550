"""Which rows belong together, so that validation never tests a row against its own twin."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gpstudio.engine.arrays import Indices, Matrix
from gpstudio.preprocessing.near_copies import connected, near_copies
from gpstudio.preprocessing.sample_codes import sample_codes

_FEWEST_GROUPS = 8  # fewer leave too little to validate on
_FULL_GRID = 2 / 3  # above 1/2, which any column of distinct values reaches beside a binary one


@dataclass(frozen=True, eq=False)
class RowGroups:
    """Rows that stay on one side of every split, and are left out together."""

    labels: Indices  # (n,) each row's group, numbered from 0 in order of appearance
    near_copies: int = 0  # how many rows have a near-copy
    codes: tuple[str, ...] = ()  # the columns whose sample codes joined further rows

    @property
    def count(self) -> int:
        return int(self.labels.max()) + 1

    @property
    def only_copies(self) -> bool:
        """Whether the groups are just those of `distinct_rows`."""
        return not self.near_copies and not self.codes


def find_rows(Z: Matrix, among: Matrix) -> Indices:
    """Where each row first occurs among others, or −1."""
    first, place = distinct_rows(np.vstack([among, Z]))
    found = first[place[len(among) :]]
    return np.where(found < len(among), found, -1)


def distinct_rows(Z: Matrix) -> tuple[Indices, Indices]:
    """The first row with each distinct input, in order, and each row's place among those."""
    Z = np.ascontiguousarray(Z + 0.0)  # −0.0 becomes 0.0, so that equal rows have equal bytes
    fingerprint = np.sort(Z.view(np.uint64) @ (2 * np.arange(Z.shape[1], dtype=np.uint64) + 1))
    if np.diff(fingerprint).all():
        return np.arange(len(Z)), np.arange(len(Z))
    if not Z.shape[1]:
        return np.zeros(1, np.intp), np.zeros(len(Z), np.intp)
    as_bytes = Z.view(np.dtype((np.void, Z.strides[0]))).ravel()
    _, first, place = np.unique(as_bytes, return_index=True, return_inverse=True)
    order = first.argsort()
    return first[order], order.argsort()[place]


def row_groups(
    Z: Matrix, X: Any = None, distinct: tuple[Indices, Indices] | None = None
) -> RowGroups:
    """Group copies, near-copies and the repeats of one sample.

    Parameters
    ----------
    Z : (n, q) array
        The encoded inputs, without blanks.
    X : table of n rows, optional
        The raw columns in which to look for sample codes. They need not be inputs.
    distinct : optional
        `distinct_rows(Z)`, if it is at hand.
    """
    first, labels = distinct or distinct_rows(Z)
    near = 0
    if (joined := near_copies(Z[first] if len(first) < len(Z) else Z)) is not None:
        labels = joined[labels]
        near = int((np.bincount(joined) > 1)[labels].sum())
    used = []
    for name, code in sample_codes(X).items() if X is not None else ():
        merged = _merged(labels, code)
        sizes = np.bincount(merged)
        # Codes that cross each other, or the copies, would chain the whole table together.
        if _FEWEST_GROUPS <= len(sizes) <= labels.max() and 2 * sizes.max() <= len(Z):
            labels = merged
            used.append(name)
    return RowGroups(labels, near, tuple(used))


def _merged(labels: Indices, code: Indices) -> Indices:
    count, known = labels.max() + 1, code >= 0
    return connected(count + code.max() + 1, labels[known], count + code[known])[labels]


def grid_levels(Z: Matrix) -> dict[int, Indices]:
    """The levels of a full or nearly full grid; empty for any other table.

    Returns
    -------
    dict
        For each column of Z with three levels or more, the (n,) level of each row, numbered from
        0 in rising order. A column that follows from the others, such as a square, is left out.
    """
    levels = {}
    for j, values in enumerate(Z.T):
        if span := np.ptp(values):
            # Rounded, as 3 × 0.1 and 0.3 are one level.
            codes, found = pd.factorize(np.round((values - values.min()) / span * 2**30))
            if len(found) > len(Z) / (2 * _FULL_GRID):
                return {}
            levels[j] = found.argsort().argsort()[codes]
    cells = np.zeros(len(Z), np.intp)
    count, possible, factors = 1, 1, []
    for j in sorted(levels, key=lambda j: levels[j].max()):
        size = int(levels[j].max()) + 1
        cells, found = pd.factorize(cells * size + levels[j])
        if len(found) > count:
            count = len(found)
            # The outputs of a category have two levels each, and only some combinations exist.
            possible = possible * size if size > 2 else count
            if count < _FULL_GRID * possible:
                return {}
            factors.append(j)
    return {j: levels[j] for j in sorted(factors) if len(factors) > 1 and levels[j].max() > 1}
