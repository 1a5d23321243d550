"""Checks on a zipped workbook, made before calamine parses it."""

import re
from collections.abc import Iterator
from pathlib import Path
from zipfile import ZipFile

from gpstudio.errors import GPStudioError
from gpstudio.tables.cells import column_position
from gpstudio.tables.size_limits import SHEET_CELLS, check_shape, check_unpacked

_BLOCK = 1 << 22
_FILLED_BEYOND_Z = re.compile(rb' r="([A-Z]{2,3})\d+"[^>/]*>')
_FILLED_ROW = re.compile(rb' r="[A-Z]{1,3}(\d{1,9})"[^>/]*>')


def check_archive(path: Path) -> None:
    """Refuse an archive that is no workbook, or one that would fill the memory."""
    with ZipFile(path) as archive:
        members = archive.infolist()
        if not any(member.filename.endswith((".xml", ".bin")) for member in members):
            raise GPStudioError("tables.file.zip", file=path.name)
        check_unpacked(sum(member.file_size for member in members), path.stat().st_size)
        for member in members:
            if member.filename.endswith((".xml", ".bin")):
                # Reading to the end also proves that the declared size is the true one.
                rows, columns = _extent(blocks(archive, member.filename))
                if "worksheets/" in member.filename:
                    check_shape(rows, columns, SHEET_CELLS)


def blocks(archive: ZipFile, name: str) -> Iterator[bytes]:
    with archive.open(name) as stream:
        while block := stream.read(_BLOCK):
            yield block


def _extent(content: Iterator[bytes]) -> tuple[int, int]:
    """The rectangle of an xlsx sheet's filled cells: calamine allocates all of it.

    The sheet's own <dimension> also counts cells that are only formatted.
    """
    rows, letters = 0, {b"Z"}
    for block in content:
        letters.update(_FILLED_BEYOND_Z.findall(block))
        last = _FILLED_ROW.findall(block[-4096:]) or _FILLED_ROW.findall(block)
        rows = max([rows, *map(int, last)])
    widest = max(letters, key=lambda name: (len(name), name))
    return rows, column_position(widest.decode()) + 1
