"""`read_table` and `table_from_frame`: the one way in for every table."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pandas as pd

from gpstudio.errors import GPStudioError
from gpstudio.tables.cells import as_text
from gpstudio.tables.frames import parse_frame, read_parquet
from gpstudio.tables.names import (
    find_column,
    listed,
    matching,
    split_names,
)
from gpstudio.tables.options import Missing, Names, ParseOptions, parse_options
from gpstudio.tables.size_limits import check_file
from gpstudio.tables.sources import Request, read_sheet_table, read_text_table
from gpstudio.tables.table import DateOrder, DecimalMark, Schema, SummaryRows, Table
from gpstudio.tables.workbook import OLE, SUFFIXES, ZIP, open_workbook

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
    request = Request(path, header_row, options, unmeasured, verbatim)
    with _signature(path) as signature:
        if signature.startswith(b"PAR1"):
            table = parse_frame(read_parquet(path), options, verbatim)
        elif signature.startswith((ZIP, OLE)):
            with open_workbook(path, signature) as book:
                table = read_sheet_table(book, sheet, request)
        elif path.suffix.lower() in _BINARY_SUFFIXES:
            raise GPStudioError("tables.file.not-that-format", file=path.name, suffix=path.suffix)
        else:
            table = read_text_table(request, encoding, sep)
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
    return _checked(parse_frame(frame, options, verbatim), options, strict)


def sheet_names(path: str | os.PathLike[str]) -> tuple[str, ...]:
    """The sheets of a workbook, or none for a file of another format."""
    with _signature(Path(path)) as signature:
        if not signature.startswith((ZIP, OLE)):
            return ()
        with open_workbook(Path(path), signature) as book:
            return book.names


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
