"""Columns to coordinates: blanks filled, numbers scaled, categories spread evenly apart."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from gpstudio.errors import GPStudioError
from gpstudio.preprocessing.cells import Floats, Ints, RawTable
from gpstudio.preprocessing.columns import UNSEEN, Column

Scaling = Literal["zscore", "minmax", "none"]

_LARGEST = 1e100  # once scaled: a kernel must be able to square it


@dataclass(frozen=True, eq=False)
class Encoder:
    """A number x becomes (x - origin) / spread - offset; a category, a corner of a simplex."""

    columns: tuple[Column, ...]  # (g,) those in use
    starts: tuple[int, ...]  # (g + 1,) column j fills outputs starts[j] to starts[j + 1]
    numeric: tuple[int, ...]  # (m,) which of them are numbers or dates
    origin: Floats  # (m,)
    spread: Floats  # (m,)
    offset: Floats  # (m,)
    fill: Floats  # (m,) the output for a blank
    indicators: tuple[int, ...] = ()  # which of the m get a last output that says "was blank"

    @classmethod
    def of(cls, columns: Sequence[Column], scaling: Scaling) -> "Encoder":
        lines = [_scaling(column, scaling) for column in columns if column.kind != "category"]
        origin, spread, offset, fill = np.array(lines).reshape(-1, 4).T.copy()
        return cls.scaled(columns, origin, spread, offset, fill)

    @classmethod
    def scaled(
        cls,
        columns: Sequence[Column],
        origin: Floats,
        spread: Floats,
        offset: Floats,
        fill: Floats,
        indicators: Sequence[int] = (),
    ) -> "Encoder":
        numeric = tuple(j for j, column in enumerate(columns) if column.kind != "category")
        starts = (0, *np.cumsum([len(_names(column)) for column in columns]).tolist())
        return cls(tuple(columns), starts, numeric, origin, spread, offset, fill, tuple(indicators))

    @property
    def names(self) -> tuple[str, ...]:
        return (*(name for c in self.columns for name in _names(c)), *self.indicator_names)

    @property
    def indicator_names(self) -> tuple[str, ...]:
        """As a spreadsheet says it, in any language."""
        return tuple(f"ISBLANK({self.columns[self.numeric[i]].name})" for i in self.indicators)

    @cached_property
    def number_outputs(self) -> Ints:
        """(m,) the output of each number or date."""
        return np.array([self.starts[j] for j in self.numeric], np.intp)

    @cached_property
    def _slips(self) -> tuple[tuple[int, tuple[float, ...]], ...]:
        slips = (self.columns[j].mistyped for j in self.numeric)
        return tuple((i, values) for i, values in enumerate(slips) if values)

    def encode(
        self, table: RawTable, positions: Sequence[int]
    ) -> tuple[Floats, NDArray[np.bool_] | None]:
        """The outputs and, if any was filled in, which were.

        `positions` says where each of our columns stands in the table.
        """
        numbers, blank = self._scaled(table, positions)
        if blank is not None:
            np.copyto(numbers, self.fill, where=blank)
        outputs = self._with_categories(numbers, table, positions)
        if self.indicators:  # blank and not are √2 apart, like two categories
            marks = np.zeros((len(outputs), len(self.indicators)))
            if blank is not None:
                marks[blank[:, self.indicators]] = math.sqrt(2)
            outputs = np.hstack([outputs, marks])
        if blank is None:
            return outputs, None
        filled = np.zeros(outputs.shape, bool)
        filled[:, self.number_outputs] = blank
        return outputs, filled

    def unfilled(self, table: RawTable, positions: Sequence[int]) -> Floats:
        """The outputs before the indicators, with NaN for blanks."""
        return self._with_categories(self._scaled(table, positions)[0], table, positions)

    def _with_categories(
        self, numbers: Floats, table: RawTable, positions: Sequence[int]
    ) -> Floats:
        if len(self.numeric) == len(self.columns):
            return numbers
        outputs = np.empty((len(numbers), self.starts[-1]))
        remaining = iter(numbers.T)
        for j, column in enumerate(self.columns):
            block = outputs[:, self.starts[j] : self.starts[j + 1]]
            if column.kind == "category":
                _place_categories(block, column.codes(table.cells(positions[j])))
            else:
                block[:, 0] = next(remaining)
        return outputs

    def pull_back(self, gradient: Floats) -> Floats:
        """Slopes by output to slopes per user unit of each column; NaN for categories."""
        slopes = np.full((len(gradient), len(self.columns)), np.nan)
        slopes[:, self.numeric] = gradient[:, self.number_outputs] / self.spread
        return slopes

    def _scaled(
        self, table: RawTable, positions: Sequence[int]
    ) -> tuple[Floats, NDArray[np.bool_] | None]:
        """The (n, m) numbers, and which are blank if any is."""
        raw = self._gathered(table, [positions[j] for j in self.numeric])
        numbers = np.subtract(raw, self.origin, order="C")
        for i, values in self._slips:
            numbers[np.isin(raw[:, i], values), i] = np.nan
        numbers /= self.spread
        numbers -= self.offset
        if np.abs(numbers).max(initial=0.0) < _LARGEST:  # never so with a blank
            return numbers, None
        if (infinite := (np.abs(numbers) >= _LARGEST).any(axis=0)).any():
            names = [self.columns[self.numeric[i]].name for i in np.flatnonzero(infinite)]
            raise GPStudioError("preprocessing.infinite", columns=names)
        return numbers, np.isnan(numbers)

    def _gathered(self, table: RawTable, positions: list[int]) -> Floats:
        columns = [self.columns[j] for j in self.numeric]
        if table.matrix is not None and all(column.kind == "number" for column in columns):
            whole = positions == list(range(table.matrix.shape[1]))
            return table.matrix if whole else table.matrix[:, positions]
        numbers = np.empty((len(columns), len(table.source)))
        for row, column, position in zip(numbers, columns, positions, strict=True):
            row[:] = column.values(table, position)
        return numbers.T


def _scaling(column: Column, scaling: Scaling) -> tuple[float, float, float, float]:
    """The origin, spread, offset and fill of one column."""
    if scaling == "none":
        return 0.0, 1.0, 0.0, column.low + column.fill_above_low
    if scaling == "minmax":
        spread, offset = column.high - column.low, 0.0
    else:
        spread, offset = column.scale, column.mean_above_low / column.scale
    return column.low, spread, offset, column.fill_above_low / spread - offset


def _names(column: Column) -> list[str]:
    if column.kind != "category":
        return [column.name]
    names = [f"{column.name}={level}" for level in column.levels]
    return names[:1] if len(names) == 2 else names


def _place_categories(block: Floats, codes: Ints) -> None:
    """Centred one-hot: any two categories lie √2 apart, as two z-scores do on average."""
    width = block.shape[1]
    if width == 1:  # two categories, with an unseen one midway
        block[:, 0] = np.array([math.sqrt(0.5), -math.sqrt(0.5), 0.0])[codes]
        return
    block[:] = -1 / width
    block[np.arange(len(codes)), codes] += 1
    # Off the plane of the known categories, and √2 from each like any other category.
    block[codes == UNSEEN] = -math.sqrt(1 + width) / width
