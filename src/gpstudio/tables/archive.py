"""What must be known of a zipped workbook that calamine does not tell."""

import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, iterparse
from zipfile import ZipFile

from gpstudio.tables.size_limits import SHEET_CELLS, check_shape, check_unpacked

Merge = tuple[tuple[int, int], tuple[int, int]]  # first and last (row, column), from 0

_BLOCK = 1 << 22
_FILLED_BEYOND_Z = re.compile(rb' r="([A-Z]{2,3})\d+"[^>/]*>')
_FILLED_ROW = re.compile(rb' r="[A-Z]{1,3}(\d{1,9})"[^>/]*>')
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def check_archive(path: Path) -> None:
    """Refuse a workbook that would fill the memory, before it is parsed."""
    with ZipFile(path) as archive:
        members = archive.infolist()
        check_unpacked(sum(member.file_size for member in members), path.stat().st_size)
        for member in members:
            if member.filename.endswith((".xml", ".bin")):
                # Reading to the end also proves that the declared size is the true one.
                rows, columns = _extent(_blocks(archive, member.filename))
                if "worksheets/" in member.filename:
                    check_shape(rows, columns, SHEET_CELLS)


def is_ods(path: Path) -> bool:
    with ZipFile(path) as archive:
        return "content.xml" in archive.namelist()


def _blocks(archive: ZipFile, name: str) -> Iterator[bytes]:
    with archive.open(name) as stream:
        while block := stream.read(_BLOCK):
            yield block


def _extent(blocks: Iterator[bytes]) -> tuple[int, int]:
    """The rectangle of an xlsx sheet's filled cells: calamine allocates all of it.

    The sheet's own <dimension> also counts cells that are only formatted.
    """
    rows, letters = 0, {b"Z"}
    for block in blocks:
        letters.update(_FILLED_BEYOND_Z.findall(block))
        last = _FILLED_ROW.findall(block[-4096:]) or _FILLED_ROW.findall(block)
        rows = max([rows, *map(int, last)])
    widest = max(letters, key=lambda name: (len(name), name))
    return rows, sum((letter - 64) * 26**place for place, letter in enumerate(reversed(widest)))


def ods_merges(path: Path, sheet: str) -> list[Merge]:
    """The merged ranges of an OpenDocument sheet."""
    with ZipFile(path) as archive:
        if not any(b"-spanned" in block for block in _blocks(archive, "content.xml")):
            return []
        merges: list[Merge] = []
        row = 0
        with archive.open("content.xml") as stream:
            for _, element in iterparse(stream):
                if element.tag == f"{_TABLE}table-row":
                    merges.extend(_merges_in(element, row))
                    row += _count(element, "rows-repeated")
                    element.clear()
                elif element.tag == f"{_TABLE}table":
                    if element.get(f"{_TABLE}name") == sheet:
                        break
                    merges, row = [], 0
    return merges


def _merges_in(cells: Element, row: int) -> Iterator[Merge]:
    column = 0
    for cell in cells:
        height, width = _count(cell, "rows-spanned"), _count(cell, "columns-spanned")
        if height * width > 1:
            yield (row, column), (row + height - 1, column + width - 1)
        column += _count(cell, "columns-repeated")


def _count(element: Element, name: str) -> int:
    return int(element.get(f"{_TABLE}number-{name}", 1))
