"""A column as numbers in one unit, with its limits."""

import re
from dataclasses import replace

import numpy as np

from gpstudio.locales import Message, message
from gpstudio.tables.cells import Mask, Vector
from gpstudio.tables.dates import clock_hours
from gpstudio.tables.factorized import Converted, FactorizedColumn
from gpstudio.tables.labels import BOOLEANS
from gpstudio.tables.numbers import Decimals, ParsedNumber, parse_number, starts_like_limit
from gpstudio.tables.table import ColumnType, DecimalMark
from gpstudio.tables.units import conversion_factor, unit_in_name

_FRACTIONS = ("%", "‰")  # the units whose numbers are read as fractions of 1
_UNDETECTED = re.compile(r"n\.?d\.?|b[dq]l|b?lo[dq]|not detected|trace|未检出|低于检[出测]限", re.I)
_CURRENCIES = tuple("$€£¥元")

Numbers = dict[int, ParsedNumber]  # the parsed examples, by index into a column's texts


def to_numbers(column: FactorizedColumn, decimals: Decimals, like: ColumnType | None) -> Converted:
    if hours := _to_hours(column):
        return hours
    numbers = _parsed(column)
    values, notes, censored = column.stored, [], None
    if numbers:
        mark = _decimal_mark(column, numbers, decimals)
        by_text = replace(column.parsed, examples=numbers).values(mark)
        values = np.where(column.codes >= 0, column.spread(by_text, np.nan), values)
        notes = _spelling_notes(column, numbers, mark)
    if sides := {index: number.censored for index, number in numbers.items() if number.censored}:
        censored = column.spread_examples(sides)
        example = {"text": column.texts[min(sides)], "count": np.count_nonzero(censored)}
        notes.append(message("tables.note.limits", column=column.name, **example))
    marks = list(column.marks)
    for text in column.declared:
        if (code := parse_number(text)) and not code.censored:
            found = values == code.value(".")
            if (found := found if censored is None else found & (censored == 0)).any():
                values = np.where(found, np.nan, values)
                marks.append(text)
    rows = _rows_by_unit(column, numbers, values)
    if like is not None and (unit := _unit_of(like, column.name, rows)) is not None:
        values, converted = _in_unit(column, values, rows, unit, like.largest)
    else:
        unit, converted = _common_unit(column, rows)
    return Converted(values, (*converted, *notes), tuple(marks), unit, censored)


def _to_hours(column: FactorizedColumn) -> Converted | None:
    if not column.filled_texts or not np.isnan(column.stored).all():
        return None
    hours = clock_hours(column.filled_texts, column.name, certain=True)
    if hours is None:
        return None
    values = np.full(len(column.texts), np.nan)
    values[column.filled] = hours
    text = column.filled_texts[0]
    note = message("tables.note.hours", column=column.name, text=text, value=hours[0])
    return Converted(column.spread(values, np.nan), (note,), column.marks)


def _parsed(column: FactorizedColumn) -> Numbers:
    """Every text that is no blank, or the error that names the first which is no number."""
    if (infinite := np.isinf(column.stored)).any():
        raise column.error("stray", int(infinite.argmax()), count=infinite.sum(), advice="")
    parsed = {i: number or _truth(column.texts[i]) for i, number in column.parsed.examples.items()}
    if strays := [index for index, number in parsed.items() if number is None]:
        key = "limit" if starts_like_limit(column.texts[strays[0]]) else "stray"
        count = np.count_nonzero(column.spread_examples(dict.fromkeys(strays, 1)))
        undetected = _UNDETECTED.fullmatch(column.texts[strays[0]])
        advice = message("tables.undetected") if undetected else ""
        raise column.error(key, column.row_of(strays[0]), count=count, advice=advice)
    return {index: number for index, number in parsed.items() if number}


def _truth(text: str) -> ParsedNumber | None:
    truth = BOOLEANS.get(text.lower())
    return None if truth is None else ParsedNumber(float(truth), float(truth))


def _decimal_mark(column: FactorizedColumn, numbers: Numbers, decimals: Decimals) -> DecimalMark:
    if decimals.given and decimals.mark:
        return decimals.mark
    for index, number in numbers.items():
        if number.mark and number.mark != decimals.mark:
            raise column.error("mixed-decimals", column.row_of(index))
    if decimals.mark:
        return decimals.mark
    # Whatever writes 1.2 as 1.200 would not write 560 without decimals.
    bare = any(column.texts[index].isdigit() and n.value(".") for index, n in numbers.items())
    point_is_usual = decimals.comma_groups or (decimals.point_is_usual and not bare)
    for index, number in numbers.items():
        usual = decimals.comma_groups if "," in column.texts[index] else point_is_usual
        if number.ambiguous and not usual:
            readings = {"point": number.with_point, "comma": number.with_comma}
            raise column.error("decimal", column.row_of(index), **readings)
    return "."


