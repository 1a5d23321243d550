"""What kind of target a column is, and its classes."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpstudio.errors import GPStudioError
from gpstudio.locales import Message, message
from gpstudio.options import StudyOptions, TaskName, flag
from gpstudio.registry import MOST_CLASSES
from gpstudio.study.result import Flags, Sides
from gpstudio.study.target_range import OPEN, Range, check_cells, choose_range, range_notes
from gpstudio.tables.cells import as_text
from gpstudio.tables.names import matching, some
from gpstudio.tables.table import kind_of

_MOST_CODES = 10  # more distinct integers than this are a quantity, not class codes
_AFFIRMATIVE = ("true", "yes", "y", "positive", "pos", "是", "有", "阳性", "正")
_OPTIONS_OF: dict[TaskName, tuple[str, ...]] = {
    "regression": (
        *("noise_std", "noise_free", "alpha", "likelihood", "target_range"),
        *("related", "fidelity"),
    ),
    "classification": ("positive_class", "inference", "class_weight"),
}


@dataclass(frozen=True)
class TargetColumn:
    """The target as it was read, without its blanks."""

    values: pd.Series  # a censored cell holds its limit
    written: pd.Series  # the same, but a censored cell is text such as <0.01
    censored: Sides | None
    percent: bool  # the cells were percentages, and the values are fractions of 1
    row_name: Callable[[int], Message]

    def cell(self, position: int) -> Message:
        value = self.written.iloc[position]
        if self.percent and not isinstance(value, str):
            value = f"{100 * value:.12g}%"
        row = self.row_name(position)
        return message("study.target.cell", column=self.values.name, row=row, value=as_text(value))


@dataclass(frozen=True)
class Target:
    task: TaskName
    y: NDArray[Any]  # numbers, or positions in `labels`
    labels: NDArray[Any]  # the classes as the table holds them; empty for regression
    positive: int | None
    notes: tuple[Message, ...]
    censored: Sides | None = None
    range: Range = OPEN


def read_target(column: TargetColumn, options: StudyOptions, learned: Flags) -> Target:
    """Only the `learned` rows have a say in what is chosen."""
    values = column.values
    if kind_of(values) == "date":
        raise GPStudioError("study.target.date", column=values.name)
    if column.written.nunique() < 2:
        raise GPStudioError(
            "study.target.constant", column=values.name, value=column.written.iloc[0]
        )
    task, note = _choose_task(values[learned], column.written[learned], options)
    _refuse_options_of_the_other(task, options)
    if task == "regression":
        return _regression_target(column, options, learned, note)
    y, labels = _classes(values if column.censored is None else column.written.map(as_text))
    if len(labels) > 2:
        if options.positive_class is not None:
            raise GPStudioError("study.target.positive-of-many", count=len(labels))
        return Target(task, y, labels, None, (note, message("study.note.macro")))
    positive = choose_positive(y[learned], labels, options.positive_class)
    stated = message("study.note.positive", label=str(labels[positive]))
    return Target(task, y, labels, positive, (note, stated))


def is_quantity(values: pd.Series, options: StudyOptions) -> bool:
    """Whether a study of these values would be a regression."""
    numeric = kind_of(values) == "number" and values.nunique() > 1
    return numeric and _choose_task(values, values, options)[0] == "regression"


def _regression_target(
    column: TargetColumn, options: StudyOptions, learned: Flags, note: Message
) -> Target:
    y, sides = _numbers(column.values), column.censored
    bounds = choose_range(y, sides, column.percent, learned, options)
    check_cells(y, sides, bounds, options, column.cell)
    notes = (note, *range_notes(bounds, options))
    if sides is not None:
        where = {(-1,): "below", (1,): "above"}.get(tuple(np.unique(sides[sides != 0])), "beyond")
        facts = {"rows": len(y), "count": int(np.count_nonzero(sides))}
        notes += (message("study.note.censored", side=message(f"study.side.{where}"), **facts),)
    return Target("regression", y, np.array([]), None, notes, sides, bounds)


def _choose_task(
    values: pd.Series, written: pd.Series, options: StudyOptions
) -> tuple[TaskName, Message]:
    if options.task != "auto":
        task = message(f"study.task.{options.task}")
        return options.task, message("study.note.task-given", task=task)
    facts = {"column": values.name, "count": written.nunique()}
    if kind_of(values) == "category":
        return "classification", message("study.note.task-labels", **facts)
    quantity = options.is_changed("likelihood") or options.is_changed("target_range")
    if not quantity and _looks_like_codes(values) and not _looks_like_counts(values):
        return "classification", message("study.note.task-codes", **facts)
    return "regression", message("study.note.task-numbers", **facts)


def _looks_like_codes(values: pd.Series) -> bool:
    """Two values; or a few whole numbers from -1 up, close together and each much repeated."""
    distinct = values.unique().astype(float)
    if len(distinct) == 2:
        return True
    few = len(distinct) <= min(_MOST_CODES, len(values) / 5)
    whole = (distinct == distinct.round()).all() and distinct.min() >= -1
    return bool(few and whole and np.ptp(distinct) < 2 * len(distinct))


def _looks_like_counts(values: pd.Series) -> bool:
    """From 0 up, with a tail that thins out, as the members of classes seldom do."""
    sizes = values.value_counts().sort_index()
    return bool(len(sizes) >= 5 and sizes.index[0] == 0 and 5 * sizes.iloc[-1] <= sizes.max())


def _refuse_options_of_the_other(task: TaskName, options: StudyOptions) -> None:
    for owner, names in _OPTIONS_OF.items():
        for name in names:
            if owner != task and options.is_changed(name):
                raise GPStudioError(
                    "study.target.wrong-task",
                    option=flag(name),
                    owner=message(f"study.task.{owner}"),
                    task=message(f"study.task.{task}"),
                )


def _numbers(values: pd.Series) -> NDArray[np.float64]:
    numbers = np.asarray(pd.to_numeric(values, errors="coerce"), dtype=float)
    for cell in values[~np.isfinite(numbers)].head(1):
        raise GPStudioError("study.target.not-numbers", column=values.name, value=cell)
    return numbers


def _classes(values: pd.Series) -> tuple[NDArray[np.intp], NDArray[Any]]:
    count = values.nunique()
    if count > min(MOST_CLASSES, len(values) / 2):
        key = "continuous" if kind_of(values) == "number" else "too-many-classes"
        raise GPStudioError(
            f"study.target.{key}",
            column=values.name,
            count=count,
            rows=len(values),
            limit=MOST_CLASSES,
        )
    if values.dtype.kind == "f" and ((values % 1 == 0) & (values.abs() < 2**53)).all():
        values = values.astype(np.int64)  # one blank cell makes a column of codes float
    whole = values.dtype.kind in "iub"
    labels, y = np.unique(np.asarray(values if whole else values.astype(str)), return_inverse=True)
    bare = pd.Series(labels).astype(str).str.lstrip("<>")
    numbers = np.asarray(pd.to_numeric(bare, errors="coerce"), dtype=float)
    padded = [re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(label)) for label in labels]
    sides = [str(label).startswith(">") - str(label).startswith("<") for label in labels]
    order = np.lexsort(
        (np.array(padded), np.array(sides), numbers)
    )  # "10" follows "9", in words too
    return np.argsort(order)[y], labels[order]


def choose_positive(y: NDArray[np.intp], labels: NDArray[Any], wanted: str | None) -> int:
    """The class asked for; else the one that says yes, the larger number, or the rarer."""
    names = [str(label) for label in labels]
    for word in _AFFIRMATIVE if wanted is None else (wanted,):
        if len(found := matching(names, word)) == 1:
            return names.index(found[0])
    if wanted is not None:
        raise GPStudioError("study.target.no-such-class", label=wanted, classes=some(names))
    if pd.to_numeric(pd.Series(labels), errors="coerce").notna().all():
        return 1
    return int(2 * y.sum() <= len(y))
