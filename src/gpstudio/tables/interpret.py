"""From columns of raw cells to a typed table. What a file shows in one column holds in all."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpstudio.errors import GPStudioError
from gpstudio.locales import Message, message
from gpstudio.tables import convert, dates
from gpstudio.tables.cells import as_text
from gpstudio.tables.codes import missing_code
from gpstudio.tables.columns import Content, Survey, infer_content
from gpstudio.tables.convert import Converted, Decimals, UnreadableError
from gpstudio.tables.layout import Region
from gpstudio.tables.names import find_column, matching, some
from gpstudio.tables.numbers import parse_number
from gpstudio.tables.table import DateOrder, DecimalMark, Kind, Table


@dataclass(frozen=True)
class Rules:
    """What the user, or a fitted model, says about the cells."""

    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None
    missing: tuple[str, ...] = ()
    codes_are_values: bool = False
    categorical: tuple[str, ...] = ()
    kinds: Mapping[str, Kind] | None = None
    labels: Mapping[str, Sequence[object]] = field(default_factory=dict)


def interpret(
    region: Region, rules: Rules, *, sep: str | None = None, shown: DecimalMark | None = None
) -> Table:
    """`shown` is the decimal mark of any numbers that the source has parsed already."""
    region = _with_model_names(region, rules)
    surveys = [Survey(column, region.source_rows, rules.missing) for column in region.columns]
    contents = _contents(surveys, rules)
    decimals = _decimals(
        [s for s in surveys if contents.get(s.name) == "number"], rules, sep, shown
    )
    readings = {s.name: _date_readings(s, rules) for s in surveys if contents.get(s.name) == "date"}
    orders = {order for options in readings.values() for order in options if len(options) == 1}
    orders.discard("ymd")
    order = orders.pop() if len(orders) == 1 else None

    done: dict[str, Converted] = {}
    problems: dict[str, Message] = {}
    for survey in surveys:
        try:
            match contents.get(survey.name):
                case "number" | "clock":
                    converted = convert.to_hours(survey) or convert.to_numbers(survey, decimals)
                    converted = _without_codes(converted, rules.missing)
                case "date":
                    converted = convert.to_dates(
                        survey, readings[survey.name], order, given=bool(rules.date_order)
                    )
                case "category":
                    converted = _labels(survey, rules)
                case None:
                    converted = Converted(convert.as_written(survey))
        except UnreadableError as error:
            problems[survey.name] = error.problem
            converted = Converted(convert.as_written(survey))
        done[survey.name] = replace(converted, marks=(*survey.column.marks, *converted.marks))
    if not rules.codes_are_values:
        checked = [
            s for s in surveys if contents.get(s.name) == "number" and s.name not in problems
        ]
        problems |= _code_problems(checked, done)

    frame = pd.DataFrame({name: _narrowest(c.values) for name, c in done.items()}, copy=False)
    notes = [*region.notes, *_notes(done, decimals)]
    return Table(frame, region.source_rows, tuple(notes), problems, decimal=decimals.mark or ".")


def _with_model_names(region: Region, rules: Rules) -> Region:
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


def _contents(surveys: Sequence[Survey], rules: Rules) -> dict[str, Content]:
    """What each column holds. With a model, the columns that it does not use have no entry."""
    if rules.kinds is not None:
        return dict(rules.kinds)
    names = [survey.name for survey in surveys]
    declared = {find_column(names, name) for name in rules.categorical}
    return {s.name: "category" if s.name in declared else infer_content(s) for s in surveys}


def _decimals(
    surveys: Sequence[Survey], rules: Rules, sep: str | None, shown: DecimalMark | None
) -> Decimals:
    marks = {shown} if shown else set()
    for survey in surveys:
        marks |= convert.shown_marks(survey)
    # Semicolons are what Excel writes where the decimal mark is a comma.
    usual: DecimalMark = "," if sep == ";" else "."
    mark = rules.decimal or shown or (usual if usual in marks else next(iter(marks), None))
    return Decimals(mark, bool(rules.decimal), point_is_usual=sep != ";", comma_groups=sep == ",")


def _date_readings(survey: Survey, rules: Rules) -> dict[DateOrder, dates.Dates]:
    texts = [survey.texts[index] for index in survey.meant]
    if rules.date_order:
        return {rules.date_order: dates.read_in_order(texts, rules.date_order)}
    return dates.readings(texts, survey.name)


def _labels(survey: Survey, rules: Rules) -> Converted:
    declared = any(matching([survey.name], name) for name in rules.categorical)
    converted = convert.to_labels(
        survey, rules.labels.get(survey.name), keep_marks=declared and rules.codes_are_values
    )
    if declared or rules.kinds is not None:
        return converted
    numerals = [text for text in survey.texts[:1000] if text.replace(".", "").isdigit()]
    numerals += map(as_text, survey.stored[~np.isnan(survey.stored)][:1].tolist())
    if not numerals:
        return converted
    note = message("tables.note.numbers-as-labels", column=survey.name, text=numerals[0])
    return replace(converted, notes=(note, *converted.notes))


def _without_codes(converted: Converted, missing: Sequence[str]) -> Converted:
    values, marks = converted.values, list(converted.marks)
    for text in missing:
        if (code := parse_number(text)) and (found := values == code.value(".")).any():
            values = np.where(found, np.nan, values)
            marks.append(text)
    return replace(converted, values=values, marks=tuple(marks))


def _code_problems(surveys: Sequence[Survey], done: Mapping[str, Converted]) -> dict[str, Message]:
    codes = {survey.name: missing_code(done[survey.name].values) for survey in surveys}
    known = {code for code in codes.values() if code is not None}
    problems = {}
    for survey in surveys if known else ():
        values = done[survey.name].values
        if (code := codes[survey.name] or missing_code(values, known)) is not None:
            found, others = values == code, values[values != code]
            problems[survey.name] = survey.problem(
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
