"""Deciding what each column holds, from its distinct cells."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpstudio.tables.dates import (
    clock_hours,
    date_parts,
    date_readings,
    is_date_name,
    numbers_as_dates,
)
from gpstudio.tables.factorized import FactorizedColumn
from gpstudio.tables.labels import BOOLEANS, look_like_codes
from gpstudio.tables.numbers import ParsedNumber, is_qualified, parse_number
from gpstudio.tables.table import Kind
from gpstudio.tables.to_dates import are_year_dot_months

_SAMPLE = 500
_FEW_LEVELS = 8


@dataclass(frozen=True)
class _Counts:
    """How many cells, and how many distinct ones, are of one sort."""

    cells: int
    distinct: int


def infer_kind(column: FactorizedColumn, *, is_input: bool) -> Kind:
    if are_year_dot_months(column):
        return "date"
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
            return "number"
        if _are_numbered_dates(column.name, pd.to_numeric(texts, errors="coerce").astype(float)):
            return "date"
    counts = column.counts[sample] * step
    if _are_dates(texts, counts, stored):
        return "date"
    return "number" if _are_numbers(texts, counts, stored, is_input) else "category"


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


def _are_numbers(
    texts: list[str], counts: NDArray[np.int_], stored: NDArray[np.float64], is_input: bool
) -> bool:
    """Whether this is a column of numbers, even if some of its cells cannot be read as one."""
    written = [parse_number(text) for text in texts]
    if not len(stored) and _are_numbered_labels(written):
        return False
    read = np.array([number is not None for number in written])
    values = np.union1d(stored, [n.value(".") for n in written if n and not n.censored])
    limits = np.array([bool(number and number.censored) for number in written])
    if limits.any() and not len(values) and not _vary(limits, counts):
        return False  # bands such as <18, 18-65, >65
    if read.all():
        # As numbers, the levels 2 and >2 of an input would become one.
        repeat = 3 * (len(values) + limits.sum()) <= len(stored) + counts.sum()
        shared = any(n and n.censored and n.value(".") in values for n in written)
        return not (is_input and len(values) <= _FEW_LEVELS and repeat and shared)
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
    if all(
        number and number.indirect and not number.unit and number.value(".") % 1 == 0
        for number in written
    ):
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
