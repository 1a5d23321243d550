"""The data, its split and its description."""

from dataclasses import dataclass
from typing import Any, Literal

import pandas as pd
from numpy.typing import NDArray

from gpstudio.locales import Message
from gpstudio.options import TaskName
from gpstudio.study.result.basics import ColumnKind, Floats, Integers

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


@dataclass(frozen=True)
class Dataset:
    """The rows that the study used: those of the main file, then those of the test file."""

    frame: pd.DataFrame  # raw, with every column of the table
    source_rows: Integers  # (n,) a test file's rows are numbered within that file
    target: str
    features: tuple[str, ...]
    task: TaskName
    y: NDArray[Any]  # (n,) numbers, or class positions
    classes: tuple[str, ...] = ()
    positive: int | None = None  # with two classes
    rows_without_target: int = 0
    left_out: tuple[tuple[str, Message], ...] = ()  # each column that is no input, and why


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
