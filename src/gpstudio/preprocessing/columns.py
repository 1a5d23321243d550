"""What the training rows say about each input column, and how new rows are read by it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal, InvalidOperation
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from gpstudio.errors import GPStudioError
from gpstudio.preprocessing.cells import (
    Cells,
    Content,
    Floats,
    Ints,
    RawTable,
    read_dates,
    read_labels,
    read_numbers,
)
from gpstudio.preprocessing.mistyped import may_hold_slips, mistyped_rows

Impute = Literal["median", "mean", "most_frequent"]

MAX_CATEGORIES = 500
UNSEEN = -1  # the code of a category that training never met


@dataclass(frozen=True)
class Column:
    """One input column. Figures describe its non-blank training cells, and are NaN for text."""

    name: str
    kind: Literal["number", "date", "category"]
    categories: tuple[str, ...] = ()  # in order of appearance, without the blank
    low: float = math.nan  # dates are days since 1970
    high: float = math.nan
    scale: float = math.nan  # the standard deviation
    # The mean and the stand-in for blanks, as distances above `low`: these keep their
    # digits however far from zero the column lies.
    mean_above_low: float = math.nan
    fill_above_low: float = math.nan
    blanks: int = 0
    mistyped: tuple[float, ...] = ()  # slips in training: read as blanks, and in no figure above

    @property
    def levels(self) -> tuple[str, ...]:
        """The categories, then "" if training held a blank."""
        return (*self.categories, "") if self.blanks else self.categories

    @property
    def varies(self) -> bool:
        return len(self.levels) > 1 if self.kind == "category" else self.low < self.high

    @property
    def constant(self) -> bool:
        """It held one value throughout. A column of blanks neither varies nor is constant."""
        return not self.varies and (bool(self.categories) or self.low == self.high)

    def codes(self, cells: Cells) -> Ints:
        """Each row's index into `levels`, or UNSEEN."""
        return _recode(*read_labels(cells, self.name), self.levels)

    def values(self, table: RawTable, position: int) -> Floats:
        """A number or date column as numbers, with NaN for blanks."""
        # An array of numbers has no other way to hold a date than as days since 1970.
        if table.matrix is not None and (self.kind == "number" or table.names is None):
            return table.matrix[:, position]
        read = read_dates if self.kind == "date" else read_numbers
        return read(table.cells(position), self.name)

    def outside(self, table: RawTable, position: int) -> NDArray[np.bool_]:
        """Which rows lie beyond the training range, or hold an unseen category."""
        if self.kind == "category":
            return np.asarray(self.codes(table.cells(position)) == UNSEEN)
        values = self.values(table, position)
        return (values < self.low) | (values > self.high)


def learn_column(
    table: RawTable,
    position: int,
    name: str,
    content: Content,
    impute: Impute,
    targets: Floats | None,
) -> Column:
    if content in ("text", "mixed"):
        return _learn_categories(table.cells(position), name)
    kind: Literal["number", "date"] = "date" if content == "date" else "number"
    values = np.ascontiguousarray(Column(name, kind).values(table, position))
    column = _learn_numbers(values, name, kind, impute)
    furthest = max(column.mean_above_low, column.high - column.low - column.mean_above_low)
    if not column.varies or not may_hold_slips(
        len(values) - column.blanks, furthest / column.scale
    ):
        return column
    if not len(rows := mistyped_rows(values, targets)):
        return column
    column = _learn_numbers(np.delete(values, rows), name, kind, impute)
    return replace(column, mistyped=tuple(values[rows].tolist()))


def _learn_numbers(
    values: Floats, name: str, kind: Literal["number", "date"], impute: Impute
) -> Column:
    seen = values if np.isfinite(values).all() else values[~np.isnan(values)]
    blanks = len(values) - len(seen)
    if not len(seen):
        return Column(name, kind, blanks=blanks)
    low, high = float(seen.min()), float(seen.max())
    if not math.isfinite(high - low):
        raise GPStudioError("preprocessing.infinite", columns=[name])
    above = seen - low
    span = high - low or 1.0
    shares = above / span  # their squares neither overflow nor underflow
    mean, scale = float(shares.mean()) * span, float(shares.std()) * span
    fill = mean if impute == "mean" else _median(above) if impute == "median" else _mode(above)
    return Column(name, kind, (), low, high, scale, mean, fill, blanks)


def _median(values: Floats) -> float:
    middle = len(values) // 2
    ordered = np.partition(values, middle)  # several times quicker than np.median
    below = ordered[middle] if len(values) % 2 else ordered[:middle].max()
    return float(below / 2 + ordered[middle] / 2)


def _mode(values: Floats) -> float:
    distinct, counts = np.unique(values, return_counts=True)
    return float(distinct[counts.argmax()])


def _learn_categories(cells: Cells, name: str) -> Column:
    codes, labels = read_labels(cells, name)
    categories = tuple(label for label in dict.fromkeys(labels) if label)
    if len(categories) > MAX_CATEGORIES:
        raise GPStudioError(
            "preprocessing.too_many_categories",
            column=name,
            count=len(categories),
            limit=MAX_CATEGORIES,
        )
    blank = np.array([not label for label in labels])
    return Column(name, "category", categories, blanks=int(blank[codes].sum()))


def _recode(codes: Ints, labels: Sequence[str], levels: Sequence[str]) -> Ints:
    index = {level: code for code, level in enumerate(levels)}
    if any(label and label not in index for label in labels):
        index = _respellings(labels, levels) | index
    return np.array([index.get(label, UNSEEN) for label in labels], dtype=np.intp)[codes]


def _respellings(labels: Sequence[str], levels: Sequence[str]) -> dict[str, int]:
    """Match 7 to "07" and 1 to "True", as another file may store them, where just one fits."""
    by_value: dict[Decimal | None, int] = {}
    for code, level in enumerate(levels):
        value = _value(level)
        by_value[value] = UNSEEN if value is None or value in by_value else code
    return {label: by_value.get(_value(label), UNSEEN) for label in labels}


def _value(label: str) -> Decimal | None:
    try:
        value = Decimal({"true": "1", "false": "0"}.get(label.lower(), label))
    except InvalidOperation:
        return None
    return value if value.is_finite() else None
