"""Turning a surveyed column into numbers, dates or labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpstudio.locales import Message, message
from gpstudio.tables import dates, labels
from gpstudio.tables.cells import Cells, as_text
from gpstudio.tables.columns import Survey
from gpstudio.tables.names import name_key, some
from gpstudio.tables.numbers import Written
from gpstudio.tables.table import DateOrder, DecimalMark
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


def to_numbers(survey: Survey, decimals: Decimals) -> Converted:
    infinite = np.isinf(survey.stored)
    if infinite.any():
        raise UnreadableError(survey.problem("stray", int(infinite.argmax()), count=infinite.sum()))
    if not survey.texts:
        return Converted(survey.stored)
    written = {
        index: number or _truth(survey.texts[index]) for index, number in survey.written.items()
    }
    numbers = {index: number for index, number in written.items() if number}
    if strays := [index for index in written if index not in numbers]:
        count = survey.counts[strays].sum()
        raise UnreadableError(survey.problem("stray", survey.row_of(strays[0]), count=count))
    notes = _unit_notes(survey, numbers)
    mark = _decimal_mark(survey, numbers, decimals)
    values = np.full(len(survey.texts), np.nan)
    values[list(numbers)] = [number.value(mark) for number in numbers.values()]
    return Converted(
        np.where(survey.codes >= 0, survey.spread(values, np.nan), survey.stored),
        (*notes, *_spelling_notes(survey, numbers, mark)),
        _marks(survey),
    )


def _truth(text: str) -> Written | None:
    truth = labels.BOOLEANS.get(text.lower())
    return None if truth is None else Written(float(truth), float(truth))


def _marks(survey: Survey) -> tuple[str, ...]:
    return tuple(filter(survey.blanks.__contains__, survey.texts))


def _unit_notes(survey: Survey, numbers: dict[int, Written]) -> list[Message]:
    """One unit on every cell is dropped. "12 mm" among bare numbers may be in another unit."""
    with_unit = [index for index, number in numbers.items() if number.unit]
    if not with_unit:
        return []
    unit = numbers[with_unit[0]].unit
    bare = np.nan_to_num(survey.stored).any() or any(
        not number.unit and number.value(".") for number in numbers.values()
    )
    odd = next((index for index in with_unit if numbers[index].unit != unit), None)
    harmless = unit in "$€£¥元" or (
        unit not in "%‰" and f"({name_key(unit)})" in name_key(survey.name)
    )
    if odd is not None or (bare and not harmless):
        raise UnreadableError(
            survey.problem("units", survey.row_of(with_unit[0] if odd is None else odd))
        )
    key = "percent" if unit in "%‰" else "unit"
    return [message(f"tables.note.{key}", column=survey.name, unit=unit)]


def _decimal_mark(survey: Survey, numbers: dict[int, Written], decimals: Decimals) -> DecimalMark:
    if decimals.given and decimals.mark:
        return decimals.mark
    for index, number in numbers.items():
        if number.mark and number.mark != decimals.mark:
            raise UnreadableError(survey.problem("mixed-decimals", survey.row_of(index)))
    if decimals.mark:
        return decimals.mark
    # Whatever writes 1.2 as 1.200 would not write 560 without decimals.
    bare = any(survey.texts[index].isdigit() and n.value(".") for index, n in numbers.items())
    point_is_usual = decimals.comma_groups or (decimals.point_is_usual and not bare)
    for index, number in numbers.items():
        usual = decimals.comma_groups if "," in survey.texts[index] else point_is_usual
        if number.ambiguous and not usual:
            readings = {"point": number.with_point, "comma": number.with_comma}
            raise UnreadableError(survey.problem("decimal", survey.row_of(index), **readings))
    return "."


def _spelling_notes(
    survey: Survey, numbers: dict[int, Written], mark: DecimalMark
) -> list[Message]:
    """Show by one example how a spelling that could be taken otherwise was read."""
    grouping = "," if mark == "." else "."
    for index, number in numbers.items():
        text = survey.texts[index]
        if number.accounting or grouping in text or not (text.isascii() or number.unit):
            value = number.value(mark)
            return [message("tables.note.spelling", column=survey.name, text=text, value=value)]
    return []


def shown_marks(survey: Survey) -> set[DecimalMark]:
    return {number.mark for number in survey.written.values() if number and number.mark}


def to_hours(survey: Survey) -> Converted | None:
    if not survey.meant or not np.isnan(survey.stored).all():
        return None
    hours = dates.clock_hours([survey.texts[i] for i in survey.meant], survey.name, certain=True)
    if hours is None:
        return None
    values = np.full(len(survey.texts), np.nan)
    values[survey.meant] = hours
    text = survey.texts[survey.meant[0]]
    note = message("tables.note.hours", column=survey.name, text=text, value=hours[0])
    return Converted(survey.spread(values, np.nan), (note,), _marks(survey))


def to_dates(
    survey: Survey, options: dict[DateOrder, dates.Dates], order: DateOrder | None, *, given: bool
) -> Converted:
    """`options` are the column's possible readings; `order` is what the rest of the file shows."""
    if len(options) > 1 and order not in options:
        first, second, *_ = options.values()
        index = survey.meant[int(np.argmax((first != second) & ~np.isnat(first)))]
        raise UnreadableError(survey.problem("date-order", survey.row_of(index)))
    if len(options) == 1 or order is None:
        order = next(iter(options))
    texts = [survey.texts[index] for index in survey.meant]
    if not given and (swapped := dates.half_converted(texts, options[order])) is not None:
        raise UnreadableError(survey.problem("swapped-dates", survey.row_of(survey.meant[swapped])))
    by_text = np.full(len(survey.texts), np.datetime64("NaT", "us"))
    meant = np.array(survey.meant, dtype=int)
    by_text[meant] = options[order]
    undated = meant[np.isnat(options[order])]
    numbers = pd.to_numeric([survey.texts[index] for index in undated], errors="coerce")
    by_text[undated] = dates.numbers_as_dates(np.asarray(numbers, dtype=float))
    values = survey.spread(by_text, "NaT")
    stored = ~np.isnan(survey.stored)
    values[stored] = dates.numbers_as_dates(survey.stored[stored])
    filled = stored | survey.spread(np.isin(np.arange(len(by_text)), meant), False)
    if (strays := filled & np.isnat(values)).any():
        raise UnreadableError(survey.problem("not-date", int(strays.argmax())))
    row = int(filled.argmax())
    text, read = as_text(survey.column.cells[row]), as_text(pd.Timestamp(values[row]))
    note = message("tables.note.date", column=survey.name, text=text, value=read)
    return Converted(values, (note,) if filled[row] and text != read else (), _marks(survey))


