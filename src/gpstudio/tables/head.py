"""The first rows of a sheet, and the part that one of them may play in a header."""

from collections.abc import Collection, Sequence
from itertools import accumulate, compress

import numpy as np
from numpy.typing import NDArray

from gpstudio.tables.cells import CellType, as_text, cell_type
from gpstudio.tables.grid import Row
from gpstudio.tables.names import name_key, tidy_name
from gpstudio.tables.units import is_unit_heading


class Head:
    """The first rows, seen as masks of shape (rows, columns)."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self.rows = rows
        types = np.array([[cell_type(cell).value for cell in row] for row in rows])
        self.filled = types != CellType.EMPTY.value
        self.value = types == CellType.VALUE.value
        self.text = types == CellType.TEXT.value
        self.counts = self.filled.sum(axis=1)
        self.used = np.flatnonzero(self.counts).tolist()
        # Titles, notes and a legend touch few cells; the table is what most full rows share.
        full = 2 * self.counts > self.counts.max()
        self.core = 2 * self.filled[full].sum(axis=0) >= max(full.sum(), 1)
        self.wide = [r for r in self.used if 2 * self.filled[r, self.core].sum() > self.core.sum()]

    def numeric_below(self, row: int) -> NDArray[np.bool_]:
        values, texts = self.value[row + 1 :].sum(axis=0), self.text[row + 1 :].sum(axis=0)
        return np.asarray(self.core & (values > 0) & (values >= texts))

    def words_over_numbers(self, row: int) -> bool:
        """Whether the row has words where the rows below it have values.

        A few names may be numbers: above all 0, which a formula makes of an empty cell.
        """
        numeric = self.numeric_below(row)
        words = len(set(compress(self.rows[row], self.text[row] & numeric)))
        values = [as_text(cell) for cell in compress(self.rows[row], self.value[row] & numeric)]
        if values and set(values) == {"0"}:
            return words >= max(2, len(values))
        return words >= max(1, 3 * len(values))

    def texts(self, row: int) -> list[str]:
        return [tidy_name(cell) for cell in self.rows[row]]

    def holds(self, row: int, keys: Collection[str]) -> int:
        """How many of the wanted names the row has."""
        return len(set(map(name_key, self.texts(row))).intersection(keys)) if keys else 0


def is_group_row(head: Head, row: int, below: int) -> bool:
    # A lone first cell is a title, unless it names a column that has no name below.
    over_gap = (head.text[row] & ~head.filled[below] & head.core).any()
    has_values = head.value[row].any() and not head.words_over_numbers(row)
    titled = as_text(head.rows[row][0]).startswith("#") or has_values
    return bool(over_gap or head.text[row, head.core.argmax() + 1 :].any()) and not titled


def is_units_row(head: Head, row: int) -> bool:
    numeric = head.numeric_below(row)
    texts = head.texts(row)
    # Dimensionless columns are given the unit 1, and replicates the numbers 1, 2, 3.
    replicates = replicate_columns(texts)
    numbered = np.flatnonzero(numeric & head.value[row]).tolist()
    if any(texts[column] not in ("0", "1") and column not in replicates for column in numbered):
        return False
    if words := [texts[column] for column in np.flatnonzero(numeric & head.text[row])]:
        return 2 * sum(map(is_unit_heading, words)) >= len(words)
    if replicates and set(numbered) <= set(replicates):
        # With no unit to go by, they must stand under one name, and the row must have a gap.
        above = spread_right(head.texts(row - 1))
        one_name = all(above[c] == above[c - 1] != "" for c in replicates if texts[c] != "1")
        return one_name and not (head.value[row] | head.text[row])[head.core].all()
    return bool(numeric.any() and head.counts[row]) and set(texts) <= {"", "-", "—", "/"}


def replicate_columns(texts: list[str]) -> list[int]:
    """The columns in runs of 1, 2, 3, ..."""
    found: list[int] = []
    for column, text in enumerate(texts):
        if text == "2" and texts[column - 1 : column] == ["1"]:
            found += [column - 1, column]
        elif found and found[-1] == column - 1 and text == str(int(texts[column - 1]) + 1):
            found.append(column)
    return found


def is_names_row(head: Head, row: int, *, above: int) -> bool:
    """A second row of names. A first row of data that reads ND, ND, ND is not one."""
    if not head.words_over_numbers(row):
        return False
    texts = head.texts(row)
    numeric = head.numeric_below(row)
    words = [texts[column] for column in np.flatnonzero(numeric & head.text[row])]
    under_groups = not head.filled[above, head.core & head.filled[row]].all()
    return len(set(words)) > 1 and (under_groups or head.filled[row, numeric].all())


def spread_right(groups: list[str]) -> list[str]:
    """A group's name stands over its first column only."""
    return list(accumulate(groups, lambda left, name: name or left, initial=""))[1:]
