"""A column as dates."""

import re

import numpy as np
import pandas as pd

from gpstudio.locales import message
from gpstudio.tables.cells import as_text
from gpstudio.tables.dates import Dates, half_converted, is_month_name, numbers_as_dates
from gpstudio.tables.factorized import Converted, FactorizedColumn
from gpstudio.tables.table import DateOrder

YEAR_DOT_MONTH = re.compile(r"((?:19|20)\d\d)\.(0?[1-9]|1[012])", re.ASCII)


def to_dates(
    column: FactorizedColumn,
    readings: dict[DateOrder, Dates],
    order: DateOrder | None,
    *,
    given: bool,
) -> Converted:
    """`readings` are the column's own possibilities; `order` is what the rest of the file shows."""
    values = _year_dot_months(column, given=given)
    if values is None:
        values = _full_dates(column, readings, order, given=given)
    row = int(np.isnat(values).argmin())
    text, read = column.text_at(row), as_text(pd.Timestamp(values[row]))
    note = message("tables.note.date", column=column.name, text=text, value=read)
    is_news = not np.isnat(values[row]) and text != read
    return Converted(values, (note,) if is_news else (), column.marks)


def _full_dates(
    column: FactorizedColumn,
    readings: dict[DateOrder, Dates],
    order: DateOrder | None,
    *,
    given: bool,
) -> Dates:
    if len(readings) > 1 and order not in readings:
        first, second, *_ = readings.values()
        index = column.filled[int(np.argmax((first != second) & ~np.isnat(first)))]
        raise column.error("date-order", column.row_of(index), orders=list(readings))
    if len(readings) == 1 or order is None:
        order = next(iter(readings))
    texts = column.filled_texts
    if not given and (swapped := half_converted(texts, readings[order])) is not None:
        raise column.error("swapped-dates", column.row_of(column.filled[swapped]), orders=[order])
    by_text = np.full(len(column.texts), np.datetime64("NaT", "us"))
    filled = column.filled
    by_text[filled] = readings[order]
    undated = filled[np.isnat(readings[order])]
    numbers = pd.to_numeric([column.texts[index] for index in undated], errors="coerce")
    by_text[undated] = numbers_as_dates(np.asarray(numbers, dtype=float))
    values: Dates = column.spread(by_text, "NaT")
    stored = ~np.isnan(column.stored)
    values[stored] = numbers_as_dates(column.stored[stored])
    has_value = stored | column.spread(np.bincount(filled, minlength=len(by_text)) > 0, False)
    if (strays := has_value & np.isnat(values)).any():
        raise column.error("not-date", int(strays.argmax()))
    return values


def are_year_dot_months(column: FactorizedColumn) -> bool:
    """Whether 2023.1, ..., 2023.12 are months. Decimal years have other fractions as well."""
    months = {found[2] for found in _spellings(column)[0] if found}
    padded = {month for month in months if month.startswith("0")}
    if padded and months & set("23456789"):
        return False
    if is_month_name(column.name):
        return bool(padded or months & {"9", "10", "11", "12"})
    return len(months) > 4 and bool(months & {"11", "12"} or {"1", "10"} <= months)


def _spellings(column: FactorizedColumn) -> tuple[list[re.Match[str] | None], np.ndarray]:
    """Each distinct cell's year and month, and each row's index; none unless all cells fit."""
    if YEAR_DOT_MONTH.fullmatch(column.first_text):
        texts, codes = column.all_as_text
        found = [YEAR_DOT_MONTH.fullmatch(text) for text in texts]
        if all(each or text in column.blanks for text, each in zip(texts, found, strict=True)):
            return found, codes
    return [], column.codes


def _year_dot_months(column: FactorizedColumn, *, given: bool) -> Dates | None:
    spellings, codes = _spellings(column)
    if not spellings:
        return None
    written = {found[2] for found in spellings if found}
    since_1970 = [12 * (int(f[1]) - 1970) + int(f[2]) - 1 if f else np.nan for f in spellings]
    months = np.array([*since_1970, np.nan])[codes]
    # As a number, October loses its zero. Text that has kept one, or pads January, settles it.
    short = np.array([*(bool(f and f[2] == "1") for f in spellings), False])[codes]
    if any(month.startswith("0") for month in written):
        months[short] += 9
    elif short.any() and "10" not in written and not given:
        months = _by_neighbours(column, months, short)
    dates = np.nan_to_num(months).astype(np.int64).astype("datetime64[M]").astype("datetime64[us]")
    return np.where(np.isnan(months), np.datetime64("NaT", "us"), dates)


def _by_neighbours(column: FactorizedColumn, months: np.ndarray, short: np.ndarray) -> np.ndarray:
    """In rows that go month by month, each run of "2023.1" is the month that its neighbours fit."""
    starts = np.flatnonzero(np.diff(months, prepend=np.nan) != 0)
    runs, unsure = months[starts], short[starts]
    sure = np.concatenate([[np.nan], np.where(unsure, np.nan, runs), [np.nan]])
    steps = np.abs(np.diff(sure))
    in_order = 2 * np.count_nonzero(steps == 1) > np.count_nonzero(~np.isnan(steps))
    january, october = (
        (np.abs(sure[:-2] - month) == 1) | (np.abs(sure[2:] - month) == 1)
        for month in (runs, runs + 9)
    )
    if (unknown := unsure & ((january == october) | (not in_order))).any():
        raise column.error("october", int(starts[unknown.argmax()]))
    return np.repeat(runs + 9 * (unsure & october), np.diff(starts, append=len(months)))
