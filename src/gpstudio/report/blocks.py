"""The pieces that a workbook, a page and a document are made of.

Every string here is plain text in the reader's language. Escaping is the writers' job.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

import pandas as pd

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Math:
    """A formula within a line."""

    latex: str


@dataclass(frozen=True)
class Pointer:
    """A mention of the table or chart that has this name."""

    name: str


@dataclass(frozen=True)
class Citation:
    """An entry of `references.toml`."""

    key: str


Span = str | Math | Pointer | Citation


@dataclass(frozen=True, eq=False)
class Heading:
    text: str
    level: Literal[1, 2] = 1
    numbered: bool = True


@dataclass(frozen=True)
class Paragraph:
    spans: tuple[Span, ...]
    lead: str = ""  # opening words, in bold
    # "continued" carries a sentence on past an equation, so it is not indented.
    role: Literal["body", "continued", "verdict", "item", "reference"] = "body"


@dataclass(frozen=True)
class Equation:
    """A formula on a numbered line of its own."""

    name: str
    latex: str


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    title: str
    frame: pd.DataFrame  # the index is not shown, and headers may repeat
    notes: tuple[str, ...] = ()
    # Round each column alike, each row, each cell by itself, or (the user's own data) not at all.
    rounding: Literal["column", "row", "cell", "none"] = "column"
    percent: tuple[str, ...] = ()  # headers of the columns that hold shares
    number_formats: Mapping[str, str] = field(default_factory=dict)  # a spreadsheet's, by header
    links: tuple[str, ...] = ()  # headers of the columns that hold paths within the folder
    grouped: bool = False  # each entry of the first column heads the rows down to the next


@dataclass(frozen=True, eq=False)
class Chart:
    name: str  # also the stem of its files
    title: str
    note: str  # how to read it
    draw: Callable[[Figure], object]  # it may be sent to a worker, with all that it refers to
    data: pd.DataFrame  # what is drawn, for redrawing elsewhere
    size: tuple[float, float]  # inches, as printed


Block = Heading | Paragraph | Equation | Table | Chart


@dataclass(frozen=True)
class Sheet:
    name: str
    tables: tuple[Table, ...]
    opens: bool = False  # the workbook opens on this sheet
