"""`read_table` and `table_from_frame`: the one way in for every table."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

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
    split_names,
    tidy_name,
    unique_names,
)
from gpstudio.tables.options import Missing, Names, ParseOptions, parse_options
from gpstudio.tables.parsing import parse_columns
from gpstudio.tables.size_limits import FILE_CELLS, check_file, check_shape
from gpstudio.tables.table import DateOrder, DecimalMark, Schema, SummaryRows, Table
from gpstudio.tables.text_file import TextGrid
from gpstudio.tables.verbatim import verbatim_frame
from gpstudio.tables.workbook import OLE, SUFFIXES, ZIP, Workbook, open_workbook

# Instruments often name their text files .xls.
_BINARY_SUFFIXES = {*SUFFIXES, ".parquet"} - {".xls"}


def read_table(
    path: str | os.PathLike[str],
    *,
    target: Names = None,
    sheet: str | int | None = None,
    header_row: int | None = None,
    encoding: str | None = None,
    sep: str | None = None,
    decimal: DecimalMark | None = None,
    date_order: DateOrder | None = None,
    missing: Missing = None,
    categorical: Names = (),
    fill_down: Names = (),
    summary_rows: SummaryRows | None = None,
    like: Schema | None = None,
    unmeasured: str | None = None,
    verbatim: bool = False,
    strict: bool = True,
) -> Table:
    """Read a workbook, a delimited text file or a parquet file as a typed table.

    Parameters
    ----------
    path : str or path-like
        The file. It is never changed.
    target : str or list of str, optional
        The columns to predict. The sheet and the row that name them are preferred.
    sheet : str or int, optional
        A sheet's name, or its number from 1.
    header_row : int, optional
        The row of column names, from 1; 0 if there is none.
    encoding, sep : str, optional
        A text file's encoding and separator.
    decimal : {".", ","}, optional
        The decimal mark.
    date_order : {"dmy", "mdy", "ymd"}, optional
        The order of day, month and year.
    missing : str, float or a list of them, optional
        Codes or words that stand for a blank. "none" accepts codes such as -999 as values.
    categorical : list of str, optional
        Columns to read as labels, whatever they look like.
    fill_down : list of str, optional
        Columns in which a blank means the value above. "none" keeps all blanks.
    summary_rows : {"keep", "skip"}, optional
        Keep every row, or skip all that are named as totals. By default, arithmetic decides.
    like : dict, optional
        ``Table.schema(names)`` of a first file. Those columns get its types, labels and units,
        and no other column is interpreted.
    unmeasured : str, optional
        A column. Of sheets that fit equally, the one where it is absent or has blanks is read.
    verbatim : bool, default False
        Also keep the cells as the file wrote them, in ``Table.written``.
    strict : bool, default True
        If False, a column that cannot be read safely is listed in ``Table.problems``.

    Returns
    -------
    Table
        ``.frame`` is the DataFrame, and ``.notes`` lists every change made.

    Raises
    ------
    GPStudioError
        If the file is unreadable or ambiguous. The message names the option that settles it.
    """
    path = Path(path)
    options = parse_options(target, decimal, date_order, missing, categorical, like)
    options = replace(options, fill_down=tuple(listed(fill_down)), summary_rows=summary_rows)
    if header_row is not None and header_row < 0:
        raise GPStudioError("tables.option.header-row", row=header_row)
    request = _Request(path, header_row, options, unmeasured, verbatim)
    with _signature(path) as signature:
        if signature.startswith(b"PAR1"):
            table = _from_frame(_read_parquet(path), options, verbatim)
        elif signature.startswith((ZIP, OLE)):
            with open_workbook(path, signature) as book:
                table = _from_workbook(book, sheet, request)
        elif path.suffix.lower() in _BINARY_SUFFIXES:
            raise GPStudioError("tables.file.not-that-format", file=path.name, suffix=path.suffix)
        else:
            table = _from_text(request, encoding, sep)
    return _checked(table, options, strict)


def table_from_frame(
    frame: pd.DataFrame,
    *,
    target: Names = None,
    decimal: DecimalMark | None = None,
    date_order: DateOrder | None = None,
    missing: Missing = None,
    categorical: Names = (),
    like: Schema | None = None,
    verbatim: bool = False,
    strict: bool = True,
) -> Table:
    """Type a DataFrame's cells as `read_table` does a file's. Every row and column is kept."""
    options = parse_options(target, decimal, date_order, missing, categorical, like)
    return _checked(_from_frame(frame, options, verbatim), options, strict)


def sheet_names(path: str | os.PathLike[str]) -> tuple[str, ...]:
    """The sheets of a workbook, or none for a file of another format."""
    with _signature(Path(path)) as signature:
        if not signature.startswith((ZIP, OLE)):
            return ()
        with open_workbook(Path(path), signature) as book:
            return book.names


@dataclass(frozen=True)
class _Request:
    path: Path
    header_row: int | None
    options: ParseOptions
    unmeasured: str | None
    verbatim: bool


def _checked(table: Table, options: ParseOptions, strict: bool) -> Table:
    frame = table.frame
    for name in split_names(frame.columns, options.targets):
        if not matching(frame.columns, name) and matching(map(as_text, frame.iloc[:200, 0]), name):
            raise GPStudioError("tables.column.is-row", name=name)
        find_column(frame.columns, name)
    if strict:
        table.require(frame.columns)
    return table


@contextmanager
def _signature(path: Path) -> Iterator[bytes]:
    """The file's first bytes. System errors within the block are worded for the user."""
    try:
        if path.is_dir():
            raise GPStudioError("tables.file.folder", file=str(path))
        check_file(path)
        with path.open("rb") as stream:
            signature = stream.read(len(ZIP))
        if not signature:
            raise GPStudioError("tables.file.empty", file=path.name)
        yield signature
    except OSError as error:
        key = "absent" if isinstance(error, FileNotFoundError) else "unreadable"
        raise GPStudioError(f"tables.file.{key}", file=str(path), detail=error.strerror) from error


