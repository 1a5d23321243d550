"""A column as the numbers that the file stores and its distinct texts, each parsed only once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import filterfalse

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpstudio.locales import Message, message
from gpstudio.tables.cells import (
    Cells,
    all_unpadded,
    among,
    as_floats,
    as_text,
    column_letters,
    is_missing_mark,
    missing_marks,
    rarely_repeat,
)
from gpstudio.tables.grid import RawColumn
from gpstudio.tables.numbers import ParsedTexts, parse_texts


@dataclass(frozen=True)
class Converted:
    values: Cells
    notes: tuple[Message, ...] = ()
    marks: tuple[str, ...] = ()  # read as blanks
    unit: str = ""
    censored: NDArray[np.int8] | None = None

    @property
    def exact(self) -> Cells:
        """The values, with blanks for those that are only limits."""
        return (
            self.values if self.censored is None else np.where(self.censored, np.nan, self.values)
        )


class UnreadableError(Exception):
    """The column cannot be read safely; the message says why and what settles it."""

    def __init__(self, problem: Message) -> None:
        self.problem = problem


class FactorizedColumn:
    """The texts are distinct, except in a long column where they rarely repeat anyway."""

    def __init__(
        self, column: RawColumn, source_rows: NDArray[np.int64], blanks: Sequence[str]
    ) -> None:
        self.name, self.raw, self._source_rows = column.name, column, source_rows
        # Each row has a number that the file stores, or an index into the texts, or neither.
        numbers, self.codes, self.texts = _split(column.cells)
        if infinities := [float(text) for text in blanks if text in ("inf", "-inf")]:
            numbers = np.where(np.isin(numbers, infinities), np.nan, numbers)
        self.stored: NDArray[np.float64] = numbers  # (n,) NaN for text and blanks
        # The texts that may stand for a blank: those that the user names, and the usual marks.
        self.declared = tuple(blanks)
        self.blanks = {*blanks, *missing_marks(self.texts)}

    @cached_property
    def marks(self) -> tuple[str, ...]:
        """The texts that stand for a blank among numbers or dates."""
        return tuple(
            dict.fromkeys(filter(self.blanks.__contains__, self.texts) if self.blanks else ())
        )

    @property
    def first_text(self) -> str:
        """The first text that is no blank, or else the first stored number as text."""
        text = next(filterfalse(self.blanks.__contains__, self.texts), None)
        return text or as_text(next((x for x in self.stored[:1000] if x == x), None))

    @cached_property
    def all_as_text(self) -> tuple[list[str], NDArray[np.intp]]:
        """`texts` and `codes`, with the stored numbers as texts too."""
        if np.isnan(self.stored).all():
            return self.texts, self.codes
        codes, numbers = pd.factorize(self.stored)
        codes = np.where(codes >= 0, codes + len(self.texts), self.codes)
        return [*self.texts, *map(as_text, numbers.tolist())], codes

    def is_label(self, text: str) -> bool:
        """Whether the text is no blank in a column of labels, as "None" is not."""
        return text not in self.blanks or not (
            text in self.declared or is_missing_mark(text, among_values=False)
        )

    @cached_property
    def counts(self) -> NDArray[np.intp]:
        return np.bincount(self.codes + 1, minlength=len(self.texts) + 1)[1:]

    @cached_property
    def filled(self) -> NDArray[np.intp]:
        """The texts, by index, that are not marks for missing."""
        if not self.marks:
            return np.arange(len(self.texts))
        return np.flatnonzero(~np.array([*map(self.blanks.__contains__, self.texts)]))

    @cached_property
    def filled_texts(self) -> list[str]:
        return [*filterfalse(self.blanks.__contains__, self.texts)] if self.marks else self.texts

    @cached_property
    def parsed(self) -> ParsedTexts:
        return parse_texts(self.texts, self.blanks)

    def spread_examples(self, by_example: Mapping[int, int]) -> NDArray[np.int8]:
        """A small number for some of the parsed examples -> one for each row, or 0."""
        by_text = np.zeros(len(self.texts), np.int8)
        by_text[list(by_example)] = list(by_example.values())
        return np.asarray(self.spread(by_text[self.parsed.example_of], 0))

    def spread(self, by_text: Cells, otherwise: object) -> Cells:
        """One value for each distinct text -> one for each row."""
        return np.asarray(np.append(by_text, np.array([otherwise], by_text.dtype))[self.codes])

    def row_of(self, index: int) -> int:
        return int(np.argmax(self.codes == index))

    def rows_with(self, text: str) -> list[int]:
        """The rows that hold this text, unless it stands for a blank."""
        if text in self.blanks or text not in self.texts:
            return []
        return [*np.flatnonzero(among(self.raw.cells, [text])).tolist()]

    def text_at(self, row: int) -> str:
        return as_text(self.raw.cells[row])[:60]

    def with_cells(self, name: str, cells: Cells) -> "FactorizedColumn":
        raw = replace(self.raw, name=name, cells=cells)
        return FactorizedColumn(raw, self._source_rows, self.declared)

    def error(self, key: str, row: int, **values: object) -> UnreadableError:
        """A problem with one cell, with its address and content."""
        number = int(self._source_rows[row])
        if self.raw.position is None:
            cell = message("tables.row", row=number)
        else:
            cell = message("tables.cell", letters=column_letters(self.raw.position), row=number)
        place = {"column": self.name, "cell": cell, "value": self.text_at(row)}
        return UnreadableError(message(f"tables.problem.{key}", **place, **values))


_NUMBER_TYPES = frozenset({float, int, np.float64, np.float32, np.int64, np.int32})


def _split(cells: Cells) -> tuple[NDArray[np.float64], NDArray[np.intp], list[str]]:
    if (numbers := as_floats(cells)) is not None:
        return numbers, np.broadcast_to(np.intp(-1), len(cells)), []
    numbers = np.full(len(cells), np.nan)
    only_text = pd.api.types.infer_dtype(cells) in ("string", "categorical")
    if not only_text:
        stored = np.array([type(cell) in _NUMBER_TYPES for cell in cells.tolist()], dtype=bool)
        numbers = np.where(stored, cells, np.nan).astype(float)
        cells = np.where(stored, np.nan, cells)
    if only_text and rarely_repeat(cells):
        filled = ~pd.isna(cells)
        codes, found = np.where(filled, np.cumsum(filled) - 1, -1), cells[filled].tolist()
    else:
        codes, distinct = pd.factorize(cells)
        found = distinct.tolist()
    texts = all_unpadded(found) if only_text else list(map(as_text, found))
    if only_text and texts == found and all(texts):
        return numbers, codes, texts
    merged, distinct = pd.factorize(np.array([text or None for text in (*texts, "")], dtype=object))
    return numbers, merged[codes], distinct.tolist()
