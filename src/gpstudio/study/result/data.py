"""The data, its split and its description."""

from dataclasses import dataclass, field
from typing import Any, Literal

import pandas as pd
from numpy.typing import NDArray

from gpstudio.locales import Message
from gpstudio.options import TaskName
from gpstudio.preprocessing import MistypedCell
from gpstudio.study.result.basics import ColumnKind, Floats, Integers, Sides

# What the held-out scores are about, worded by "headline.question.<question>".
Question = Literal["new-rows", "new-inputs", "new-groups", "later", "repeats"]


@dataclass(frozen=True)
class Source:
    """One table as it was read."""

    frame: pd.DataFrame  # every row and column
    source_rows: Integers  # each row's number in the file, as a spreadsheet shows it
    notes: tuple[Message, ...]  # what the reader changed
    name: str | None = None  # the file's name; None for a DataFrame
    content: bytes | None = None  # the file, byte for byte; None for a DataFrame
    units: dict[str, str] = field(default_factory=dict)  # by column, as its cells carried them


@dataclass(frozen=True)
class Dataset:
    """The rows that the study used: those of the main file, then those of the test file."""

    frame: pd.DataFrame  # raw, with every column of the table; a censored target reads <0.01
    source_rows: Integers  # (n,) a test file's rows are numbered within that file
    target: str
    features: tuple[str, ...]
    task: TaskName
    y: NDArray[Any]  # (n,) numbers, or class positions
    classes: tuple[str, ...] = ()
    positive: int | None = None  # with two classes
    rows_without_target: int = 0
    left_out: tuple[tuple[str, Message], ...] = ()  # each column that is no input, and why
    censored: Sides | None = None  # (n,) where it is not 0, `y` is the limit
    mistyped: tuple[MistypedCell, ...] = ()

    def inputs(self) -> pd.DataFrame:
        """The input columns as the model gets them, with mistyped cells blank."""
        X = self.frame[list(self.features)].copy()  # in one block, which is quick to take rows from
        for cell in self.mistyped:
            X[cell.column] = X[cell.column].mask(X.index == cell.row)
        return X


@dataclass(frozen=True)
class Split:
    scheme: Literal["random", "group", "time", "column", "file"]
    train: Integers
    test: Integers
    stratified: bool
    description: Message  # one sentence, with the counts
    question: Question = "new-rows"


@dataclass(frozen=True)
class ColumnSummary:
    name: str
    kind: ColumnKind
    count: int
    blanks: int
    distinct: int
    statistics: dict[str, Any]  # numbers: mean, std, min, median, max; dates: the last three
    most_common: str | None  # categories only


@dataclass(frozen=True)
class Description:
    columns: tuple[ColumnSummary, ...]  # the inputs, then the target
    correlated: tuple[str, ...]  # the numeric ones that vary
    correlation: Floats  # Pearson, between them; NaN where two share few rows