def _from_text(request: _Request, encoding: str | None, sep: str | None) -> Table:
    grid = TextGrid(
        request.path,
        encoding=encoding,
        sep=sep,
        decimal=request.options.decimal,
        header_row=request.header_row,
    )
    header = find_header(grid.head, request.options.wanted_keys, request.header_row)
    if header is None:
        raise GPStudioError("tables.file.empty", file=request.path.name)
    table = _from_grid(grid, header, request, grid.sep)
    guessed = encoding is None and not grid.encoding.startswith("utf")
    notes = [message("tables.note.encoding", encoding=grid.encoding)] if guessed else []
    layout = replace(table, encoding=grid.encoding, encodings=grid.encodings, sep=grid.sep)
    return replace(layout, notes=(*notes, *table.notes))


def _from_workbook(book: Workbook, sheet: str | int | None, request: _Request) -> Table:
    visible_first = sorted(book.names, key=book.hidden.__contains__)
    names = visible_first if sheet is None else [book.find(sheet)]
    keys = request.options.wanted_keys
    best: tuple[tuple[int, ...], str, Grid, Header] | None = None
    for name, grid, header in _sheets(book, names, request):
        held = len(keys.intersection(map(name_key, header.names)))
        columns = sum(map(bool, header.names)) if header.row is not None else len(header.numeric)
        tabular = (columns > 1) + bool(header.numeric) + (header.data_rows > 2)
        fit = 3 if keys and held == len(keys) else tabular
        shown = name not in book.hidden
        merit = (header.data_rows > 0, held, fit, shown and _is_new(grid, header, request))
        if best is None or merit > best[0]:
            best = merit, name, grid, header
        if merit == (True, len(keys), 3, True):
            break
    if best is None and sheet is not None:
        raise GPStudioError("tables.file.empty-sheet", sheet=names[0], sheets=some(book.names))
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
        if header := find_header(grid.head, request.options.wanted_keys, request.header_row):
            yield name, grid, header


def _is_new(grid: Grid, header: Header, request: _Request) -> bool:
    """Whether most of the sheet's rows are yet to be measured."""
    if request.unmeasured is None or not (found := matching(header.names, request.unmeasured)):
        return True
    position = header.names.index(found[0])
    measured = sum(bool(as_text(row[position])) for row in grid.head[header.start :])
    return 2 * measured <= header.data_rows


def _from_grid(grid: Grid, header: Header, request: _Request, sep: str | None) -> Table:
    options = request.options
    names = [name or f"column_{position + 1}" for position, name in enumerate(header.names)]
    known = (name for name, column in (options.like or {}).items() if column.kind == "category")
    keys = {name_key(name) for name in (*options.categorical, *known)}
    body = grid.body(header.start, {p for p, name in enumerate(names) if name_key(name) in keys})
    region = extract_table(body, header, options)
    table = parse_columns(region, options, sep=sep, shown=body.decimal)
    table = replace(table, header_row=None if header.row is None else header.row + 1)
    if not request.verbatim:
        return table
    if body.parsed:
        body = grid.body(header.start, range(len(names)))
    rows = region.source_rows - header.start - 1
    cells = [body.columns[column.position or 0][rows] for column in region.columns]
    return replace(table, written=verbatim_frame(table, cells))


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


def _from_frame(frame: pd.DataFrame, options: ParseOptions, verbatim: bool) -> Table:
    if frame.empty:
        raise GPStudioError("tables.file.no-rows")
    check_shape(len(frame), len(frame.columns), FILE_CELLS)
    given = [" ".join(map(tidy_name, n)) if isinstance(n, tuple) else str(n) for n in frame.columns]
    names, notes = unique_names([name or f"column_{p + 1}" for p, name in enumerate(given)])
    series = dict(zip(names, (values for _, values in frame.items()), strict=True))
    declared = [name for name in names if isinstance(series[name].dtype, pd.CategoricalDtype)]
    columns = [RawColumn(name, _cells(values)) for name, values in series.items()]
    region = Region(columns, np.arange(1, len(frame) + 1), tuple(notes))
    table = parse_columns(region, replace(options, categorical=(*options.categorical, *declared)))
    if not verbatim:
        return table
    written = frame.reset_index(drop=True).set_axis(table.frame.columns[: len(names)], axis=1)
    return replace(table, written=written)


def _cells(values: pd.Series) -> Cells:
    if values.dtype.kind in "iuf":
        return np.asarray(values.to_numpy(float, na_value=np.nan, copy=True))
    cells = np.array(values.astype(object), dtype=object)
    cells[np.asarray(values.isna())] = None
    if values.dtype == object and pd.api.types.infer_dtype(cells) != "string":
        # Lists and the like cannot be told apart by hashing, but their text can.
        cells[:] = [cell if pd.api.types.is_scalar(cell) else str(cell) for cell in cells]
    return cells
