"""From a text file, or the right sheet of a workbook, to a table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from gpstudio.errors import GPStudioError
from gpstudio.locales import message
from gpstudio.tables.cells import as_text
from gpstudio.tables.grid import Grid
from gpstudio.tables.header import Header, find_header
from gpstudio.tables.layout import extract_table
from gpstudio.tables.names import (
    matching,
    name_key,
    some,
)
from gpstudio.tables.options import ParseOptions
from gpstudio.tables.parsing import parse_columns
from gpstudio.tables.table import Table
from gpstudio.tables.text_file import TextGrid
from gpstudio.tables.verbatim import verbatim_frame
from gpstudio.tables.workbook import Workbook


@dataclass(frozen=True)
class Request:
    path: Path
    header_row: int | None
    options: ParseOptions
    unmeasured: str | None
    verbatim: bool


def read_text_table(request: Request, encoding: str | None, sep: str | None) -> Table:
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


def read_sheet_table(book: Workbook, sheet: str | int | None, request: Request) -> Table:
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
    book: Workbook, names: Sequence[str], request: Request
) -> Iterator[tuple[str, Grid, Header]]:
    for name in names:
        grid = book.grid(name, request.header_row)
        if len(names) > 1 and len(grid.head) < (request.header_row or 0):
            continue
        if header := find_header(grid.head, request.options.wanted_keys, request.header_row):
            yield name, grid, header


def _is_new(grid: Grid, header: Header, request: Request) -> bool:
    """Whether most of the sheet's rows are yet to be measured."""
    if request.unmeasured is None or not (found := matching(header.names, request.unmeasured)):
        return True
    position = header.names.index(found[0])
    measured = sum(bool(as_text(row[position])) for row in grid.head[header.start :])
    return 2 * measured <= header.data_rows


def _from_grid(grid: Grid, header: Header, request: Request, sep: str | None) -> Table:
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
    named = zip(table.frame.columns, region.columns, strict=False)
    percent = tuple(name for name, column in named if column.unit == "%")
    return replace(table, written=verbatim_frame(table, cells), written_percent=percent)
