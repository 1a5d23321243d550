"""xlsx, xls, xlsb and ods."""

import shutil
import zlib
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile

import numpy as np
import python_calamine as calamine

from gpstudio.errors import GPStudioError
from gpstudio.tables.archive import check_archive
from gpstudio.tables.cells import UNSAVED, Cells, as_floats
from gpstudio.tables.grid import Body, Row, take_head
from gpstudio.tables.names import matching, some
from gpstudio.tables.sheet_xml import Merge, SheetDetails, sheet_details
from gpstudio.tables.size_limits import SHEET_CELLS, check_shape

ZIP, OLE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".ods", ".xls")


class SheetGrid:
    def __init__(
        self, rows: Sequence[Row], details: Callable[[], SheetDetails], header_row: int | None
    ) -> None:
        self._rows = rows
        self._details = details  # read only for the sheet that is chosen
        self.head = take_head(rows, header_row or 0)

    def body(self, start: int, as_written: Collection[int]) -> Body:
        cells = np.array(self._rows[start:], dtype=object).reshape(-1, len(self.head[0]))
        details = self._details()

        def inside(rows: list[int]) -> list[int]:
            return [row - start for row in rows if 0 <= row - start < len(cells)]

        for position, rows in details.unsaved.items():
            cells[inside(rows), position : position + 1] = UNSAVED
        merged = _spread_merges(cells, details.merges, start)
        percent = (
            position
            for position, rows in details.percent.items()
            if position < cells.shape[1] and _are_most_numbers(cells[:, position], inside(rows))
        )
        columns = [cells if (floats := as_floats(cells)) is None else floats for cells in cells.T]
        return Body(columns, merged=merged, percent=frozenset(percent))


def _spread_merges(cells: Cells, merges: Sequence[Merge], start: int) -> frozenset[int]:
    """Give each covered cell its merged cell's value, and return the columns changed."""
    merged: set[int] = set()
    for (top, left), (bottom, right) in merges:
        if not (0 <= top - start < len(cells) and left < cells.shape[1]):
            continue
        value = cells[top - start, left]
        # Text merged sideways is a heading or a note, not a value of each column.
        last = left if isinstance(value, str) else right
        if value is not None and (bottom > top or last > left):
            cells[top - start : bottom - start + 1, left : last + 1] = value
            merged.update(range(left, last + 1))
    return frozenset(merged)


def _are_most_numbers(cells: Cells, rows: list[int]) -> bool:
    numbers = np.array([type(cell) in (int, float) for cell in cells.tolist()], dtype=bool)
    return bool(2 * numbers[rows].sum() > numbers.sum())


class Workbook:
    """An open workbook. Sheets are parsed only when asked for."""

    def __init__(self, path: Path, book: calamine.CalamineWorkbook, *, zipped: bool) -> None:
        self._path, self._book, self._zipped = path, book, zipped
        self._ods = zipped and _is_ods(path)
        sheets = [s for s in book.sheets_metadata if s.typ == calamine.SheetTypeEnum.WorkSheet]
        self.names = tuple(sheet.name for sheet in sheets)
        self.hidden = {s.name for s in sheets if s.visible != calamine.SheetVisibleEnum.Visible}

    def find(self, wanted: str | int) -> str:
        """A sheet by its name, or else by its number from 1."""
        if found := matching(self.names, str(wanted)):
            return found[0]
        if str(wanted).isdecimal() and 1 <= int(wanted) <= len(self.names):
            return self.names[int(wanted) - 1]
        raise GPStudioError("tables.option.sheet", sheet=wanted, sheets=some(self.names))

    def grid(self, name: str, header_row: int | None) -> SheetGrid:
        with _refusing_damage(self._path):
            sheet = self._book.get_sheet_by_name(name, load_merged_cells=not self._ods)
            if sheet.end is not None:
                check_shape(sheet.end[0] + 1, sheet.end[1] + 1, SHEET_CELLS)
            rows = sheet.to_python(skip_empty_area=False, empty_as_none=True)

        def details() -> SheetDetails:
            with _refusing_damage(self._path):
                found = sheet_details(self._path, name) if self._zipped else SheetDetails()
            return found if self._ods else replace(found, merges=sheet.merged_cell_ranges)

        return SheetGrid(rows, details, header_row)


@contextmanager
def open_workbook(path: Path, signature: bytes) -> Iterator[Workbook]:
    with _refusing_damage(path):
        if signature.startswith(ZIP):
            check_archive(path)
        try:
            # Given a stream, calamine goes by the content, so a wrong extension does no harm.
            with path.open("rb") as stream:
                book = calamine.CalamineWorkbook.from_filelike(stream)
        except calamine.CalamineError:
            _name_the_fault(path)
            raise
    with book:
        yield Workbook(path, book, zipped=signature.startswith(ZIP))


def _is_ods(path: Path) -> bool:
    with ZipFile(path) as archive:
        return "content.xml" in archive.namelist()


def _name_the_fault(path: Path) -> None:
    """calamine reports a password only for a path with a workbook's extension in lower case."""
    with TemporaryDirectory() as folder:
        suffix = path.suffix.lower() if path.suffix.lower() in SUFFIXES else ".xlsx"
        copy = shutil.copyfile(path, Path(folder, f"copy{suffix}"))
        calamine.CalamineWorkbook.from_path(copy).close()


@contextmanager
def _refusing_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except calamine.PasswordError as error:
        raise GPStudioError("tables.file.password", file=path.name) from error
    except (
        calamine.CalamineError,
        BadZipFile,
        ParseError,
        zlib.error,
        EOFError,
        UnicodeError,
        RuntimeError,
    ) as error:
        raise GPStudioError("tables.file.damaged", file=path.name, detail=str(error)) from error
