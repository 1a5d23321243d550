"""Deciding what each column holds, from its distinct cells."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpstudio.locales import Message, message
from gpstudio.tables.cells import Cells, as_floats, as_text, is_missing_mark, unpadded
from gpstudio.tables.dates import (
    clock_hours,
    date_parts,
    date_readings,
    is_date_name,
    numbers_as_dates,
)
from gpstudio.tables.grid import RawColumn
from gpstudio.tables.labels import BOOLEANS, look_like_codes
from gpstudio.tables.numbers import ParsedNumber, is_qualified, parse_number

Content = Literal["number", "clock", "date", "category"]

_SAMPLE = 2_000
_FEW_LEVELS = 8


class FactorizedColumn:
    """One column, split into the numbers that the file stores and its distinct texts."""

    def __init__(
        self, column: RawColumn, source_rows: NDArray[np.int64], blanks: Sequence[str]
    ) -> None:
        self.name, self.raw, self._source_rows = column.name, column, source_rows
        # Each row has a number that the file stores, or an index into the texts, or neither.
        numbers, self.codes, self.texts = _split(column.cells)
        if infinities := [float(text) for text in blanks if text in ("inf", "-inf")]:
            numbers = np.where(np.isin(numbers, infinities), np.nan, numbers)
        self.stored: NDArray[np.float64] = numbers  # (n,) NaN for text and blanks
        # The texts that may stand for a blank: those that the user names, and the usual marks.
        self.declared = set(blanks)
        short = [text for text in self.texts if len(text) <= 9 and not text[-1].isdigit()]
        self.blanks = self.declared | {
            text for text in short if is_missing_mark(text, among_values=True)
        }

    def is_label(self, text: str) -> bool:
        """Whether the text is no blank in a column of labels, as "None" is not."""
        return text not in self.blanks or not (
            text in self.declared or is_missing_mark(text, among_values=False)
        )

    @cached_property
    def counts(self) -> NDArray[np.intp]:
        return np.bincount(self.codes + 1, minlength=len(self.texts) + 1)[1:]

    @cached_property
    def filled(self) -> list[int]:
        """The texts, by index, that are not marks for missing."""
        return [index for index, text in enumerate(self.texts) if text not in self.blanks]

    @cached_property
    def parsed(self) -> dict[int, ParsedNumber | None]:
        return {index: parse_number(self.texts[index]) for index in self.filled}

    def spread(self, by_text: Cells, otherwise: object) -> Cells:
        """One value for each distinct text -> one for each row."""
        return np.asarray(np.append(by_text, np.array([otherwise], by_text.dtype))[self.codes])

    def row_of(self, index: int) -> int:
        return int(np.argmax(self.codes == index))

    def problem(self, key: str, row: int, **values: object) -> Message:
        """A message about one cell, with its address and content."""
        number = int(self._source_rows[row])
        if self.raw.letters is None:
            cell = message("tables.row", row=number)
        else:
            cell = message("tables.cell", letters=self.raw.letters, row=number)
        content = as_text(self.raw.cells[row])[:60]
        return message(
            f"tables.problem.{key}", column=self.name, cell=cell, value=content, **values
        )


_NUMBER_TYPES = frozenset({float, int, np.float64, np.float32, np.int64, np.int32})


def _split(cells: Cells) -> tuple[NDArray[np.float64], NDArray[np.intp], list[str]]:
    if (numbers := as_floats(cells)) is not None:
        return numbers, np.broadcast_to(np.intp(-1), len(cells)), []
    numbers = np.full(len(cells), np.nan)
    only_text = pd.api.types.infer_dtype(cells) in ("string", "categorical")
    if not only_text:
        stored = np.array([type(cell) in _NUMBER_TYPES for cell in cells.tolist()], dtype=bool)
        numbers = np.where(stored, cells, np.nan).astype(float)
        cells = np.where(stored, np.nan, cells)
    codes, distinct = pd.factorize(cells)
    found = distinct.tolist()
    texts = list(map(unpadded if only_text else as_text, found))
    if only_text and texts == found and all(texts):
        return numbers, codes, texts
    merged, distinct = pd.factorize(np.array([text or None for text in (*texts, "")], dtype=object))
    return numbers, merged[codes], distinct.tolist()


@dataclass(frozen=True)
class _Counts:
    """How many cells, and how many distinct ones, are of one sort."""

    cells: int
    distinct: int


def infer_content(column: FactorizedColumn) -> Content:
    if not column.texts and not is_date_name(column.name):
        return "number"
    stored = column.stored[~np.isnan(column.stored)]
    # Each distinct text is parsed in Python, so a long column is judged by a sample of them.
    step = max(1, len(column.texts) // _SAMPLE)
    sample = [i for i in range(0, len(column.texts), step) if column.texts[i] not in column.blanks]
    texts = [column.texts[index] for index in sample]
    if not texts:
        if any(map(column.is_label, column.texts)) and not len(stored):
            return "category"
        return "date" if _are_numbered_dates(column.name, stored) else "number"
    if not len(stored):
        if look_like_codes(texts) or {text.lower() for text in texts} <= BOOLEANS.keys():
            return "category"
        if clock_hours(texts, column.name, certain=False):
            return "clock"
        if _are_numbered_dates(column.name, pd.to_numeric(texts, errors="coerce").astype(float)):
            return "date"
    counts = column.counts[sample] * step
    if _are_dates(texts, counts, stored):
        return "date"
    return "number" if _are_numbers(texts, counts, stored) else "category"


def _are_numbered_dates(name: str, numbers: NDArray[np.float64]) -> bool:
    """20240131, or a spreadsheet's day count, under a name that says "date"."""
    if not (len(numbers) and is_date_name(name)):
        return False
    return not np.isnat(numbers_as_dates(numbers)).any()


