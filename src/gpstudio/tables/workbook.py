"""xlsx, xls, xlsb and ods."""

import shutil
import zlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

import numpy as np
import python_calamine as calamine

from gpstudio.errors import GPStudioError
from gpstudio.tables.archive import Merge, check_archive, is_ods, ods_merges
from gpstudio.tables.cells import as_floats
from gpstudio.tables.grid import Body, Row, take_head
from gpstudio.tables.names import matching, some
from gpstudio.tables.size_limits import SHEET_CELLS, check_shape

ZIP, OLE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".ods", ".xls")


class SheetGrid:
    def __init__(
        self, rows: Sequence[Row], merges: Sequence[Merge], header_row: int | None
    ) -> None:
        self._rows = rows
        self._merges = merges
        self.head = take_head(rows, header_row or 0)

    def body(self, start: int, as_written: Collection[int]) -> Body:
        cells = np.array(self._rows[start:], dtype=object).reshape(-1, len(self.head[0]))
        merged: set[int] = set()
        for (top, left), (bottom, right) in self._merges:
            if not (0 <= top - start < len(cells) and left < cells.shape[1]):
                continue
            value = cells[top - start, left]
            # Text merged sideways is a heading or a note, not a value of each column.
            last = left if isinstance(value, str) else right
            if value is not None and (bottom > top or last > left):
                cells[top - start : bottom - start + 1, left : last + 1] = value
                merged.update(range(left, last + 1))
        columns = [cells if (floats := as_floats(cells)) is None else floats for cells in cells.T]
        return Body(columns, merged=frozenset(merged))


class Workbook:
    """An open workbook. Sheets are parsed only when asked for."""

    def __init__(self, path: Path, book: calamine.CalamineWorkbook, *, ods: bool) -> None:
        self._path, self._book, self._ods = path, book, ods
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
            merges = ods_merges(self._path, name) if self._ods else sheet.merged_cell_ranges
            rows = sheet.to_python(skip_empty_area=False, empty_as_none=True)
        return SheetGrid(rows, merges, header_row)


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
        yield Workbook(path, book, ods=signature.startswith(ZIP) and is_ods(path))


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
