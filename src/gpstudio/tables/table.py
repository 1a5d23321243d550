"""The result of reading a file."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpstudio.errors import GPStudioError
from gpstudio.locales import Message
from gpstudio.tables.cells import as_text

Kind = Literal["number", "date", "category"]
DecimalMark = Literal[".", ","]
DateOrder = Literal["dmy", "mdy", "ymd"]
SummaryRows = Literal["keep", "skip"]


@dataclass(frozen=True)
class Column:
    """A column's type, and its counts of blank and distinct cells."""

    name: str
    kind: Kind  # worded by the catalogue key "tables.kind.<kind>"
    blanks: int
    distinct: int


@dataclass(frozen=True)
class ColumnType:
    """How a column was read, so that a second file can be read like the first."""

    kind: Kind
    labels: tuple[object, ...] = ()  # a category's levels: a saved 1 finds "001" again
    unit: str | None = None  # "" for bare numbers; None if it is not known
    largest: float = math.nan  # absolute value; it tells 85 per cent from 0.85
    fill_down: bool | None = None  # None if the question never arose
    required: bool = True


Schema = Mapping[str, ColumnType]


@dataclass(frozen=True, eq=False)
class Table:
    """A typed table, with a record of how it was read.

    Attributes
    ----------
    frame : DataFrame
        Numbers, datetime64, bool or text, with NaN for blanks. Rows count from 0.
    source_rows : ndarray of shape (n_rows,)
        Each row's number as a spreadsheet shows it.
    notes : tuple of Message
        Every change made.
    problems : dict of str to Message
        The columns that could not be read safely, and why.
    censored : dict of str to ndarray of shape (n_rows,)
        For each column with cells such as ``<0.01``: -1 where the truth lies below the value in
        `frame`, +1 where it lies above, 0 where it is exact.
    units : dict of str to str
        The unit that a column's cells or units row carried. "%" marks fractions of 1.
    fill_down : dict of str to bool
        Whether each sparse leading column was filled down.
    parts : dict of str to tuple of str
        The two columns added for each column of cells such as ``180/90``.
    written : DataFrame or None
        With ``verbatim=True``, the same rows as the file wrote them.
    written_percent : tuple of str
        The columns of `written` that the workbook shows as percentages.
    sheet, sheets, header_row, encoding, sep, decimal
        The layout that was found or given. `sheets` lists every sheet in the workbook.
    encodings : dict of str to str
        Where the bytes fit several encodings, one word of the file as it reads in each.
    """

    frame: pd.DataFrame
    source_rows: NDArray[np.int64]
    notes: tuple[Message, ...] = ()
    problems: Mapping[str, Message] = field(default_factory=dict)
    censored: Mapping[str, NDArray[np.int8]] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)
    fill_down: Mapping[str, bool] = field(default_factory=dict)
    parts: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    written: pd.DataFrame | None = None
    written_percent: tuple[str, ...] = ()
    sheet: str | None = None
    sheets: tuple[str, ...] = ()
    header_row: int | None = None
    encoding: str | None = None
    encodings: Mapping[str, str] = field(default_factory=dict)
    sep: str | None = None
    decimal: DecimalMark = "."

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        return tuple(
            Column(name, kind_of(values), int(values.isna().sum()), int(values.nunique()))
            for name, values in self.frame.items()
        )

    @property
    def percent(self) -> tuple[str, ...]:
        """The columns of percentages, which `frame` holds as fractions of 1."""
        return tuple(name for name, unit in self.units.items() if unit == "%")

    def require(self, names: Iterable[str]) -> None:
        """Stop if one of these columns could not be read safely."""
        for name in names:
            if problem := self.problems.get(name):
                raise GPStudioError(problem.key, **problem.values)

    def with_limits(self) -> pd.DataFrame:
        """`frame`, with censored cells as text such as ``<0.01``."""
        frame = self.frame.copy(deep=False)
        for name, sides in self.censored.items():
            cells = frame[name].to_numpy(object, copy=True)
            for row in np.flatnonzero(sides):
                value = cells[row]
                limit = f"{100 * value:.15g}%" if name in self.percent else as_text(value)
                cells[row] = ("<" if sides[row] < 0 else ">") + limit
            frame[name] = cells
        return frame

    def schema(self, names: Iterable[str]) -> dict[str, ColumnType]:
        """How these columns were read, for the `like` argument of `read_table`."""
        return {name: self._column_type(name) for name in names}

    def annotations(self) -> dict[str, Any]:
        """The part of the schema that a fitted model cannot know, as plain JSON to save with it."""
        return {"units": dict(self.units), "fill_down": dict(self.fill_down)}

    def _column_type(self, name: str) -> ColumnType:
        values, kind = self.frame[name], kind_of(self.frame[name])
        return ColumnType(
            kind,
            labels=tuple(values.dropna().unique().tolist()) if kind == "category" else (),
            unit=self.units.get(name, ""),
            largest=float(values.abs().max()) if kind == "number" else math.nan,
            fill_down=self.fill_down.get(name),
        )


def kind_of(values: pd.Series) -> Kind:
    if values.dtype.kind in "iuf":
        return "number"
    return "date" if values.dtype.kind == "M" else "category"
