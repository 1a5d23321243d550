"""From columns of raw cells to a typed table. What a file shows in one column holds in all."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpstudio.errors import GPStudioError
from gpstudio.locales import Message, message
from gpstudio.tables.cells import as_text
from gpstudio.tables.conversion import (
    Converted,
    Decimals,
    UnreadableError,
    as_written,
    shown_marks,
    to_dates,
    to_hours,
    to_labels,
    to_numbers,
)
from gpstudio.tables.dates import Dates, date_readings, read_in_order
from gpstudio.tables.layout import Region
from gpstudio.tables.missing_codes import missing_code
from gpstudio.tables.names import find_column, matching, some
from gpstudio.tables.numbers import parse_number
from gpstudio.tables.table import DateOrder, DecimalMark, Kind, Table
from gpstudio.tables.type_inference import Content, FactorizedColumn, infer_content


@dataclass(frozen=True)
class CellOptions:
    """What the user, or a fitted model, says about the cells."""

    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None
    missing: tuple[str, ...] = ()
    codes_are_values: bool = False
    categorical: tuple[str, ...] = ()
    kinds: Mapping[str, Kind] | None = None
    labels: Mapping[str, Sequence[object]] = field(default_factory=dict)


def parse_columns(
    region: Region, rules: CellOptions, *, sep: str | None = None, shown: DecimalMark | None = None
) -> Table:
    """`shown` is the decimal mark of any numbers that the source has parsed already."""
    region = _with_model_names(region, rules)
    columns = [
        FactorizedColumn(column, region.source_rows, rules.missing) for column in region.columns
    ]
    contents = _contents(columns, rules)
    decimals = _decimals(
        [s for s in columns if contents.get(s.name) == "number"], rules, sep, shown
    )
    readings = {s.name: _date_readings(s, rules) for s in columns if contents.get(s.name) == "date"}
    orders = {order for options in readings.values() for order in options if len(options) == 1}
    orders.discard("ymd")
    order = orders.pop() if len(orders) == 1 else None

    done: dict[str, Converted] = {}
    problems: dict[str, Message] = {}
    for column in columns:
        try:
            match contents.get(column.name):
                case "number" | "clock":
                    converted = to_hours(column) or to_numbers(column, decimals)
                    converted = _without_codes(converted, rules.missing)
                case "date":
                    converted = to_dates(
                        column, readings[column.name], order, given=bool(rules.date_order)
                    )
                case "category":
                    converted = _labels(column, rules)
                case None:
                    converted = Converted(as_written(column))
        except UnreadableError as error:
            problems[column.name] = error.problem
            converted = Converted(as_written(column))
        done[column.name] = replace(converted, marks=(*column.raw.marks, *converted.marks))
    if not rules.codes_are_values:
        checked = [
            s for s in columns if contents.get(s.name) == "number" and s.name not in problems
        ]
        problems |= _code_problems(checked, done)

    frame = pd.DataFrame({name: _narrowest(c.values) for name, c in done.items()}, copy=False)
    notes = [*region.notes, *_notes(done, decimals)]
    return Table(frame, region.source_rows, tuple(notes), problems, decimal=decimals.mark or ".")


def _with_model_names(region: Region, rules: CellOptions) -> Region:
    """Spell the model's columns as the model does, and name all that are absent."""
    names = [column.name for column in region.columns]
    exact = set(names).intersection(rules.kinds or ())
    others = [name for name in names if name not in exact]
    inexact = [name for name in rules.kinds or () if name not in exact]
    if absent := [name for name in inexact if not matching(others, name)]:
        raise GPStudioError("tables.column.needed", names=some(absent), columns=some(names))
    spelling = {find_column(others, name): name for name in inexact}
    if len(spelling) < len(inexact):  # "t" in the file, where the model has both "T" and "t "
        raise GPStudioError("tables.column.needed", names=some(inexact), columns=some(names))
    columns = [replace(c, name=spelling.get(c.name, c.name)) for c in region.columns]
    return replace(region, columns=columns)


