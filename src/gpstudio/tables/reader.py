"""The one way in for every table."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd

from gpstudio.errors import GPStudioError
from gpstudio.locales import message
from gpstudio.tables.cells import Cells, as_text
from gpstudio.tables.grid import Grid, RawColumn
from gpstudio.tables.header import Header, find_header
from gpstudio.tables.layout import Region, extract_table
from gpstudio.tables.names import (
    find_column,
    listed,
    matching,
    name_key,
    some,
    tidy_name,
    unique_names,
)
from gpstudio.tables.parsing import CellOptions, parse_columns
from gpstudio.tables.size_limits import FILE_CELLS, check_file, check_shape
from gpstudio.tables.table import DateOrder, DecimalMark, Kind, Table
from gpstudio.tables.text_file import TextGrid
from gpstudio.tables.workbook import OLE, SUFFIXES, ZIP, Workbook, open_workbook

Missing = str | float | Sequence[str | float] | None

# Instruments often name their text files .xls.
_BINARY_SUFFIXES = {*SUFFIXES, ".parquet"} - {".xls"}


def read_table(
    path: str | os.PathLike[str],
    *,
    target: str | Sequence[str] | None = None,
    sheet: str | int | None = None,
    header_row: int | None = None,
    encoding: str | None = None,
    sep: str | None = None,
    decimal: DecimalMark | None = None,
    date_order: DateOrder | None = None,
    missing: Missing = None,
    categorical: Sequence[str] = (),
    kinds: Mapping[str, Kind] | None = None,
    labels: Mapping[str, Sequence[object]] | None = None,
    strict: bool = True,
) -> Table:
    """Read a workbook, a delimited text file or a parquet file as a typed table.

    Whatever was mended is listed in the result's `.notes`; whatever is ambiguous raises
    `GPStudioError`, naming the argument that settles it.

    Args:
        target: The column or columns to predict. The sheet and row that name them are preferred.
        sheet: A sheet's name, or its number from 1.
        header_row: The row of column names, from 1; 0 if there is none.
        encoding, sep, decimal, date_order: How the text is written, where it cannot be told.
        missing: Codes or words that stand for a blank; "none" accepts codes like -999 as values.
        categorical: Columns to read as labels, whatever they look like.
        kinds: A fitted model's columns and their types. Other columns are left as written.
        labels: That model's categories by column, so that a saved 1 finds "001" again.
        strict: If False, a column that cannot be read safely is listed in `.problems` instead.
    """
    path = Path(path)
    rules = _rules(decimal, date_order, missing, categorical, kinds, labels)
    if header_row is not None and header_row < 0:
        raise GPStudioError("tables.option.header-row", row=header_row)
    request = _Request(path, listed(target), header_row, rules)
    try:
        signature = _signature(path)
        if signature.startswith(b"PAR1"):
            table = _from_frame(_read_parquet(path), rules)
        elif signature.startswith((ZIP, OLE)):
            with open_workbook(path, signature) as book:
                table = _from_workbook(book, sheet, request)
        elif path.suffix.lower() in _BINARY_SUFFIXES:
            raise GPStudioError("tables.file.not-that-format", file=path.name, suffix=path.suffix)
        else:
            table = _from_text(request, encoding, sep)
    except OSError as error:
        key = "absent" if isinstance(error, FileNotFoundError) else "unreadable"
        raise GPStudioError(f"tables.file.{key}", file=str(path), detail=error.strerror) from error
    for name in request.targets:
        _require_target(table.frame, name)
    return _checked(table, strict)


def table_from_frame(
    frame: pd.DataFrame,
    *,
    decimal: DecimalMark | None = None,
    date_order: DateOrder | None = None,
    missing: Missing = None,
    categorical: Sequence[str] = (),
    kinds: Mapping[str, Kind] | None = None,
    labels: Mapping[str, Sequence[object]] | None = None,
    strict: bool = True,
) -> Table:
    """Type a DataFrame's cells as `read_table` does a file's. Every row and column is kept."""
    rules = _rules(decimal, date_order, missing, categorical, kinds, labels)
    return _checked(_from_frame(frame, rules), strict)


@dataclass(frozen=True)
class _Request:
    path: Path
    targets: list[str]
    header_row: int | None
    rules: CellOptions

    @property
    def wanted(self) -> list[str]:
        """The names that the right sheet and header hold."""
        return [*self.targets, *(self.rules.kinds or ())]


def _rules(
    decimal: DecimalMark | None,
    date_order: DateOrder | None,
    missing: Missing,
    categorical: Sequence[str],
    kinds: Mapping[str, Kind] | None,
    labels: Mapping[str, Sequence[object]] | None,
) -> CellOptions:
    choices = [("decimal", decimal, DecimalMark), ("date-order", date_order, DateOrder)]
    for option, value, allowed in choices:
        if value is not None and value not in get_args(allowed):
            raise GPStudioError(f"tables.option.{option}", value=value)
    codes = [
        as_text(code) for code in np.ravel(np.array(() if missing is None else missing, object))
    ]
    return CellOptions(
        decimal,
        date_order,
        missing=tuple(code for code in codes if code != "none"),
        codes_are_values="none" in codes,
        categorical=tuple(listed(categorical)),
        kinds=kinds,
        labels={name: list(known) for name, known in (labels or {}).items()},
    )


def _require_target(frame: pd.DataFrame, name: str) -> None:
    if not matching(frame.columns, name) and matching(map(as_text, frame.iloc[:200, 0]), name):
        raise GPStudioError("tables.column.is-row", name=name)
    find_column(frame.columns, name)


def _checked(table: Table, strict: bool) -> Table:
    if strict:
        table.require(table.frame.columns)
    return table


def _signature(path: Path) -> bytes:
    check_file(path)
    with path.open("rb") as stream:
        signature = stream.read(len(ZIP))
    if not signature:
        raise GPStudioError("tables.file.empty", file=path.name)
    return signature


def _from_text(request: _Request, encoding: str | None, sep: str | None) -> Table:
    grid = TextGrid(
        request.path,
        encoding=encoding,
        sep=sep,
        decimal=request.rules.decimal,
        header_row=request.header_row,
    )
    header = find_header(grid.head, request.wanted, request.header_row)
    if header is None:
        raise GPStudioError("tables.file.empty", file=request.path.name)
    table = _from_grid(grid, header, request, grid.sep)
    guessed = encoding is None and not grid.encoding.startswith("utf")
    notes = [message("tables.note.encoding", encoding=grid.encoding)] if guessed else []
    return replace(table, encoding=grid.encoding, sep=grid.sep, notes=(*notes, *table.notes))


def _from_workbook(book: Workbook, sheet: str | int | None, request: _Request) -> Table:
    visible_first = sorted(book.names, key=book.hidden.__contains__)
    names = visible_first if sheet is None else [book.find(sheet)]
    keys = {name_key(name) for name in request.wanted}
    best: tuple[tuple[int, ...], str, Grid, Header] | None = None
    for name, grid, header in _sheets(book, names, request):
        held = len(keys.intersection(map(name_key, header.names)))
        columns = sum(map(bool, header.names)) if header.row is not None else len(header.numeric)
        tabular = (columns > 1) + bool(header.numeric) + (header.data_rows > 2)
        merit = (header.data_rows > 0, held, 3 if keys and held == len(keys) else tabular)
        if best is None or merit > best[0]:
            best = merit, name, grid, header
        if merit == (True, len(keys), 3):
            break
    if best is None:
        raise GPStudioError("tables.file.empty", file=request.path.name)
    _, name, grid, header = best
    table = _from_grid(grid, header, request, None)
    others = [other for other in book.names if other != name] if sheet is None else []
    notes = [message("tables.note.sheet", sheet=name, others=some(others))] if others else []
    return replace(table, sheet=name, sheets=book.names, notes=(*notes, *table.notes))


def _sheets(
    book: Workbook, names: Sequence[str], request: _Request
) -> Iterator[tuple[str, Grid, Header]]:
    for name in names:
        grid = book.grid(name, request.header_row)
        if len(names) > 1 and len(grid.head) < (request.header_row or 0):
            continue
        if header := find_header(grid.head, request.wanted, request.header_row):
            yield name, grid, header


def _from_grid(grid: Grid, header: Header, request: _Request, sep: str | None) -> Table:
    rules = request.rules
    names = [name or f"column_{position + 1}" for position, name in enumerate(header.names)]
    kinds = (rules.kinds or {}).items()
    labelled = [*rules.categorical, *(name for name, kind in kinds if kind == "category")]
    keys = {name_key(name) for name in labelled}
    body = grid.body(header.start, {p for p, name in enumerate(names) if name_key(name) in keys})
    region = extract_table(body, header, request.wanted, request.targets)
    table = parse_columns(region, rules, sep=sep, shown=body.decimal)
    return replace(table, header_row=None if header.row is None else header.row + 1)


def _read_parquet(path: Path) -> pd.DataFrame:
    try:
        from pyarrow import ArrowException, parquet
    except ImportError as error:
        raise GPStudioError("tables.file.needs-pyarrow", file=path.name) from error
    try:
        layout = parquet.read_metadata(path)
        check_shape(layout.num_rows, layout.num_columns, FILE_CELLS)
        return pd.read_parquet(path)
    except ArrowException as error:
        raise GPStudioError("tables.file.damaged", file=path.name, detail=str(error)) from error


def _from_frame(frame: pd.DataFrame, rules: CellOptions) -> Table:
    if frame.empty:
        raise GPStudioError("tables.file.no-rows")
    check_shape(len(frame), len(frame.columns), FILE_CELLS)
    given = [" ".join(map(tidy_name, n)) if isinstance(n, tuple) else str(n) for n in frame.columns]
    names, notes = unique_names([name or f"column_{p + 1}" for p, name in enumerate(given)])
    series = dict(zip(names, (values for _, values in frame.items()), strict=True))
    declared = [name for name in names if isinstance(series[name].dtype, pd.CategoricalDtype)]
    columns = [RawColumn(name, _cells(values)) for name, values in series.items()]
    region = Region(columns, np.arange(1, len(frame) + 1), tuple(notes))
    return parse_columns(region, replace(rules, categorical=(*rules.categorical, *declared)))


def _cells(values: pd.Series) -> Cells:
    if values.dtype.kind in "iuf":
        return np.asarray(values.to_numpy(float, na_value=np.nan, copy=True))
    cells = np.asarray(values.to_numpy(object, na_value=None, copy=True))
    if values.dtype == object:
        # Lists and the like cannot be told apart by hashing, but their text can.
        cells[:] = [cell if pd.api.types.is_scalar(cell) else str(cell) for cell in cells]
    return cells