def to_labels(survey: Survey, known: Sequence[object] | None, *, keep_marks: bool) -> Converted:
    texts, codes = _all_as_text(survey)
    literal = {str(label) for label in known or ()}
    if labels.uses_signs([*texts, *literal]):
        literal |= {"-", "−", "–", "－", "--"}
    marks = [
        text
        for text in filter(survey.blanks.__contains__, texts)
        if text in survey.declared or not (keep_marks or text in literal or survey.is_label(text))
    ]
    blank = set(marks)
    spelt = labels.one_spelling(texts, np.bincount(codes + 1, minlength=len(texts) + 1)[1:])
    notes = _label_notes(survey.name, texts, spelt)
    spelt = list(map(unguard, spelt))
    final: Sequence[object] = spelt
    if known is not None:
        final = labels.match_known(spelt, known)
    elif all(text in blank or text.lower() in labels.BOOLEANS for text in texts):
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
    if variants := labels.case_variants(spelt):
        notes.append(message("tables.note.case-variants", column=name, labels=some(variants)))
    return tuple(notes)


def as_written(survey: Survey) -> Cells:
    """The column with nothing interpreted: what the file stores as numbers or dates, or text."""
    cells = survey.column.cells
    if not survey.texts:
        return survey.stored
    if pd.api.types.infer_dtype(cells) in ("date", "datetime"):
        return np.asarray(pd.to_datetime(cells, errors="coerce").to_numpy("datetime64[us]"))
    texts, codes = _all_as_text(survey)
    return _take([*map(unguard, texts)], codes)


def _take(labels: Sequence[object], codes: NDArray[np.intp]) -> Cells:
    """Text gets pandas' own type for it; a model's labels of other types stay what they are."""
    is_text = pd.api.types.infer_dtype(labels) == "string"
    return pd.array([*labels, np.nan], dtype="str" if is_text else object).take(codes)


def _all_as_text(survey: Survey) -> tuple[list[str], NDArray[np.intp]]:
    if np.isnan(survey.stored).all():
        return survey.texts, survey.codes
    codes, numbers = pd.factorize(survey.stored)
    codes = np.where(codes >= 0, codes + len(survey.texts), survey.codes)
    return [*survey.texts, *map(as_text, numbers.tolist())], codes