def _spelling_notes(column: FactorizedColumn, numbers: Numbers, mark: DecimalMark) -> list[Message]:
    """Show by one example how a spelling that could be taken otherwise was read."""
    grouping = "," if mark == "." else "."
    for index, number in numbers.items():
        text = column.texts[index]
        unusual = not (text.isascii() or number.unit or number.censored)
        if number.indirect or grouping in text or unusual:
            value = number.value(mark)
            return [message("tables.note.spelling", column=column.name, text=text, value=value)]
    return []


def _rows_by_unit(column: FactorizedColumn, numbers: Numbers, values: Vector) -> dict[str, Mask]:
    """The rows in each unit, with "" for bare numbers. A bare zero fits any unit."""
    outer = column.raw.unit
    units = dict.fromkeys(number.unit for number in numbers.values() if number.unit)
    if not units:
        # A number format reaches stored numbers only.
        typed = outer == "%" and any(number.value(".") for number in numbers.values())
        if not typed:
            return {outer: ~np.isnan(values)}
    rows: dict[str, Mask] = {}
    for unit in (*units, ""):
        has_unit = {index: 1 for index, number in numbers.items() if number.unit == unit}
        # 13W beside 13W+2 is in weeks, and a bare number is in the unit of the units row.
        meant = "w" if unit == "W" and "w" in units else unit or outer.strip("%")
        rows[meant] = rows.get(meant, False) | (column.spread_examples(has_unit) == 1)
    rows[outer] = rows.get(outer, False) | ~np.isnan(column.stored)
    rows[""] = rows.get("", False) & (values != 0)
    return {unit: found for unit, each in rows.items() if (found := each & ~np.isnan(values)).any()}


def _common_unit(column: FactorizedColumn, rows: dict[str, Mask]) -> tuple[str, list[Message]]:
    """One unit on every cell is dropped. "12 mm" among bare numbers may be in another unit."""
    unit, *others = [unit for unit in rows if unit] or [""]
    if odd := [other for other in others if conversion_factor(other, unit) != 1]:
        raise column.error("units", int(rows[odd[0]].argmax()))
    named = unit not in _FRACTIONS and conversion_factor(unit, unit_in_name(column.name)) == 1
    if unit and "" in rows and not (named or unit in _CURRENCIES):
        rarer = min(rows[unit], rows[""], key=np.count_nonzero)
        raise column.error("units", int(rarer.argmax()))
    if not unit or (unit == column.raw.unit and unit != "%"):
        return unit, []
    key = "percent" if unit in _FRACTIONS else "unit"
    return unit, [message(f"tables.note.{key}", column=column.name, unit=unit)]


def _unit_of(like: ColumnType, name: str, rows: dict[str, Mask]) -> str | None:
    """The first file's unit; "" where its bare numbers meet percentages; None if unknown."""
    if like.unit:
        return like.unit
    if "%" in rows and set(rows) <= {"%", ""}:
        return "" if like.unit == "" or like.largest > 10 else None
    named = unit_in_name(name)
    return named if like.unit == "" and named and named not in _FRACTIONS else None


def _in_unit(
    column: FactorizedColumn, values: Vector, rows: dict[str, Mask], unit: str, largest: float
) -> tuple[Vector, list[Message]]:
    notes = []
    for own, found in rows.items():
        size = float(np.abs(values[found]).max(initial=0))
        if own == "" and unit == "%":
            factor = 0.01 if size > max(1, 1.5 * largest) else 1.0
        elif own == "%" and unit == "":
            small_percentages = "%" in column.name.replace("％", "%") and 100 * size <= 3 * largest
            factor = 100.0 if largest > 1.5 or small_percentages else 1.0
        elif own == "" or {own, unit} <= set(_FRACTIONS):
            factor = 1.0
        elif (converted := conversion_factor(own, unit)) is None:
            raise column.error("other-unit", int(found.argmax()), own=own, unit=unit)
        else:
            factor = converted
        if factor != 1 and size:
            values = values.copy()
            # Through decimal text, so that 7% is 7 and not 7.000000000000001.
            values[found] = np.char.mod("%.15g", values[found] * factor).astype(float)
            row = int((found & (values != 0)).argmax())
            example = {"text": column.text_at(row), "value": values[row]}
            notes.append(message("tables.note.converted", column=column.name, **example))
    return values, notes
