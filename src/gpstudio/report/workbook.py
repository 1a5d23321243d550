"""Tables as an Excel workbook. Text stays text, whatever it starts with."""

import io
import math
from collections.abc import Callable, Iterable, Mapping
from datetime import date, datetime, time
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xlsxwriter

from gpstudio.errors import GPStudioError
from gpstudio.report import formatting
from gpstudio.report.blocks import Sheet, Table

# Excel's own limits.
MOST_ROWS, MOST_COLUMNS, LONGEST_TEXT = 1_048_575, 16_384, 32_767

_WIDEST, _WIDEST_PROSE, _WIDEST_HEADER = 60, 110, 26
_ON_ONE_SCREEN = 30  # rows; the notes of a longer table go above it, where they are seen
_LINE_HEIGHT = 15.0
_CAPTION = {"bold": True, "font_size": 12, "valign": "vcenter"}
_HEADER = {"bold": True, "bg_color": "#E8EEF4", "top": 1, "bottom": 1, "text_wrap": True}
_LEFT = {"align": "left", "indent": 1}  # clear of the numbers before it
_RIGHT = {"align": "right"}
_NOTE = {"font_color": "#595959", "font_size": 10}


def write_frames(
    path: Path, frames: Mapping[str, pd.DataFrame], percent: tuple[str, ...] = ()
) -> None:
    """Write each frame to a sheet of that name, unrounded, with its header in the first row."""
    for frame in frames.values():
        if len(frame) > MOST_ROWS or frame.shape[1] > MOST_COLUMNS or has_overlong_text(frame):
            raise GPStudioError("report.too-big-for-excel", path=str(path))
    tables = (
        Table(name, "", frame, rounding="none", percent=percent) for name, frame in frames.items()
    )
    write_workbook(path, [Sheet(table.name, (table,)) for table in tables])


def has_overlong_text(frame: pd.DataFrame) -> bool:
    columns = (values for _, values in frame.items() if values.dtype.kind == "O")
    return any(
        isinstance(value, str) and len(value) > LONGEST_TEXT
        for values in (frame.columns, *columns)
        for value in values.tolist()
    )


def write_workbook(path: Path, sheets: Iterable[Sheet]) -> None:
    """Each table's title, if it has one, stands in the row above its header."""
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True, "remove_timezone": True}) as book:
        formats = _Formats(book)
        for sheet in sheets:
            _SheetWriter(book.add_worksheet(sheet.name), formats).write(sheet)
    # XlsxWriter would wrap a full disk in an error of its own, and leave the file open.
    path.write_bytes(buffer.getvalue())


class _Formats:
    """One Excel format for each set of properties."""

    def __init__(self, book: Any) -> None:
        self._book = book
        self._made: dict[tuple[object, ...], Any] = {}
        self.number = cache(self._number)

    def __call__(self, **properties: object) -> Any:
        key = tuple(properties.items())
        if key not in self._made:
            self._made[key] = self._book.add_format({"valign": "vcenter", **properties})
        return self._made[key]

    def _number(self, size: float) -> Any:
        places = formatting.decimals(size)
        pattern = "0.000E+00" if places is None else f"0.{'0' * places}".rstrip(".")
        return self(num_format=pattern, **_RIGHT)


