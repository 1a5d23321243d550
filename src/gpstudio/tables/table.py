"""What reading a file gives."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpstudio.errors import GPStudioError
from gpstudio.locales import Message

Kind = Literal["number", "date", "category"]
DecimalMark = Literal[".", ","]
DateOrder = Literal["dmy", "mdy", "ymd"]


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind  # worded by the catalogue key "tables.kind.<kind>"
    blanks: int
    distinct: int


@dataclass(frozen=True, eq=False)
class Table:
    frame: pd.DataFrame  # numbers, datetime64, bool or text; NaN for blanks; rows count from 0
    source_rows: NDArray[np.int64]  # (n,) each row's number as a spreadsheet shows it
    notes: tuple[Message, ...] = ()  # every change made
    problems: Mapping[str, Message] = field(default_factory=dict)  # columns unfit for a model
    sheet: str | None = None
    sheets: tuple[str, ...] = ()  # every sheet in the workbook
    header_row: int | None = None  # None where the table has no header, or came from no file
    encoding: str | None = None
    sep: str | None = None
    decimal: DecimalMark = "."

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        return tuple(
            Column(name, kind_of(values), int(values.isna().sum()), int(values.nunique()))
            for name, values in self.frame.items()
        )

    def require(self, names: Iterable[str]) -> None:
        """Stop if one of these columns could not be read safely."""
        for name in names:
            if problem := self.problems.get(name):
                raise GPStudioError(problem.key, **problem.values)


def kind_of(values: pd.Series) -> Kind:
    if values.dtype.kind in "iuf":
        return "number"
    return "date" if values.dtype.kind == "M" else "category"
