"""A text file's encoding and separator, and the quirks of the programs that write it."""

import codecs
import csv
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from gpstudio.errors import GPStudioError
from gpstudio.tables.grid import Row
from gpstudio.tables.names import split_at_commas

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
_SEPARATORS = "\t;|, "  # of those that fit equally, the first is least likely to be in a cell
# What a cell holds when the line was split at the wrong character. 1,5 and 1,234.5 are numbers.
_SUSPECT_CELL = re.compile(r'[\t;|"]|,(?![0-9 ])|(?<![0-9]),(?! )|\.[0-9]+,[0-9]+[.,]')
_FOREIGN_WORD = re.compile(rb"[A-Za-z]{0,8}[\x80-\xff][A-Za-z\x80-\xff]*")
_WIDE_IN_UTF8 = re.compile(rb"[\xe0-\xf4]")


@dataclass(frozen=True)
class Text:
    data: memoryview  # in UTF-8
    encoding: str  # of the file
    encodings: dict[str, str]  # as `Table.encodings`
    sep: str
    untouched: bool  # `data` is the file, byte for byte


def read_text(path: Path, encoding: str | None, sep: str | None) -> Text:
    saved = np.fromfile(path, np.uint8)  # three times as fast as read_bytes on a large file
    is_ascii = bool(saved.max() < 128)
    plain = is_ascii and bool(saved[:_SAMPLE].all())  # UTF-16 would hold zeros
    encoding = encoding or ("utf-8" if plain else _detected(saved.data, path))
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
    encodings = _alternatives(saved[:_SAMPLE].tobytes(), encoding)
    return Text(data, encoding, encodings, sep, untouched=data is original)


def _detected(saved: memoryview, path: Path) -> str:
    import chardet  # with its codecs, a tenth of a second

    start = bytes(saved[: chardet.DEFAULT_MAX_BYTES + 1])
    found = chardet.detect(start, include_encodings=_ENCODINGS)["encoding"]
    if found is None:
        raise GPStudioError("tables.file.not-text", file=path.name)
    return "utf-8" if found in ("ascii", "UTF-8-SIG") else found


def _alternatives(start: bytes, encoding: str) -> dict[str, str]:
    """The first word beyond ASCII in each encoding that fits, where there are several."""
    words = _FOREIGN_WORD.findall(start[: start.rfind(b"\n") + 1])
    if not words or start.startswith(codecs.BOM_UTF8) or b"\0" in start:
        return {}
    readings = {}
    for each in dict.fromkeys([encoding, "utf-8", "gb18030", "cp1252"]):
        with suppress(UnicodeError):
            b" ".join(words).decode(each)
            readings[each] = words[0].decode(each)[:20]
    if "utf-8" in readings:
        # Only two-byte sequences are valid UTF-8 by chance, and only for a word or two of GBK.
        chance = {encoding} if any(map(_WIDE_IN_UTF8.search, words)) else {encoding, "gb18030"}
        readings = {each: word for each, word in readings.items() if each in {"utf-8", *chance}}
    return readings if len(set(readings.values())) > 1 else {}


def _separator(sample: str, given: str | None, *, spaces: bool) -> str:
    if given is None and (hint := _EXCEL_HINT.match(sample)):
        given = hint[1]
    if given is not None:
        sep = _SEPARATOR_NAMES.get(given.lower(), given)
        if len(sep) != 1 or not sep.isascii() or sep in '"\r\n':
            raise GPStudioError("tables.option.sep", sep=given)
        return sep
    filled = filter(None, (line.rstrip(",; ") for line in sample.splitlines()))
    lines = [*islice(filled, 60)]
    spaces = spaces and 2 * sum(" " in line.strip() for line in lines) > len(lines)
    best = max(_SEPARATORS if spaces else _SEPARATORS.strip(" "), key=lambda sep: _fit(lines, sep))
    return best if _fit(lines, best) else ","


def _fit(lines: list[str], sep: str) -> float:
    """How well this separator gives rows of one length, with cells that hold no other."""
    try:
        rows = [*csv.reader(lines, delimiter=sep, skipinitialspace=sep != "\t")]
    except csv.Error:
        return 0
    rows = [row for row in rows if len(row) > 1]
    if not rows:
        return 0
    commonest = Counter(map(len, rows)).most_common(1)[0][1]
    cells = [cell for row in rows for cell in row[:50]]
    clean = sum(not _SUSPECT_CELL.search(cell) for cell in cells) / len(cells)
    return (len(rows) + commonest) * (1 + 2 * clean)


def _without_debris(data: memoryview, sep: str) -> memoryview:
    """Drop NULs, and what a spreadsheet adds to each line when it takes the wrong separator."""
    if np.frombuffer(data, np.uint8).min(initial=1) == 0 or bytes(data[-1:]) == b"\x1a":
        data = memoryview(bytes(data).replace(b"\0", b"").rstrip(b"\x1a"))
    other = b";" if sep == "," else b","
    if re.search(other + rb"[\r\n]", data[:_SAMPLE]):
        lines = [line.rstrip(other) for line in bytes(data).splitlines()]
        data = memoryview(b"\n".join([*lines, b""]))
    return data


def _with_whole_names(row: Row, below: list[Row]) -> Row:
    """Join an unquoted name such as "Strength (MPa, 28 days)" that was split at its comma."""
    width = max(map(len, below), default=len(row))
    if len(row) <= width or not any(str(c).count("(") > str(c).count(")") for c in row):
        return row
    names = split_at_commas(", ".join(str(cell).strip() for cell in row))
    return names if len(names) == width else row


def aligned(rows: list[Row]) -> list[Row]:
    """Put the names over their values where a program writes the header one field off."""
    rows = [_with_whole_names(row, rows[index + 1 :]) for index, row in enumerate(rows[:5])] + rows[
        5:
    ]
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
