"""From columns of raw cells to a typed table. What a file shows in one column holds in all."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from gpstudio.errors import GPStudioError
from gpstudio.locales import Message, message
from gpstudio.tables.cells import UNSAVED, Cells, as_text
from gpstudio.tables.dates import Dates, date_readings, read_in_order
from gpstudio.tables.factorized import Converted, FactorizedColumn, UnreadableError
from gpstudio.tables.layout import Region
from gpstudio.tables.missing_codes import missing_code
from gpstudio.tables.names import find_column, matching, name_key, some, split_names
from gpstudio.tables.numbers import Decimals
from gpstudio.tables.options import ParseOptions
from gpstudio.tables.pairs import holds_pairs, part_names, split_pairs
from gpstudio.tables.table import DateOrder, DecimalMark, Kind, Schema, Table
from gpstudio.tables.to_dates import to_dates
from gpstudio.tables.to_labels import to_labels, uninterpreted
from gpstudio.tables.to_numbers import to_numbers
from gpstudio.tables.type_inference import infer_kind

Columns = Sequence[FactorizedColumn]


def parse_columns(
    region: Region,
    options: ParseOptions,
    *,
    sep: str | None = None,
    shown: DecimalMark | None = None,
) -> Table:
    """`shown` is the decimal mark of any numbers that the source has parsed already."""
    like = options.like or {}
    own = [FactorizedColumn(raw, region.source_rows, options.missing) for raw in region.columns]
    pairs = _pair_columns(own, options)
    parts = {column.name: part_names(column.name) for column in pairs}
    # A file that gpstudio wrote has the parts already.
    taken = {name_key(column.name) for column in own}
    added = [p for c in pairs for p in split_pairs(c) if name_key(p.name) not in taken]
    columns = [*own, *added]
    spelling = _spelling([column.name for column in columns], like)
    for column in columns:
        column.name = spelling.get(column.name, column.name)
    kinds = _kinds(columns, options)
    decimals = _decimals([c for c in columns if kinds.get(c.name) == "number"], options, sep, shown)
    dates = {c.name: _date_readings(c, options) for c in columns if kinds.get(c.name) == "date"}
    orders = {order for each in dates.values() for order in each if len(each) == 1} - {"ymd"}
    order = next(iter(orders)) if len(orders) == 1 else None

    def convert(column: FactorizedColumn) -> Converted:
        kind = kinds.get(column.name)
        if kind and column.raw.position is not None and (unsaved := column.rows_with(UNSAVED)):
            raise column.error("formula", unsaved[0], count=len(unsaved))
        match kind:
            case "number":
                return to_numbers(column, decimals, like.get(column.name))
            case "date":
                return to_dates(column, dates[column.name], order, given=bool(options.date_order))
            case "category":
                return _labels(column, options, is_split=column.name in parts)
        return Converted(uninterpreted(column))

    done: dict[str, Converted] = {}
    problems = {spelling.get(name, name): problem for name, problem in region.problems.items()}
    problems = {name: problem for name, problem in problems.items() if name in kinds}
    for column in columns:
        try:
            converted = convert(column)
        except UnreadableError as error:
            problems.setdefault(column.name, error.problem)
            converted = Converted(uninterpreted(column))
        done[column.name] = replace(converted, marks=(*column.raw.marks, *converted.marks))
    if not options.codes_are_values:
        numeric = [c for c in columns if kinds.get(c.name) == "number" and c.name not in problems]
        problems |= _code_problems(numeric, done)
    return Table(
        pd.DataFrame({name: _narrowest(c.values) for name, c in done.items()}, copy=False),
        region.source_rows,
        (*region.notes, *_notes(done, decimals, parts)),
        problems,
        censored={name: c.censored for name, c in done.items() if c.censored is not None},
        units={name: c.unit for name, c in done.items() if c.unit},
        fill_down=region.fill_down,
        parts=parts,
        decimal=decimals.mark or ".",
    )


def _pair_columns(columns: Columns, options: ParseOptions) -> Columns:
    if options.like is not None:
        wanted = options.wanted_keys
        wanted -= {name_key(column.name) for column in columns}
        return [c for c in columns if wanted.intersection(map(name_key, part_names(c.name)))]
    whole = options.target_keys.union(map(name_key, options.categorical))
    return [c for c in columns if c.texts and name_key(c.name) not in whole and holds_pairs(c)]


def _spelling(names: list[str], like: Schema) -> dict[str, str]:
    """The first file's name for each column that this one spells otherwise. Absent ones stop."""
    exact = set(names).intersection(like)
    others = [name for name in names if name not in exact]
    inexact = [n for n in like if n not in exact and (like[n].required or matching(others, n))]
    if absent := [name for name in inexact if not matching(others, name)]:
        raise GPStudioError("tables.column.needed", names=some(absent), columns=some(names))
    spelling = {find_column(others, name): name for name in inexact}
    if len(spelling) < len(inexact):  # "t" in the file, where the model has both "T" and "t "
        raise GPStudioError("tables.column.needed", names=some(inexact), columns=some(names))
    return spelling


