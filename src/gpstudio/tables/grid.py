"""A sheet or text file as bare cells, before anything is known of its layout."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from gpstudio.tables.cells import Cells
from gpstudio.tables.table import DecimalMark

Row = Sequence[object]


@dataclass(frozen=True)
class RawColumn:
    name: str
    cells: Cells
    position: int | None = None  # in the sheet, from 0
    marks: tuple[str, ...] = ()  # marks for missing that the source has made blanks already
    unit: str = ""  # from a units row, or "%" from the cells' number format


@dataclass(frozen=True)
class Body:
    """Everything below the header, column by column."""

    columns: list[Cells]
    # What the source has settled already, for speed or because only it can know:
    decimal: DecimalMark | None = None  # the mark of the numbers that it parsed
    parsed: dict[int, list[str]] = field(default_factory=dict)  # columns, with their blank marks
    percent: frozenset[int] = frozenset()  # columns whose numbers are formatted as percentages
    merged: frozenset[int] = frozenset()  # columns in which merged cells were spread
    fields: int = 0  # how many the header of a text file has
    uneven: dict[int, int] = field(default_factory=dict)  # fields of rows unlike the header
    cut_off: bool = False  # the file ends in the middle of a line


class Grid(Protocol):
    @property
    def head(self) -> Sequence[Row]:
        """The first rows, all of one length."""

    def body(self, start: int, as_written: Collection[int]) -> Body:
        """The rows from `start` on. Text in the columns `as_written` is never parsed."""


def take_head(rows: Iterable[Row], at_least: int = 0) -> list[Row]:
    """Enough rows to see the layout: 300, or fewer of a very wide table."""
    head: list[Row] = []
    cells = 0
    for row in rows:
        head.append(row)
        cells += len(row)
        if len(head) >= at_least + (30 if cells > 30_000 else 300):
            break
    return head
