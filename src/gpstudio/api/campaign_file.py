"""Reading a campaign: its table, its candidates, and the record that its workbook carries."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pandas as pd

from gpstudio.api.files import Data, read_data, read_like
from gpstudio.bayesopt import checks
from gpstudio.bayesopt.blank_table import blank_table
from gpstudio.bayesopt.constraints import Constraints
from gpstudio.bayesopt.options import SuggestOptions
from gpstudio.bayesopt.problem import Problem, is_failure, read_problem, vocabulary
from gpstudio.bayesopt.record import Record, resumed
from gpstudio.errors import GPStudioError
from gpstudio.locales import Language, Message, message, text
from gpstudio.options import LAYOUT_FIELDS
from gpstudio.tables import Table
from gpstudio.tables.cells import as_text
from gpstudio.tables.names import matching, split_names
from gpstudio.tables.workbook import OLE, ZIP, open_workbook

_COLUMN_LISTS = ("target", "features", "exclude", "categorical", "integer", "log", "context")
_SHEETS = ("runs", "predictions", "best", "about", "campaign", "candidates")
_MOST_SIBLINGS = 50


@dataclass(frozen=True)
class Workbook:
    """One that `design` or `suggest` wrote."""

    sheets: dict[str, str]  # its own, by their keys in the catalogue
    others: tuple[str, ...]  # those that the user added or renamed
    record: Record | None  # version 0.1 wrote none


@dataclass(frozen=True)
class Reading:
    options: SuggestOptions  # those given, over those that the workbook carries
    table: Table
    listed: Table | None  # the candidates
    record: Record | None
    warnings: tuple[Message, ...]

    def problem(self) -> Problem:
        """Raises every error that needs neither a model nor a search."""
        table, options = self.table, self.options
        returned = None if self.record is None else self.record.returned
        if returned is not None:
            table = checks.with_known_labels(
                table, Constraints.of(options, vocabulary(table)), returned
            )
        problem = read_problem(table, options, self.listed)
        if options.scale_check:
            checks.check_scale(problem, returned)
        warnings = [*self.warnings, *problem.warnings, *checks.broken_rules(problem, returned)]
        if self.record and np.sum(problem.finished) <= self.record.results:
            warnings.append(message("experiments.note.no-news", round=self.record.round))
        notes = (*table.notes, *(self.listed.notes if self.listed else ()), *problem.notes)
        return replace(problem, notes=notes, warnings=tuple(warnings))


def read_record(file: Data) -> Record | None:
    """The campaign that a workbook carries, if it does."""
    book = _open(file)
    return None if book is None else book.record


def stored_options(file: Data) -> dict[str, Any]:
    """The options that a workbook carries; none for any other table."""
    return _stored(file, _open(file))


def read_campaign(data: Data, options: SuggestOptions, candidates: Data | None = None) -> Reading:
    """Only the options that were set replace those of a workbook."""
    book = _open(data)
    given = {n: v for n, v in options.model_dump(exclude_unset=True).items() if v not in (None, ())}
    if book is not None and matching(book.others, str(options.sheet)):
        book = None  # a sheet that the user added is a table like any other
    record = None if book is None else book.record
    if book is not None:
        # The same command serves every round, though its layout describes only the first file.
        given |= {**dict.fromkeys(LAYOUT_FIELDS), "sheet": book.sheets.get("runs")}
    stored = _stored(data, book) if options.resume else {}
    options = SuggestOptions.parse(stored | given)
    if not options.target or (not options.goal and not stored):
        key = "experiments.old-workbook" if book and not record else "options.required"
        raise GPStudioError(key, option="--goal" if options.target else "--target")

    table = _read(data, options)
    given |= {n: tuple(split_names(table.frame, given[n])) for n in _COLUMN_LISTS if n in given}
    merged = SuggestOptions.parse(resumed(stored, given, vocabulary(table)) if stored else given)
    if not merged.goal:
        raise GPStudioError("options.required", option="--goal")
    written = table.frame if table.written is None else table.written
    worded = (values for _, values in written.items() if values.dtype.kind == "O")
    failures = {cell for values in worded for cell in values.unique() if is_failure(cell, merged)}
    reader = merged.changed(missing=sorted({*merged.missing, *failures})) if failures else merged
    if (reader.categorical, reader.missing) != (options.categorical, options.missing):
        table = _read(data, reader)
    table = _as_meant(table, record)

    candidates = merged.candidates if candidates is None else candidates
    listed = None if candidates is None else _read_candidates(candidates, table, merged)
    return Reading(merged, table, listed, record, tuple(_later_rounds(data, record)))


def _read(data: Data, options: SuggestOptions) -> Table:
    try:
        return read_data(
            data, options, target=options.target, categorical=options.categorical, verbatim=True
        )
    except GPStudioError as error:
        if error.message.key != "tables.file.no-rows" or not (options.bounds or options.levels):
            raise
        return blank_table(options)


def _as_meant(table: Table, record: Record | None) -> Table:
    """With the units that our workbook shows as formats, and no notes on its layout."""
    if record is None:
        return table
    own = ("tables.note.sheet", "tables.note.percent")
    notes = tuple(note for note in table.notes if note.key not in own)
    return replace(
        table, notes=notes, units={**record.units, **{n: u for n, u in table.units.items() if u}}
    )


def _read_candidates(candidates: Data, table: Table, options: SuggestOptions) -> Table:
    """With the main table's column types and labels."""
    book, words = _open(candidates), vocabulary(table)
    aside = {words.column(name) for name in (*options.target, *options.exclude)}
    names = [name for name in table.frame if name not in (*aside, *table.problems)]
    sheet = book and book.sheets.get("candidates")
    try:
        return read_like(candidates, {}, options, optional=table.schema(names), sheet=sheet)
    except GPStudioError as error:
        raise GPStudioError("experiments.in-candidates", fault=error.message) from error


