"""CSV, TSV and other delimited text."""

import codecs
import csv
import io
import re
import warnings
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from gpstudio.errors import GPStudioError
from gpstudio.tables.cells import Cells, CellType, cell_type, is_missing_mark
from gpstudio.tables.dialect import aligned, read_text
from gpstudio.tables.grid import Body, Row, take_head
from gpstudio.tables.labels import look_like_codes
from gpstudio.tables.numbers import mark_shown
from gpstudio.tables.size_limits import FILE_CELLS, check_shape
from gpstudio.tables.table import DecimalMark
from gpstudio.tables.to_dates import YEAR_DOT_MONTH

LONG_BYTES = 1_000_000
_BLOCK = 250_000
_LINE_END = re.compile(rb"\r\n?|\n")
_PADDED = re.compile(rb'[,;|\t] | "')
_NO_MARK = "\x01"  # as the decimal mark, it lets pandas parse whole numbers and nothing else


@dataclass(frozen=True)
class _ParserSettings:
    """What the head says about how pandas may parse each column."""

    mark: str
    plain: dict[int, list[str]]  # columns of plain numbers, each with its marks for missing
    repetitive: frozenset[int]  # columns of text that repeats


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
        text = read_text(path, encoding, sep)
        self.encoding, self.encodings, self.sep = text.encoding, text.encodings, text.sep
        self._path, self._untouched, self._data = path, text.untouched, text.data
        self._decimal = decimal
        # Skipping spaces slows pandas. Short of these cases, they are stripped from the cells.
        self._padded = self.sep == " " or bool(_PADDED.search(self._data[:_BLOCK]))
        first_line = self._data[: _line_end(self._data, 0)]
        check_shape(1, _count(first_line, self.sep)[0] + 1, FILE_CELLS)
        # Where each row of the head starts, and where the last one ends.
        self._offsets = [3 if bytes(self._data[:3]) == codecs.BOM_UTF8 else 0]
        self._rows = aligned(take_head(self._head_rows(), header_row or 0))
        self._width = max(map(len, self._rows), default=0)
        check_shape(1, self._width, FILE_CELLS)
        self.head = [[*row, *[""] * (self._width - len(row))] for row in self._rows]

    def body(self, start: int, as_written: Collection[int]) -> Body:
        offset = self._offsets[start]
        if offset == len(self._data):
            raise GPStudioError("tables.file.no-rows")
        separators, lines = _count(self._data[offset:], self.sep, "\n")
        check_shape(lines, self._width, FILE_CELLS)
        samples = [
            [text for row in self.head[start:] if (text := str(row[position]))]
            for position in range(self._width)
        ]
        shown, plan = self._plan(samples, as_written)
        fields = len(self._rows[max(start - 1, 0)])
        columns = self._parse(start, self._width, plan)
        even = columns and self._is_even(columns, fields, separators)
        lengths = [] if even else self._lengths(offset)
        if not columns:  # a row is wider than any in the head, or a quotation mark is never closed
            width = max(self._width, *lengths)
            check_shape(len(lengths), width, FILE_CELLS)
            if not (columns := self._parse(start, width, plan)):
                raise GPStudioError("tables.file.open-quote", row=start + len(lengths))
        return Body(
            columns,
            decimal=shown,
            parsed=plan.plain,
            fields=fields,
            uneven={row: length for row, length in enumerate(lengths) if length != fields},
            cut_off=self._data[-1] not in b"\r\n",
        )

    def _split(self, lines: Iterator[str]) -> Iterator[list[str]]:
        try:
            yield from csv.reader(lines, delimiter=self.sep, skipinitialspace=self._padded)
        except csv.Error as error:
            raise GPStudioError("tables.file.long-cell", file=self._path.name) from error

    def _head_rows(self) -> Iterator[Row]:
        position = self._offsets[0]

        def lines() -> Iterator[str]:
            nonlocal position
            while position < len(self._data):
                start, position = position, _line_end(self._data, position)
                yield str(self._data[start:position], "utf-8")

        for row in self._split(lines()):
            self._offsets.append(position)
            yield row

    def _plan(
        self, samples: Sequence[list[str]], as_written: Collection[int]
    ) -> tuple[DecimalMark | None, _ParserSettings]:
        """The decimal mark that the head's numbers show beyond doubt, and the plan."""
        values = {
            position: texts
            for position, texts in enumerate(samples)
            if position not in as_written
            and 2 * sum(cell_type(text) is CellType.TEXT for text in texts[:20]) < len(texts[:20])
        }
        firsts = (next(filter(None, map(mark_shown, texts)), None) for texts in values.values())
        marks = {mark for mark in firsts if mark}
        shown = next(iter(marks)) if len(marks) == 1 else None
        mark = self._decimal or shown or ("." if self.sep == "," and not marks else _NO_MARK)
        number = re.compile(rf"[-+]?([0-9]+\{mark}?[0-9]*|\{mark}[0-9]+)([eE][-+]?[0-9]+)? *")
        # Parsed marks cannot be told from empty cells, which is worth it only where time counts.
        is_long = len(self._data) > LONG_BYTES
        plain = {}
        for position, texts in values.items():
            others = {text for text in texts if not number.fullmatch(text)}
            numbers = [text for text in texts if text not in others]
            blank = all(is_long and is_missing_mark(text, among_values=False) for text in others)
            # As floats, 1.10 would be 1.1, and 2023.10 January.
            spelt = look_like_codes(numbers) or all(map(YEAR_DOT_MONTH.fullmatch, numbers))
            if numbers and blank and not spelt:
                plain[position] = sorted(others)
        repetitive = (p for p, texts in enumerate(samples) if 2 * len(set(texts)) <= len(texts))
        return shown, _ParserSettings(mark, plain, frozenset(repetitive if is_long else ()))

    def _lengths(self, offset: int) -> list[int]:
        lines = io.TextIOWrapper(io.BytesIO(self._data[offset:]), "utf-8", newline="")
        return list(map(len, self._split(lines)))

    def _is_even(self, columns: Sequence[Cells], fields: int, separators: int) -> bool:
        """Whether every row has the header's number of fields, without splitting them again."""
        if fields != len(columns):
            return False
        if separators == (fields - 1) * len(columns[0]):
            return True
        # Quoted separators spoil the count, but a short row would leave the last column blank.
        return bool(_count(self._data, '"')[0]) and not pd.isna(columns[-1]).any()

    def _parse(self, start: int, width: int, plan: _ParserSettings) -> list[Cells]:
        """The columns, or none if pandas cannot split the rows into so many."""
        offset = self._offsets[start]
        # Given a path, pandas parses on several cores; but it can be trusted to skip only a
        # simple header line.
        quotes, lines = _count(self._data[:offset], '"', "\n")
        by_path = self._untouched and start == lines == 1 and quotes % 2 == 0
        blanks = {p: ["", *plan.plain.get(p, ())] for p in range(width)}
        try:
            with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
                frame = pd.read_csv(
                    self._path.absolute() if by_path else io.BytesIO(self._data[offset:]),
                    skiprows=int(by_path),
                    compression=None,
                    sep=self.sep,
                    header=None,
                    names=range(width),
                    dtype={p: object for p in range(width) if p not in plan.plain} or None,
                    decimal=plan.mark,
                    keep_default_na=False,
                    na_values=blanks if any(plan.plain.values()) else [""],  # a list is faster
                    skip_blank_lines=False,
                    skipinitialspace=self._padded,
                )
        except pd.errors.ParserError:
            return []
        return [
            _numbers(values) if p in plan.plain else _texts(values, p in plan.repetitive)
            for p, values in frame.items()
        ]


def _numbers(values: pd.Series) -> Cells:
    if values.dtype != object:
        return values.to_numpy()
    # pandas keeps whole numbers of any length, even those that no float can hold.
    cells = [str(c) if type(c) is int and abs(c) > 2**64 else c for c in values.tolist()]
    return np.array(cells, dtype=object)


def _texts(values: pd.Series, repetitive: bool) -> Cells:
    if not repetitive:
        return values.to_numpy()
    codes, texts = values.factorize()
    return pd.Categorical.from_codes(codes, texts, validate=False)


def _line_end(data: memoryview, start: int) -> int:
    end = _LINE_END.search(data, start)
    return end.end() if end else len(data)


def _count(data: memoryview, *characters: str) -> list[int]:
    """In blocks that fit the processor's cache, this is several times faster than bytes.count."""
    codes = np.frombuffer(data, np.uint8)
    counts = [0] * len(characters)
    for start in range(0, len(codes), _BLOCK):
        for index, character in enumerate(characters):
            counts[index] += int(np.count_nonzero(codes[start : start + _BLOCK] == ord(character)))
    return counts