def _contents(columns: Sequence[FactorizedColumn], rules: CellOptions) -> dict[str, Content]:
    """What each column holds. With a model, the columns that it does not use have no entry."""
    if rules.kinds is not None:
        return dict(rules.kinds)
    names = [column.name for column in columns]
    declared = {find_column(names, name) for name in rules.categorical}
    return {s.name: "category" if s.name in declared else infer_content(s) for s in columns}


def _decimals(
    columns: Sequence[FactorizedColumn],
    rules: CellOptions,
    sep: str | None,
    shown: DecimalMark | None,
) -> Decimals:
    marks = {shown} if shown else set()
    for column in columns:
        marks |= shown_marks(column)
    # Semicolons are what Excel writes where the decimal mark is a comma.
    usual: DecimalMark = "," if sep == ";" else "."
    mark = rules.decimal or shown or (usual if usual in marks else next(iter(marks), None))
    return Decimals(mark, bool(rules.decimal), point_is_usual=sep != ";", comma_groups=sep == ",")


def _date_readings(column: FactorizedColumn, rules: CellOptions) -> dict[DateOrder, Dates]:
    texts = [column.texts[index] for index in column.filled]
    if rules.date_order:
        return {rules.date_order: read_in_order(texts, rules.date_order)}
    return date_readings(texts, column.name)


def _labels(column: FactorizedColumn, rules: CellOptions) -> Converted:
    declared = any(matching([column.name], name) for name in rules.categorical)
    converted = to_labels(
        column, rules.labels.get(column.name), keep_marks=declared and rules.codes_are_values
    )
    if declared or rules.kinds is not None:
        return converted
    numerals = [text for text in column.texts[:1000] if text.replace(".", "").isdigit()]
    numerals += map(as_text, column.stored[~np.isnan(column.stored)][:1].tolist())
    if not numerals:
        return converted
    note = message("tables.note.numbers-as-labels", column=column.name, text=numerals[0])
    return replace(converted, notes=(note, *converted.notes))


def _without_codes(converted: Converted, missing: Sequence[str]) -> Converted:
    values, marks = converted.values, list(converted.marks)
    for text in missing:
        if (code := parse_number(text)) and (found := values == code.value(".")).any():
            values = np.where(found, np.nan, values)
            marks.append(text)
    return replace(converted, values=values, marks=tuple(marks))


def _code_problems(
    columns: Sequence[FactorizedColumn], done: Mapping[str, Converted]
) -> dict[str, Message]:
    codes = {column.name: missing_code(done[column.name].values) for column in columns}
    known = {code for code in codes.values() if code is not None}
    problems = {}
    for column in columns if known else ():
        values = done[column.name].values
        if (code := codes[column.name] or missing_code(values, known)) is not None:
            found, others = values == code, values[values != code]
            problems[column.name] = column.problem(
                "code",
                int(found.argmax()),
                code=as_text(code),
                count=int(found.sum()),
                low=float(np.nanmin(others)),
                high=float(np.nanmax(others)),
            )
    return problems


def _narrowest(values: NDArray[Any]) -> pd.Series:
    """Whole numbers are integers, whether the file wrote 7 or 7.0."""
    whole = values.dtype.kind == "f" and values[0].is_integer() and (values == values.round()).all()
    if whole and np.abs(values).max() < 2**53:
        values = values.astype(np.int64)
    return pd.Series(values, copy=False)


def _notes(done: Mapping[str, Converted], decimals: Decimals) -> list[Message]:
    notes = [message("tables.note.decimal-comma")] if decimals.mark == "," else []
    if marked := [name for name, converted in done.items() if converted.marks]:
        marks = dict.fromkeys(mark for name in marked for mark in done[name].marks)
        notes.append(message("tables.note.marks", marks=some(marks), columns=some(marked)))
    return notes + [note for converted in done.values() for note in converted.notes]
