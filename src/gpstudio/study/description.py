"""The table that describes the data, and the correlations between its numeric columns."""

import numpy as np
import pandas as pd

from gpstudio.study.metrics import magnitude
from gpstudio.study.result import ColumnSummary, Description, Floats
from gpstudio.study.task import Task
from gpstudio.tables.table import kind_of

_FEWEST_PAIRS = 10  # columns that share fewer rows correlate by chance


def describe(task: Task) -> Description:
    frame = pd.concat([task.X, pd.Series(task.target_values, name=task.options.target[0])], axis=1)
    return Description(tuple(_summary(frame[name]) for name in frame), *correlations(frame))


def correlations(frame: pd.DataFrame) -> tuple[tuple[str, ...], Floats]:
    """The numeric columns that vary, and Pearson's r between them."""
    names = [n for n, v in frame.items() if kind_of(v) == "number" and v.min() < v.max()]
    numbers = frame[names].astype(float)
    numbers /= numbers.abs().max()  # no square overflows
    if len(names) < 2 or numbers.isna().any(axis=None):
        return tuple(names), numbers.corr(min_periods=_FEWEST_PAIRS).to_numpy()
    return tuple(names), np.asarray(np.corrcoef(numbers.to_numpy().T))  # far quicker when wide


def _summary(values: pd.Series) -> ColumnSummary:
    kind, seen = kind_of(values), values.dropna()
    wanted = {
        "number": ("mean", "std", "min", "median", "max"),
        "date": ("min", "median", "max"),
        "category": (),
    }[kind]
    unit = magnitude(seen.to_numpy(float)) if kind == "number" else None
    statistics = {
        name: seen.agg(name) if unit is None else unit * float((seen / unit).agg(name))
        for name in wanted
        if len(seen) > 1
    }
    return ColumnSummary(
        str(values.name),
        kind,
        len(seen),
        len(values) - len(seen),
        int(seen.nunique()),
        statistics,
        str(seen.value_counts().index[0]) if kind == "category" and len(seen) else None,
    )
