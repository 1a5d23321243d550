"""CSV, TSV and other delimited text."""

import codecs
import csv
import io
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
from charset_normalizer import from_bytes

from gpstudio.errors import GPStudioError
from gpstudio.tables import limits
from gpstudio.tables.cells import Sort, is_mark, sort_of
from gpstudio.tables.grid import Body, Row, take_head
from gpstudio.tables.labels import look_like_codes
from gpstudio.tables.numbers import mark_shown
from gpstudio.tables.table import DecimalMark

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "gb18030", "cp1252"]
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*$', re.MULTILINE)
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1f]")
_OTHER_FORMAT = re.compile(r'\s*(<[!?]|<(html|table)|%PDF|\{\\rtf|\[?\s*\{\s*")', re.IGNORECASE)
_SAMPLE = 50_000  # characters
_NO_MARK = "\x01"  # as the decimal mark, it lets pandas parse whole numbers and nothing else


class TextGrid:
    """The head is split here; pandas reads the rest, and parses the columns of plain numbers."""

    def __init__(
        self,
        path: Path,
        *,
        encoding: str | None,
        sep: str | None,
        decimal: DecimalMark | None,
        header_row: int | None,
    ) -> None:
        text, self.encoding = _decode(path, encoding)
        self.sep = _separator(text[:_SAMPLE], sep, spaces=path.suffix.lower() != ".csv")
        self._decimal = decimal
        self._data = _without_debris(text.encode("utf-8", "replace"), self.sep)
        self._name = path.name
        del text
        line_end = re.search(rb"[\r\n]|\Z", self._data)
        assert line_end is not None
        limits.check_shape(
            1, self._data.count(self.sep.encode(), 0, line_end.end()), limits.FILE_CELLS
        )
        self._offsets = [0]  # where each row of the head starts, and where the last one ends
        self._rows = take_head(self._head_rows(), header_row or 0)
        self._width = max(map(len, self._rows), default=0)
        limits.check_shape(1, self._width, limits.FILE_CELLS)
        self.head = [[*row, *[""] * (self._width - len(row))] for row in self._rows]

    def body(self, start: int, as_written: Collection[int]) -> Body:
        offset = self._offsets[start]
        limits.check_shape(self._data.count(b"\n", offset), self._width, limits.FILE_CELLS)
        samples = {
            position: [text for row in self.head[start:] if (text := str(row[position]))]
            for position in range(self._width)
            if position not in as_written
        }
        shown, mark = self._decimal_mark(samples.values())
        plain = self._plain_columns(samples, mark)
        expected = len(self._rows[max(start - 1, 0)])
        try:
            columns = self._parse(offset, self._width, plain, mark)
        except pd.errors.ParserError:
            # A row is wider than any in the head, or a quotation mark is never closed.
            lengths = self._lengths(offset)
            limits.check_shape(len(lengths), max(lengths), limits.FILE_CELLS)
            try:
                columns = self._parse(offset, max(self._width, *lengths), plain, mark)
            except pd.errors.ParserError as error:
                raise GPStudioError("tables.file.open-quote", row=start + len(lengths)) from error
        else:
            lengths = [] if self._is_even(offset, columns, expected) else self._lengths(offset)
        return Body(
            columns,
            decimal=shown,
            marks={position: marks for position, marks in plain.items() if marks},
            fields=expected,
            uneven={row: length for row, length in enumerate(lengths) if length != expected},
            cut_off=bool(lengths) and lengths[-1] < expected and self._data[-1] not in b"\r\n",
        )

    def _stream(self, offset: int) -> io.BytesIO:
        stream = io.BytesIO(self._data)
        stream.seek(offset)
        return stream

    def _split(self, lines: Iterator[str]) -> Iterator[list[str]]:
        try:
            yield from csv.reader(lines, delimiter=self.sep, skipinitialspace=True)
        except csv.Error as error:
            raise GPStudioError("tables.file.long-cell", file=self._name) from error

    def _lines(self, offset: int) -> Iterator[str]:
        return io.TextIOWrapper(self._stream(offset), encoding="utf-8", newline="")

    def _head_rows(self) -> Iterator[Row]:
        consumed = 0

        def counted() -> Iterator[str]:
            nonlocal consumed
            for line in self._lines(0):
                consumed += len(line.encode())
                yield line

        for row in self._split(counted()):
            self._offsets.append(consumed)
            yield row

    def _lengths(self, offset: int) -> list[int]:
        return [len(row) for row in self._split(self._lines(offset))]

    def _is_even(self, offset: int, columns: Sequence[np.ndarray], expected: int) -> bool:
        """Whether every row has the header's number of fields, without splitting them again."""
        if expected != len(columns):
            return False
        separators = self._data.count(self.sep.encode(), offset)
        if separators == (expected - 1) * len(columns[0]):
            return True
        # Quoted separators spoil the count, but a short row would leave the last column blank.
        return b'"' in self._data and not pd.isna(columns[-1]).any()

    def _decimal_mark(self, samples: Collection[list[str]]) -> tuple[DecimalMark | None, str]:
        """The mark that the head's numbers show beyond doubt, and the one to parse with."""
        shown: set[DecimalMark] = set()
        for texts in samples:
            if 2 * sum(sort_of(text) is Sort.VALUE for text in texts[:20]) > len(texts[:20]):
                shown.update(mark for text in texts if (mark := mark_shown(text)))
        only = shown.pop() if len(shown) == 1 else None
        if self._decimal:
            return only, self._decimal
        return only, only or ("." if self.sep == "," and not shown else _NO_MARK)

    def _plain_columns(self, samples: dict[int, list[str]], mark: str) -> dict[int, list[str]]:
        """The columns for pandas to parse, each with the marks that it may take for blanks."""
        number = re.compile(rf"[-+]?([0-9]+\{mark}?[0-9]*|\{mark}[0-9]+)([eE][-+]?[0-9]+)? *")
        # Parsed marks cannot be told from empty cells, which is worth it only where time counts.
        is_long = len(self._data) > 10 * self._offsets[-1]
        plain = {}
        for position, texts in samples.items():
            others = {text for text in texts if not number.fullmatch(text)}
            numbers = [text for text in texts if text not in others]
            blank = all(is_long and is_mark(text, among_values=False) for text in others)
            if numbers and blank and not look_like_codes(numbers):
                plain[position] = sorted(others)
        return plain

    def _parse(
        self, offset: int, width: int, plain: dict[int, list[str]], mark: str
    ) -> list[np.ndarray]:
        # Given no row as wide as the names, pandas refuses them; so it is given a blank one first.
        blank = (self.sep.join(['""'] * width) + "\n").encode()
        chunks = pd.read_csv(
            io.BytesIO(blank + self._data[offset:])
            if width > self._width
            else self._stream(offset),
            sep=self.sep,
            header=None,
            names=range(width),
            dtype={position: object for position in range(width) if position not in plain},
            decimal=mark,
            keep_default_na=False,
            na_values={position: ["", *plain.get(position, ())] for position in range(width)},
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
            chunksize=max(1_000, 1_000_000 // width),
        )
        with chunks:
            parts = [[values.to_numpy() for _, values in chunk.items()] for chunk in chunks]
        if not parts:
            return [np.empty(0, dtype=object)] * width
        skip = 1 if width > self._width else 0
        return [np.concatenate(column)[skip:] for column in zip(*parts, strict=True)]


def _decode(path: Path, encoding: str | None) -> tuple[str, str]:
    data = path.read_bytes()
    if encoding is None:
        # A table is mostly digits, so how odd its few letters look is no ground to refuse it;
        # and bytes that are valid UTF-8 are hardly ever anything else.
        matches = from_bytes(
            data, cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False
        )
        match = next(
            (m for m in matches if _is_utf8(m.could_be_from_charset, data)), matches.best()
        )
        if match is None:
            raise GPStudioError("tables.file.not-text", file=path.name)
        text, encoding = str(match), match.encoding
    else:
        try:
            text = data.decode(encoding)
        except (LookupError, UnicodeError) as error:
            raise GPStudioError(
                "tables.file.encoding", file=path.name, encoding=encoding
            ) from error
    start = text[:_SAMPLE]
    if len(_CONTROL.findall(start)) > 2 + len(start) / 100 or _OTHER_FORMAT.match(start):
        raise GPStudioError("tables.file.not-text", file=path.name)
    return text.removeprefix("\ufeff"), codecs.lookup(encoding).name


def _without_debris(data: bytes, sep: str) -> bytes:
    """Drop NUL padding, and the line-end padding of a spreadsheet that took the wrong separator."""
    data = data.replace(b"\0", b"").rstrip(b"\x1a")
    other = b";" if sep == "," else b","
    if re.search(other + rb"[\r\n]", data[:_SAMPLE]):
        return b"\n".join([*(line.rstrip(other) for line in data.splitlines()), b""])
    return data


def _is_utf8(possible: Sequence[str], data: bytes) -> bool:
    # UTF-16 of plain ASCII is valid UTF-8 too, with a NUL for every second byte.
    return "utf_8" in possible and data.count(0, 0, 100) < 4


def _separator(sample: str, given: str | None, *, spaces: bool) -> str:
    if given is not None:
        sep = _SEPARATOR_NAMES.get(given.lower(), given)
        if len(sep) != 1 or not sep.isascii() or sep in '"\r\n':
            raise GPStudioError("tables.option.sep", sep=given)
        return sep
    if hint := _EXCEL_HINT.match(sample):
        return _separator(sample, hint[1], spaces=spaces)
    import clevercsv  # a tenth of a second that readers of workbooks need not wait

    filled = filter(None, (line.rstrip(",; ") for line in sample.replace("\0", "").splitlines()))
    lines = "\n".join(islice(filled, 100))
    dialect = clevercsv.Detector().detect(lines, delimiters=list(",;\t|" + " " * spaces))
    return (dialect and dialect.delimiter) or ","