def _stored(file: Data, book: Workbook | None) -> dict[str, Any]:
    if book is None or book.record is None:
        return {}
    return book.record.values | ({"candidates": file} if "candidates" in book.sheets else {})


def _open(file: Data) -> Workbook | None:
    """None for a table that we did not write. What cannot be opened is left to the reader."""
    if not isinstance(file, str | os.PathLike):
        return None
    keys = {
        text(language, f"experiments.sheet.{key}"): key
        for language in get_args(Language)
        for key in _SHEETS
    }
    rows: list[tuple[str, str]] = []
    sheets: dict[str, str] = {}
    with suppress(OSError, GPStudioError), Path(file).open("rb") as stream:
        if (signature := stream.read(len(ZIP))) in (ZIP, OLE):
            with open_workbook(Path(file), signature) as book:
                sheets = {keys[name]: name for name in book.names if name in keys}
                others = tuple(name for name in book.names if name not in keys)
                if "campaign" in sheets and (grid := book.grid(sheets["campaign"], 1)).head:
                    columns = grid.body(1, ()).columns[:2]
                    cells = [["" if pd.isna(c) else as_text(c) for c in each] for each in columns]
                    rows = list(zip(*cells, strict=True)) if len(cells) == 2 else []
    record = Record.of(rows)
    if record is None and not sheets.keys() >= {"runs", "predictions", "about"}:
        return None
    return Workbook(sheets, others, record)


def _later_rounds(file: Data, record: Record | None) -> list[Message]:
    """Point out a workbook beside this one that is a later round of the same campaign."""
    if record is None or isinstance(file, pd.DataFrame):
        return []
    path = Path(file)
    stem = re.sub(r"_\d+$", "", path.stem)
    with suppress(OSError):
        siblings = [p for p in path.parent.iterdir() if p.name.startswith(stem) and p != path]
        for other in sorted(siblings, key=os.path.getmtime, reverse=True)[:_MOST_SIBLINGS]:
            later = read_record(other)
            if later and later.name == record.name and later.round > record.round:
                rounds = {"round": record.round, "later": later.round}
                return [message("experiments.note.later-round", file=other.name, **rounds)]
    return []