def _are_dates(texts: list[str], counts: NDArray[np.int_], stored: NDArray[np.float64]) -> bool:
    shaped = np.array([date_parts(text) is not None for text in texts])
    if not shaped.any():
        return False
    valid = ~np.isnat(next(iter(date_readings(texts, "").values())))
    # Seasons such as 2011-12, 2012-13 and part numbers have the shape of dates, but few are valid.
    if valid.sum() < 0.8 * shaped.sum() - 1 or (valid.sum() < shaped.sum() and len(texts[0]) <= 7):
        return False
    serials = np.count_nonzero(~np.isnat(numbers_as_dates(stored)))
    return bool(2 * (counts[valid].sum() + serials) > counts.sum() + len(stored))


def _are_numbers(texts: list[str], counts: NDArray[np.int_], stored: NDArray[np.float64]) -> bool:
    """Whether this is a column of numbers, even if some of its cells cannot be read as one."""
    written = [parse_number(text) for text in texts]
    if not len(stored) and _are_numbered_labels(written):
        return False
    read = np.array([number is not None for number in written])
    if read.all():
        return True
    values = np.union1d(stored, [number.value(".") for number in written if number])
    numbers = _Counts(len(stored) + int(counts[read].sum()), len(values))
    others = _Counts(int(counts[~read].sum()), int((~read).sum()))
    qualified = np.array([is_qualified(text) for text in texts]) & ~read
    if 2 * qualified.sum() > others.distinct and (numbers.cells or _vary(qualified, counts)):
        return numbers.distinct > 1 or 2 * numbers.cells >= others.cells or _vary(qualified, counts)
    if (values == np.floor(values)).all() and _are_levels_or_codes(numbers, others, counts[~read]):
        return False
    return numbers.cells >= others.cells or numbers.distinct >= max(4, 2 * others.distinct)


def _are_numbered_labels(written: Sequence[ParsedNumber | None]) -> bool:
    """(1), (2), (3), or classes such as 1A, 1C and 2A."""
    if all(number and number.accounting and number.value(".") % 1 == 0 for number in written):
        return True
    units = {number.unit for number in written if number}
    lettered = bool(units) and all(len(unit) == 1 and "A" <= unit <= "Z" for unit in units)
    return lettered and (len(units) > 1 or None in written)


def _vary(chosen: NDArray[np.bool_], counts: NDArray[np.int_]) -> bool:
    """Readings such as 35±2 differ from row to row, where bands such as <100 repeat."""
    return bool(chosen.sum() > _FEW_LEVELS or 2 * chosen.sum() > counts[chosen].sum() >= 3)


def _are_levels_or_codes(numbers: _Counts, others: _Counts, other_counts: NDArray[np.int_]) -> bool:
    """Whole numbers among words that are no accident: 2, 4, "more"; or 1045, 304, "316L", ..."""
    total = numbers.cells + others.cells
    if numbers.distinct <= _FEW_LEVELS:
        return bool(other_counts.max() >= 3 and others.cells >= 0.1 * total)
    return others.distinct > _FEW_LEVELS and others.cells >= 0.1 * total