class _SheetWriter:
    def __init__(self, page: Any, formats: _Formats) -> None:
        self.page = page
        self.formats = formats
        self.widths: list[float] = []
        self.lines: dict[int, int] = {}  # of text, in each row that wraps

    def write(self, sheet: Sheet) -> None:
        self.widths = _column_widths(sheet.tables)
        for column, width in enumerate(self.widths):
            self.page.set_column(column, column, width)
        row = 0
        for table in sheet.tables:
            row = self._table(table, row) + 1
        # Excel sizes a wrapped row by itself only once it is edited.
        for row, lines in self.lines.items():
            self.page.set_row(row, min(lines * _LINE_HEIGHT + 5, 400))
        self._arrange(sheet)

    def _arrange(self, sheet: Sheet) -> None:
        first = sheet.tables[0]
        header = 1 if first.title else 0
        if len(sheet.tables) == 1:
            self.page.freeze_panes(header + 1, 0)
            self.page.repeat_rows(header)
            if len(first.frame) > _ON_ONE_SCREEN:
                self.page.autofilter(header, 0, header + len(first.frame), len(self.widths) - 1)
        self.page.set_paper(9)  # A4
        if sum(self.widths) > 85:
            self.page.set_landscape()
        if sum(self.widths) < 260:
            self.page.fit_to_pages(1, 0)
        if sheet.opens:
            self.page.activate()
            self.page.set_first_sheet()  # scrolls its tab into view
            self.page.hide_gridlines(2)

    def _table(self, table: Table, top: int) -> int:
        """Write a table from row `top`, and return the first row after it."""
        if table.title:
            self._text(top, 0, table.title, self.formats(**_CAPTION))
            self.page.set_row(top, 24)
        header = top + bool(table.title)
        for column, (name, values) in enumerate(table.frame.items()):
            style = self.formats(**_HEADER, **_alignment(values))
            self._wrapped(header, column, str(name), style)
            self._column(table, str(name), values, header + 1, column)
            if name in table.number_formats:  # also for the cells that are yet to be filled in
                style = self.formats(num_format=table.number_formats[name], **_RIGHT)
                self.page.set_column(column, column, self.widths[column], style)
                for row in np.flatnonzero(values.isna()).tolist():
                    self.page.write_blank(header + 1 + row, column, None, style)
        end = header + 1 + len(table.frame)
        if len(table.frame) > _ON_ONE_SCREEN and top == 0:
            self._notes_beside_title(table)
            return end
        return self._notes_below(table, end)

    def _column(self, table: Table, name: str, values: pd.Series, top: int, column: int) -> None:
        if table.grouped:
            self._grouped_column(table, values, top, column)
            return
        write: Callable[..., None] = self._link if name in table.links else self._cell
        if isinstance(values.dtype, np.dtype) and values.dtype.kind in "if":
            write = self.page.write_number if (values.abs() < 1e15).all() else write
        styles = self._number_styles(table, name, values)
        for row, (value, style) in enumerate(zip(values.tolist(), styles, strict=True), top):
            write(row, column, value, style)

    def _number_styles(self, table: Table, name: str, values: pd.Series) -> list[Any]:
        if pattern := "0.0%" if name in table.percent else table.number_formats.get(name):
            return [self.formats(num_format=pattern, **_RIGHT)] * len(values)
        unrounded = self.formats(**_alignment(values))
        if table.rounding == "none":
            return [unrounded] * len(values)
        return [
            self.formats.number(value if size is None else size)
            if isinstance(value, float)
            else unrounded
            for value, size in zip(values.tolist(), formatting.sizes(table, values), strict=True)
        ]

    def _grouped_column(self, table: Table, values: pd.Series, top: int, column: int) -> None:
        starts = table.frame.iloc[:, 0].notna()
        for row, (text, start) in enumerate(zip(values.fillna(""), starts, strict=True), top):
            rule = {"top": int(start and row > top), "top_color": "#D5DBE1"}
            style = self.formats(**rule, bold=column == 0, text_wrap=True, **_LEFT)
            self._wrapped(row, column, text, style)

    def _link(self, row: int, column: int, name: str, _: None) -> None:
        style = self.formats(font_color="#0563C1", underline=1, **_LEFT)
        self.page.write_url(row, column, f"external:{name}", style, name)

    def _cell(self, row: int, column: int, value: Any, style: Any) -> None:
        if isinstance(value, str):
            long = formatting.width(value) > self.widths[column] - 3 or "\n" in value
            write = self._wrapped if long else self._text
            write(row, column, value, self.formats(text_wrap=long, **_LEFT))
        elif pd.isna(value) is True:
            return
        elif isinstance(value, bool | np.bool_):
            self.page.write_boolean(row, column, bool(value))
        elif _is_excel_number(value):
            self.page.write_number(row, column, value, style)
        elif isinstance(value, date) and value.year > 1900:
            timed = isinstance(value, datetime) and value.time() != time()
            pattern = "yyyy-mm-dd hh:mm:ss" if timed else "yyyy-mm-dd"
            self.page.write_datetime(row, column, value, self.formats(num_format=pattern, **_RIGHT))
        else:
            self._cell(row, column, str(value), None)

    def _text(self, row: int, column: int, text: str, style: Any) -> None:
        self.page.write_string(row, column, text[:LONGEST_TEXT], style)

    def _wrapped(self, row: int, column: int, text: str, style: Any) -> None:
        self._text(row, column, text, style)
        self.lines[row] = max(self.lines.get(row, 1), _lines(text, self.widths[column]))

    def _notes_beside_title(self, table: Table) -> None:
        if table.notes:
            edges = np.cumsum([*self.widths, *[8.0] * 20])
            column = int(np.searchsorted(edges, 1.2 * formatting.width(table.title))) + 1
            self._text(0, column, " ".join(table.notes), self.formats(**_NOTE))

    def _notes_below(self, table: Table, end: int) -> int:
        # A blank row keeps the notes out of the range that Excel sorts and filters.
        last = max(int(np.searchsorted(np.cumsum(self.widths), 90)), 1)
        span = sum([*self.widths, 8.0][: last + 1])
        for row, note in enumerate(table.notes, end + 1):
            style = self.formats(**_NOTE, text_wrap=True, valign="top")
            self.page.merge_range(row, 0, row, last, "", style)
            self._text(row, 0, note, style)
            self.lines[row] = _lines(note, span)
        return end + len(table.notes) + bool(table.notes)


def _is_excel_number(value: object) -> bool:
    """Excel keeps 15 digits, so a longer whole number, which is an identifier, goes as text."""
    if isinstance(value, int | np.integer):
        return abs(int(value)) < 10**15
    return isinstance(value, float | np.floating) and math.isfinite(value)


def _alignment(values: pd.Series) -> Mapping[str, object]:
    """Numbers stand on the right, unless they share their column with text."""
    worded = values.dtype.kind == "O" and any(isinstance(cell, str) for cell in values.head(500))
    return _LEFT if worded else _RIGHT


def _lines(value: str, width: float) -> int:
    return sum(
        math.ceil(max(formatting.width(line), 1) / (width - 3)) for line in value.split("\n")
    )


def _column_widths(tables: Iterable[Table]) -> list[float]:
    widths: dict[int, float] = {}
    for table in tables:
        widest = _WIDEST_PROSE if table.frame.shape[1] <= 2 else _WIDEST
        for column, (name, values) in enumerate(table.frame.items()):
            header = min(formatting.width(str(name)) + 2, _WIDEST_HEADER)
            cells = max(map(_cell_width, values.head(200).tolist()), default=0)
            widths[column] = max(widths.get(column, 6), header, min(cells, widest))
    return [width + 4.0 for width in widths.values()]


def _cell_width(value: object) -> int:
    return min(len(str(value)), 9) if isinstance(value, float) else formatting.width(str(value))