def _kinds(columns: Columns, options: ParseOptions) -> dict[str, Kind]:
    """In a second file, the columns that the first does not ask for have no entry."""
    if options.like is not None:
        return {name: column.kind for name, column in options.like.items()}
    names = [column.name for column in columns]
    declared = {find_column(names, name) for name in split_names(names, options.categorical)}
    targets = options.target_keys
    return {
        column.name: "category"
        if column.name in declared
        else infer_kind(column, is_input=bool(targets) and name_key(column.name) not in targets)
        for column in columns
    }


def _decimals(
    columns: Columns, options: ParseOptions, sep: str | None, shown: DecimalMark | None
) -> Decimals:
    marks = {shown} if shown else set()
    for column in columns:
        marks |= {n.mark for n in column.parsed.examples.values() if n and n.mark}
    # Semicolons are what Excel writes where the decimal mark is a comma.
    usual: DecimalMark = "," if sep == ";" else "."
    mark = options.decimal or shown or (usual if usual in marks else next(iter(marks), None))
    return Decimals(mark, bool(options.decimal), point_is_usual=sep != ";", comma_groups=sep == ",")


def _date_readings(column: FactorizedColumn, options: ParseOptions) -> dict[DateOrder, Dates]:
    texts = column.filled_texts
    if options.date_order:
        return {options.date_order: read_in_order(texts, options.date_order)}
    return date_readings(texts, column.name)


def _labels(column: FactorizedColumn, options: ParseOptions, *, is_split: bool) -> Converted:
    declared = any(matching([column.name], name) for name in options.categorical)
    known = None if options.like is None else options.like[column.name].labels
    converted = to_labels(column, known, keep_marks=declared and options.codes_are_values)
    if declared or is_split or known is not None:
        return converted
    numerals = [text for text in column.texts[:1000] if text.replace(".", "").isdigit()]
    numerals += map(as_text, column.stored[~np.isnan(column.stored)][:1].tolist())
    if not numerals:
        return converted
    note = message("tables.note.numbers-as-labels", column=column.name, text=numerals[0])
    return replace(converted, notes=(note, *converted.notes))


def _code_problems(columns: Columns, done: Mapping[str, Converted]) -> dict[str, Message]:
    codes = {column.name: missing_code(done[column.name].exact) for column in columns}
    known = {code for code in codes.values() if code is not None}
    problems = {}
    for column in columns if known else ():
        values = done[column.name].exact
        if (code := codes[column.name] or missing_code(values, known)) is not None:
            found, others = values == code, values[values != code]
            problems[column.name] = column.error(
                "code",
                int(found.argmax()),
                code=as_text(code),
                count=int(found.sum()),
                low=float(np.nanmin(others)),
                high=float(np.nanmax(others)),
            ).problem
    return problems


def _narrowest(values: Cells) -> pd.Series:
    """Whole numbers are integers, whether the file wrote 7 or 7.0."""
    whole = values.dtype.kind == "f" and values[0].is_integer() and (values == values.round()).all()
    if whole and np.abs(values).max() < 2**53:
        values = values.astype(np.int64)
    return pd.Series(values, dtype=values.dtype, copy=False)


def _notes(
    done: Mapping[str, Converted], decimals: Decimals, parts: Mapping[str, tuple[str, ...]]
) -> list[Message]:
    notes = [message("tables.note.decimal-comma")] if decimals.mark == "," else []
    notes += [message("tables.note.pairs", column=name, parts=each) for name, each in parts.items()]
    if marked := [name for name, converted in done.items() if converted.marks]:
        marks = dict.fromkeys(mark for name in marked for mark in done[name].marks)
        notes.append(message("tables.note.marks", marks=some(marks), columns=some(marked)))
    return notes + [note for converted in done.values() for note in converted.notes]
