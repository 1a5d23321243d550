"""What a sheet's XML holds and calamine does not tell: % formats, unsaved formulas, ods merges."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree.ElementTree import Element, fromstring, iterparse
from zipfile import ZipFile

from gpstudio.tables.archive import blocks
from gpstudio.tables.cells import column_position

Merge = tuple[tuple[int, int], tuple[int, int]]  # first and last (row, column), from 0
RowsByColumn = defaultdict[int, list[int]]

_PERCENT_FORMATS = {"9", "10"}  # built in
_LITERAL = re.compile(r'"[^"]*"|\\.')
_FORMULA = re.compile(
    rb'<c r="([A-Z]+)(\d+)"([^>]*)><f\b[^>]*?(?:/>|>[^<]*</f>)(?:<v>([^<]*)</v>)?'
)
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"


@dataclass(frozen=True)
class SheetDetails:
    merges: list[Merge] = field(default_factory=list)
    percent: RowsByColumn = field(default_factory=lambda: defaultdict(list))
    unsaved: RowsByColumn = field(default_factory=lambda: defaultdict(list))


def sheet_details(path: Path, sheet: str) -> SheetDetails:
    with ZipFile(path) as archive:
        members = set(archive.namelist())
        if "content.xml" in members:
            return _from_ods(archive, sheet)
        if {"xl/workbook.xml", "xl/_rels/workbook.xml.rels"} <= members:
            return _from_xlsx(archive, sheet)
    return SheetDetails()


def _from_xlsx(archive: ZipFile, sheet: str) -> SheetDetails:
    book = fromstring(archive.read("xl/workbook.xml"))
    details = SheetDetails()
    if (member := _member(archive, book, sheet)) is None:
        return details
    styles = "|".join(_percent_styles(archive)).encode()
    percent = re.compile(rb'<c r="([A-Z]+)(\d+)"[^>]*? s="(?:%b)"[^>/]*>' % styles)
    formulas = []
    for block in _whole_rows(archive, member):
        for letters, row in percent.findall(block) if styles else ():
            details.percent[column_position(letters.decode())].append(int(row) - 1)
        formulas += _FORMULA.findall(block) if b"<f" in block else []
    # XlsxWriter saves 0 for every formula, and asks the spreadsheet to calculate on opening.
    recalculates = any(each.get("fullCalcOnLoad") for each in book.iterfind("{*}calcPr"))
    placeholders = recalculates and all(value in (b"", b"0") for *_, value in formulas)
    for letters, row, attributes, value in formulas:
        if (placeholders or not value) and b't="str"' not in attributes:
            details.unsaved[column_position(letters.decode())].append(int(row) - 1)
    return details


def _member(archive: ZipFile, book: Element, sheet: str) -> str | None:
    """The file in the archive that holds this sheet."""
    entries = (entry for entry in book.iterfind(".//{*}sheet") if entry.get("name") == sheet)
    ids = [value for entry in entries for key, value in entry.items() if key.endswith("}id")]
    links = fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = (link.get("Target", "") for link in links if link.get("Id") in ids)
    members = (posixpath.normpath(posixpath.join("/xl", target))[1:] for target in targets)
    return next((member for member in members if member in archive.namelist()), None)


def _percent_styles(archive: ZipFile) -> list[str]:
    if "xl/styles.xml" not in archive.namelist():
        return []
    styles = fromstring(archive.read("xl/styles.xml"))
    formats = _PERCENT_FORMATS | {
        each.get("numFmtId")
        for each in styles.iterfind("{*}numFmts/{*}numFmt")
        if "%" in _LITERAL.sub("", each.get("formatCode", ""))
    }
    cell_styles = enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
    return [str(index) for index, style in cell_styles if style.get("numFmtId") in formats]


def _whole_rows(archive: ZipFile, member: str) -> Iterator[bytes]:
    rest = b""
    for block in blocks(archive, member):
        rows, _, rest = (rest + block).rpartition(b"</row>")
        yield rows


def _from_ods(archive: ZipFile, sheet: str) -> SheetDetails:
    details, row = SheetDetails(), 0
    if not any(b"-spanned" in b or b"percentage" in b for b in blocks(archive, "content.xml")):
        return details
    with archive.open("content.xml") as stream:
        for _, element in iterparse(stream):
            if element.tag == f"{_TABLE}table-row":
                _add_ods_row(details, element, row)
                row += _count(element, "rows-repeated")
                element.clear()
            elif element.tag == f"{_TABLE}table":
                if element.get(f"{_TABLE}name") == sheet:
                    break
                details, row = SheetDetails(), 0
    return details


def _add_ods_row(details: SheetDetails, cells: Element, row: int) -> None:
    column = 0
    for cell in cells:
        height, width = _count(cell, "rows-spanned"), _count(cell, "columns-spanned")
        if height * width > 1:
            details.merges.append(((row, column), (row + height - 1, column + width - 1)))
        end = column + _count(cell, "columns-repeated")
        for position in range(column, end) if cell.get(_VALUE_TYPE) == "percentage" else ():
            details.percent[position] += range(row, row + _count(cells, "rows-repeated"))
        column = end


def _count(element: Element, name: str) -> int:
    return int(element.get(f"{_TABLE}number-{name}", 1))
