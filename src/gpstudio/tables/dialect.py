"""A text file's encoding and separator, and the quirks of the programs that write it."""

import codecs
import re
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import chardet
import numpy as np
from numpy.typing import NDArray

from gpstudio.errors import GPStudioError
from gpstudio.tables.grid import Row

_ENCODINGS = [
    "ascii",
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "utf-16-le",
    "utf-16-be",
    "gb18030",
    "cp1252",
]
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*$', re.MULTILINE)
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x19\x1c-\x1f]")
_OTHER_FORMAT = re.compile(rb'\s*(<[!?]|<(html|table)|%PDF|\{\\rtf|\[?\s*\{\s*")', re.IGNORECASE)
_SAMPLE = 50_000  # bytes
_LETTERS = 4  # of a word, before its first byte beyond ASCII
_FOREIGN_WORD = re.compile(rb"[A-Za-z]{0,%d}[\x80-\xff][A-Za-z\x80-\xff]*" % _LETTERS)
_TELLING_BYTES = 15  # in more, chardet takes a run of full-width digits for cp1252


@dataclass(frozen=True)
class Text:
    data: memoryview  # in UTF-8
    encoding: str  # of the file
    sep: str
    untouched: bool  # `data` is the file, byte for byte


def read_text(path: Path, encoding: str | None, sep: str | None) -> Text:
    saved = np.fromfile(path, np.uint8)  # three times as fast as read_bytes on a large file
    is_ascii = bool(saved.max() < 128)
    encoding = encoding or _encoding(saved, path, is_ascii)
    try:
        encoding = codecs.lookup(encoding).name
        data = original = saved.data
        if encoding != "utf-8":
            data = memoryview(str(data, encoding).encode())
        elif not is_ascii:
            str(data, encoding)  # fail here, and not halfway through the rows
    except (LookupError, UnicodeError) as error:
        raise GPStudioError("tables.file.encoding", file=path.name, encoding=encoding) from error
    start = bytes(data[:_SAMPLE]).removeprefix(codecs.BOM_UTF8)
    if len(_CONTROL.findall(start)) > 2 + len(start) / 100 or _OTHER_FORMAT.match(start):
        raise GPStudioError("tables.file.not-text", file=path.name)
    sample = start.decode("utf-8", "ignore").replace("\0", "")
    sep = _separator(sample, sep, spaces=path.suffix.lower() != ".csv")
    data = _without_debris(data, sep)
    return Text(data, encoding, sep, untouched=data is original)


def _encoding(saved: NDArray[np.uint8], path: Path, is_ascii: bool) -> str:
    sample, telling = saved[:_SAMPLE].tobytes(), _SAMPLE
    # A table is mostly digits and repeats, which mislead a detector made for prose. So it is shown
    # the first words beyond ASCII, once each, unless NULs (UTF-16, binary files) tell more.
    if b"\0" not in sample and not is_ascii:
        start = max(int(np.argmax(saved > 127)) - _LETTERS, 0)
        words = _FOREIGN_WORD.findall(saved[start : start + _SAMPLE].tobytes())
        sample, telling = b" ".join([*dict.fromkeys(words), b""]), _TELLING_BYTES
    found = chardet.detect(sample, max_bytes=telling, include_encodings=_ENCODINGS)["encoding"]
    if found is None:
        raise GPStudioError("tables.file.not-text", file=path.name)
    return "utf-8" if found in ("ascii", "UTF-8-SIG") else found


def _separator(sample: str, given: str | None, *, spaces: bool) -> str:
    if given is None and (hint := _EXCEL_HINT.match(sample)):
        given = hint[1]
    if given is not None:
        sep = _SEPARATOR_NAMES.get(given.lower(), given)
        if len(sep) != 1 or not sep.isascii() or sep in '"\r\n':
            raise GPStudioError("tables.option.sep", sep=given)
        return sep
    import clevercsv  # a tenth of a second that readers of workbooks need not wait

    filled = filter(None, (line.rstrip(",; ") for line in sample.splitlines()))
    lines = "\n".join(islice(filled, 60))
    dialect = clevercsv.Detector().detect(lines, delimiters=list(",;\t|" + " " * spaces))
    return (dialect and dialect.delimiter) or ","


def _without_debris(data: memoryview, sep: str) -> memoryview:
    """Drop NULs, and what a spreadsheet adds to each line when it takes the wrong separator."""
    if np.frombuffer(data, np.uint8).min(initial=1) == 0 or bytes(data[-1:]) == b"\x1a":
        data = memoryview(bytes(data).replace(b"\0", b"").rstrip(b"\x1a"))
    other = b";" if sep == "," else b","
    if re.search(other + rb"[\r\n]", data[:_SAMPLE]):
        lines = [line.rstrip(other) for line in bytes(data).splitlines()]
        data = memoryview(b"\n".join([*lines, b""]))
    return data


def aligned(rows: list[Row]) -> list[Row]:
    """Put the names over their values where a program writes the header one field off."""
    sizes = [len(row) - (list(row[-1:]) == [""]) for row in rows]
    first = next((index for index, row in enumerate(rows) if list(row[:1]) != ["#"]), 0)
    if first and len(widths := set(sizes[first:]) - {0}) == 1:
        # NumPy writes comments and then "# x y". A comment's words are no fields.
        comments: list[Row] = [[" ".join(map(str, row))] for row in rows[:first]]
        if (extra := sizes[first - 1] - widths.pop()) in (0, 1):
            comments[-1] = rows[first - 1][extra:]
        return [*comments, *rows[first:]]
    numbered = (
        len(row) == sizes[0] + 1 and row[0] == str(number) and row[-1]
        for number, row in enumerate(rows[1:], start=1)
    )
    if len(rows) > 3 and sizes[0] > 1 and all(numbered):
        return [["", *rows[0]], *rows[1:]]  # R gives its row numbers no name
    return rows
