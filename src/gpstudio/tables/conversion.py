"""Turning a surveyed column into numbers, dates or labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpstudio.locales import Message, message
from gpstudio.tables.cells import Cells, as_text
from gpstudio.tables.dates import Dates, clock_hours, half_converted, numbers_as_dates
from gpstudio.tables.labels import BOOLEANS, case_variants, match_known, one_spelling, uses_signs
from gpstudio.tables.names import name_key, some
from gpstudio.tables.numbers import ParsedNumber
from gpstudio.tables.table import DateOrder, DecimalMark
from gpstudio.tables.type_inference import FactorizedColumn
from gpstudio.tables.writing import unguard


@dataclass(frozen=True)
class Converted:
    values: Cells
    notes: tuple[Message, ...] = ()
    marks: tuple[str, ...] = ()  # read as blanks


class UnreadableError(Exception):
    """The column cannot be read safely; the message says why and what settles it."""

    def __init__(self, problem: Message) -> None:
        self.problem = problem


@dataclass(frozen=True)
class Decimals:
    """What is known of the file's decimal mark."""

    mark: DecimalMark | None  # given, or shown by numbers that can be read only one way
    given: bool
    point_is_usual: bool  # whether 1.200 may be taken for 1.2 on no evidence
    comma_groups: bool  # whether 1,200 may be taken for 1200 on no evidence


def to_numbers(column: FactorizedColumn, decimals: Decimals) -> Converted:
    infinite = np.isinf(column.stored)
    if infinite.any():
        raise UnreadableError(column.problem("stray", int(infinite.argmax()), count=infinite.sum()))
    if not column.texts:
        return Converted(column.stored)
    written = {
        index: number or _truth(column.texts[index]) for index, number in column.parsed.items()
    }
    numbers = {index: number for index, number in written.items() if number}
    if strays := [index for index in written if index not in numbers]:
        count = column.counts[strays].sum()
        raise UnreadableError(column.problem("stray", column.row_of(strays[0]), count=count))
    notes = _unit_notes(column, numbers)
    mark = _decimal_mark(column, numbers, decimals)
    values = np.full(len(column.texts), np.nan)
    values[list(numbers)] = [number.value(mark) for number in numbers.values()]
    return Converted(
        np.where(column.codes >= 0, column.spread(values, np.nan), column.stored),
        (*notes, *_spelling_notes(column, numbers, mark)),
        _marks(column),
    )


def _truth(text: str) -> ParsedNumber | None:
    truth = BOOLEANS.get(text.lower())
    return None if truth is None else ParsedNumber(float(truth), float(truth))


def _marks(column: FactorizedColumn) -> tuple[str, ...]:
    return tuple(filter(column.blanks.__contains__, column.texts))


def _unit_notes(column: FactorizedColumn, numbers: dict[int, ParsedNumber]) -> list[Message]:
    """One unit on every cell is dropped. "12 mm" among bare numbers may be in another unit."""
    with_unit = [index for index, number in numbers.items() if number.unit]
    if not with_unit:
        return []
    unit = numbers[with_unit[0]].unit
    bare = np.nan_to_num(column.stored).any() or any(
        not number.unit and number.value(".") for number in numbers.values()
    )
    odd = next((index for index in with_unit if numbers[index].unit != unit), None)
    harmless = unit in "$€£¥元" or (
        unit not in "%‰" and f"({name_key(unit)})" in name_key(column.name)
    )
    if odd is not None or (bare and not harmless):
        raise UnreadableError(
            column.problem("units", column.row_of(with_unit[0] if odd is None else odd))
        )
    key = "percent" if unit in "%‰" else "unit"
    return [message(f"tables.note.{key}", column=column.name, unit=unit)]


def _decimal_mark(
    column: FactorizedColumn, numbers: dict[int, ParsedNumber], decimals: Decimals
) -> DecimalMark:
    if decimals.given and decimals.mark:
        return decimals.mark
    for index, number in numbers.items():
        if number.mark and number.mark != decimals.mark:
            raise UnreadableError(column.problem("mixed-decimals", column.row_of(index)))
    if decimals.mark:
        return decimals.mark
    # Whatever writes 1.2 as 1.200 would not write 560 without decimals.
    bare = any(column.texts[index].isdigit() and n.value(".") for index, n in numbers.items())
    point_is_usual = decimals.comma_groups or (decimals.point_is_usual and not bare)
    for index, number in numbers.items():
        usual = decimals.comma_groups if "," in column.texts[index] else point_is_usual
        if number.ambiguous and not usual:
            readings = {"point": number.with_point, "comma": number.with_comma}
            raise UnreadableError(column.problem("decimal", column.row_of(index), **readings))
    return "."


def _spelling_notes(
    column: FactorizedColumn, numbers: dict[int, ParsedNumber], mark: DecimalMark
) -> list[Message]:
    """Show by one example how a spelling that could be taken otherwise was read."""
    grouping = "," if mark == "." else "."
    for index, number in numbers.items():
        text = column.texts[index]
        if number.accounting or grouping in text or not (text.isascii() or number.unit):
            value = number.value(mark)
            return [message("tables.note.spelling", column=column.name, text=text, value=value)]
    return []


def shown_marks(column: FactorizedColumn) -> set[DecimalMark]:
    return {number.mark for number in column.parsed.values() if number and number.mark}


