"""Learning the preprocessor from the training rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from gpstudio.engine.arrays import sample_rows
from gpstudio.errors import GPStudioError
from gpstudio.locales import Message, message
from gpstudio.preprocessing.cells import Content, Floats, RawTable, content_of
from gpstudio.preprocessing.columns import Column, Impute, learn_column
from gpstudio.preprocessing.domain import Domain, reference_size
from gpstudio.preprocessing.encoding import Encoder
from gpstudio.preprocessing.indicators import informative_blanks
from gpstudio.preprocessing.preprocessor import Preprocessor
from gpstudio.preprocessing.reduction import (
    KernelProjection,
    Projection,
    fit_kernel_pca,
    fit_pca,
)
from gpstudio.preprocessing.selection import (
    Selection,
    above_variance,
    most_informative,
    varying,
)
from gpstudio.preprocessing.settings import Preprocessing

_MOST_INDICATOR_ROWS = 10_000


@dataclass(frozen=True)
class MistypedCell:
    row: int  # a position, from 0
    column: str
    value: float | str  # a date is written as 2024-03-31


def mistyped_cells(X: Any, y: Any = None) -> list[MistypedCell]:
    """The cells that fitting on this table would read as blanks. y is a numeric target, or None."""
    table = RawTable.of(X)
    targets = _targets(y, len(table.source), classification=False)
    cells = []
    for j, name in enumerate(_names(table)):
        if (content := content_of(table.cells(j), name)) not in ("text", "mixed"):
            column = learn_column(table, j, name, content, "mean", targets)
            values = column.values(table, j)
            for row in np.flatnonzero(np.isin(values, column.mistyped)).tolist():
                cells.append(MistypedCell(row, name, _shown(column, values[row])))
    return cells


def fit_preprocessor(
    X: Any, y: Any, settings: Preprocessing | None, *, classification: bool
) -> Preprocessor:
    """Learn every step from these rows.

    y may be None but for `k_best`. It also tells which blanks carry information, and a far value
    that is real from a slip.
    """
    settings = settings or Preprocessing()
    table = RawTable.of(X)
    numbers = None if classification else _targets(y, len(table.source), classification)
    columns, notes = _learn_columns(table, settings, numbers)
    used, selection_notes = _select(table, columns, y, settings, classification)
    encoder = Encoder.of([columns[j] for j in used], settings.scaling)
    encoder = replace(encoder, indicators=_indicators(encoder, table, used, y, classification))
    notes += selection_notes + _blank_notes(encoder, settings.impute)
    projection: Projection | KernelProjection | None = None
    if settings.reduction is not None and used:
        fit = fit_pca if settings.reduction == "pca" else fit_kernel_pca
        projection, reduction_notes = fit(encoder.encode(table, used)[0], settings.n_components)
        notes += reduction_notes
    named, domain = table.names is not None, _domain(encoder, table, used)
    return Preprocessor(columns, named, tuple(used), encoder, projection, tuple(notes), domain)


def _targets(y: Any, rows: int, classification: bool) -> Floats | None:
    """(n, t) numbers, or one column per class."""
    if y is None or not rows:
        return None
    if len(y := np.asarray(y)) != rows:
        raise GPStudioError("preprocessing.target_length", rows=rows, targets=len(y))
    if classification:
        return np.asarray(pd.get_dummies(pd.DataFrame(y, dtype=object)), dtype=np.float64)
    return np.asarray(y, dtype=np.float64).reshape(rows, -1)


def _names(table: RawTable) -> tuple[str, ...]:
    return table.names or tuple(f"x{j}" for j in range(table.source.shape[1]))


def _shown(column: Column, value: float) -> float | str:
    return str(np.datetime64(math.floor(value), "D")) if column.kind == "date" else float(value)


def _indicators(
    encoder: Encoder, table: RawTable, used: list[int], y: Any, classification: bool
) -> tuple[int, ...]:
    if y is None or not any(encoder.columns[j].blanks for j in encoder.numeric):
        return ()
    rows = sample_rows(len(table.source), _MOST_INDICATOR_ROWS)
    sample, targets = table.take(rows), _targets(np.asarray(y)[rows], len(rows), classification)
    assert targets is not None
    Z, blanks = encoder.encode(sample, used)
    if blanks is None:
        return ()
    return tuple(informative_blanks(blanks[:, encoder.number_outputs], Z, targets))


def _domain(encoder: Encoder, table: RawTable, used: list[int]) -> Domain | None:
    if len(used) < 2:
        return None
    numeric = np.zeros(encoder.starts[-1], bool)
    numeric[encoder.number_outputs] = True
    rows = sample_rows(len(table.source), reference_size(len(numeric)))
    return Domain(encoder.unfilled(table.take(rows), used), numeric)


def _learn_columns(
    table: RawTable, settings: Preprocessing, targets: Floats | None
) -> tuple[tuple[Column, ...], list[Message]]:
    rows, width = table.source.shape
    if not rows or not width:
        raise GPStudioError("preprocessing.no_rows" if width else "preprocessing.no_columns")
    names = _names(table)
    if table.names is not None:
        table.find(names)  # refuses repeated names
    declared = [
        f"x{name}" if table.names is None and isinstance(name, int) else str(name)
        for name in settings.categorical
    ]
    if unknown := [name for name in declared if name not in names]:
        raise GPStudioError("preprocessing.unknown_categorical", columns=unknown)
    columns, notes = [], []
    for j, name in enumerate(names):
        content: Content = "text" if name in declared else "number"
        if content == "number" and table.matrix is None:
            content = content_of(table.cells(j), name)
        if content == "mixed":
            notes.append(message("preprocessing.mixed", column=name))
        columns.append(column := learn_column(table, j, name, content, settings.impute, targets))
        for value in column.mistyped:
            shown = [_shown(column, each) for each in (value, column.low, column.high)]
            cell, low, high = (each if isinstance(each, str) else f"{each:.10g}" for each in shown)
            facts = {"column": name, "value": cell, "low": low, "high": high}
            notes.append(message("preprocessing.mistyped", **facts))
    return tuple(columns), notes


def _select(
    table: RawTable, columns: Sequence[Column], y: Any, settings: Preprocessing, classify: bool
) -> Selection:
    used, notes = varying(columns, len(table.source))
    if settings.variance_threshold is not None:
        used, more = above_variance(columns, used, settings.variance_threshold)
        notes += more
    if settings.k_best is not None:
        used, more = most_informative(
            table, columns, used, y, count=settings.k_best, classification=classify
        )
        notes += more
    return used, notes


def _blank_notes(encoder: Encoder, impute: Impute) -> list[Message]:
    notes = [
        message(
            f"preprocessing.blanks.{'category' if column.kind == 'category' else impute}",
            column=column.name,
            count=column.blanks,
        )
        for column in encoder.columns
        if column.blanks
    ]
    for i, name in zip(encoder.indicators, encoder.indicator_names, strict=True):
        column = encoder.columns[encoder.numeric[i]].name
        notes.append(message("preprocessing.blanks.indicator", column=column, name=name))
    return notes