def to_hours(column: FactorizedColumn) -> Converted | None:
    if not column.filled or not np.isnan(column.stored).all():
        return None
    hours = clock_hours([column.texts[i] for i in column.filled], column.name, certain=True)
    if hours is None:
        return None
    values = np.full(len(column.texts), np.nan)
    values[column.filled] = hours
    text = column.texts[column.filled[0]]
    note = message("tables.note.hours", column=column.name, text=text, value=hours[0])
    return Converted(column.spread(values, np.nan), (note,), _marks(column))


def to_dates(
    column: FactorizedColumn,
    options: dict[DateOrder, Dates],
    order: DateOrder | None,
    *,
    given: bool,
) -> Converted:
    """`options` are the column's possible readings; `order` is what the rest of the file shows."""
    if len(options) > 1 and order not in options:
        first, second, *_ = options.values()
        index = column.filled[int(np.argmax((first != second) & ~np.isnat(first)))]
        raise UnreadableError(column.problem("date-order", column.row_of(index)))
    if len(options) == 1 or order is None:
        order = next(iter(options))
    texts = [column.texts[index] for index in column.filled]
    if not given and (swapped := half_converted(texts, options[order])) is not None:
        raise UnreadableError(
            column.problem("swapped-dates", column.row_of(column.filled[swapped]))
        )
    by_text = np.full(len(column.texts), np.datetime64("NaT", "us"))
    meant = np.array(column.filled, dtype=int)
    by_text[meant] = options[order]
    undated = meant[np.isnat(options[order])]
    numbers = pd.to_numeric([column.texts[index] for index in undated], errors="coerce")
    by_text[undated] = numbers_as_dates(np.asarray(numbers, dtype=float))
    values = column.spread(by_text, "NaT")
    stored = ~np.isnan(column.stored)
    values[stored] = numbers_as_dates(column.stored[stored])
    filled = stored | column.spread(np.isin(np.arange(len(by_text)), meant), False)
    if (strays := filled & np.isnat(values)).any():
        raise UnreadableError(column.problem("not-date", int(strays.argmax())))
    row = int(filled.argmax())
    text, read = as_text(column.raw.cells[row]), as_text(pd.Timestamp(values[row]))
    note = message("tables.note.date", column=column.name, text=text, value=read)
    return Converted(values, (note,) if filled[row] and text != read else (), _marks(column))


def to_labels(
    column: FactorizedColumn, known: Sequence[object] | None, *, keep_marks: bool
) -> Converted:
    texts, codes = _all_as_text(column)
    literal = {str(label) for label in known or ()}
    if uses_signs([*texts, *literal]):
        literal |= {"-", "−", "–", "－", "--"}
    marks = [
        text
        for text in filter(column.blanks.__contains__, texts)
        if text in column.declared or not (keep_marks or text in literal or column.is_label(text))
    ]
    blank = set(marks)
    spelt = one_spelling(texts, np.bincount(codes + 1, minlength=len(texts) + 1)[1:])
    notes = _label_notes(column.name, texts, spelt)
    spelt = list(map(unguard, spelt))
    final: Sequence[object] = spelt
    if known is not None:
        final = match_known(spelt, known)
    elif all(text in blank or text.lower() in BOOLEANS for text in texts):
        final = [text.capitalize() for text in texts]
        if texts and not marks and (codes >= 0).all():
            return Converted(np.array([text == "True" for text in final])[codes])
    if marks:
        final = [np.nan if t in blank else label for t, label in zip(texts, final, strict=True)]
    return Converted(_take(final, codes), notes, tuple(marks))


def _label_notes(name: str, texts: list[str], spelt: list[str]) -> tuple[Message, ...]:
    notes = []
    pairs = zip(texts, spelt, strict=True)
    if unified := [old for old, new in pairs if new != old and new != old[:-2]]:
        notes.append(message("tables.note.same-label", column=name, labels=some(unified)))
    if variants := case_variants(spelt):
        notes.append(message("tables.note.case-variants", column=name, labels=some(variants)))
    return tuple(notes)


def as_written(column: FactorizedColumn) -> Cells:
    """The column with nothing interpreted: what the file stores as numbers or dates, or text."""
    cells = column.raw.cells
    if not column.texts:
        return column.stored
    if pd.api.types.infer_dtype(cells) in ("date", "datetime"):
        return np.asarray(pd.to_datetime(cells, errors="coerce").to_numpy("datetime64[us]"))
    texts, codes = _all_as_text(column)
    return _take([*map(unguard, texts)], codes)


def _take(labels: Sequence[object], codes: NDArray[np.intp]) -> Cells:
    """Text gets pandas' own type for it; a model's labels of other types stay what they are."""
    is_text = pd.api.types.infer_dtype(labels) == "string"
    return pd.array([*labels, np.nan], dtype="str" if is_text else object).take(codes)


def _all_as_text(column: FactorizedColumn) -> tuple[list[str], NDArray[np.intp]]:
    if np.isnan(column.stored).all():
        return column.texts, column.codes
    codes, numbers = pd.factorize(column.stored)
    codes = np.where(codes >= 0, codes + len(column.texts), column.codes)
    return [*column.texts, *map(as_text, numbers.tolist())], codes
