"""Partial dependence: the prediction, averaged over real rows, as one or two inputs move."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpstudio.study.fitting import by_label
from gpstudio.study.probe import Probe
from gpstudio.study.result import LEVEL, Effect, Floats, Integers, Surface
from gpstudio.tables.table import kind_of

CURVE_POINTS, SURFACE_POINTS = 25, 20
_MOST_CATEGORIES = 20


def grid_of(values: pd.Series, points: int, *, smooth: bool = False) -> pd.Series:
    """Values that span a column: its own if they are few, unless a `smooth` line is wanted."""
    seen = values.dropna()
    if kind_of(values) == "category":
        commonest = seen.value_counts().index[:_MOST_CATEGORIES]
        return pd.Series(sorted(commonest, key=str), dtype=values.dtype)
    if not smooth and seen.nunique() <= 5:
        return seen.drop_duplicates().sort_values(ignore_index=True)
    if kind_of(values) == "date":
        return pd.Series(pd.date_range(seen.min(), seen.max(), periods=points))
    return pd.Series(np.linspace(seen.min(), seen.max(), points))


def shown(grid: pd.Series) -> NDArray[Any]:
    return np.asarray(grid.astype(str) if kind_of(grid) == "category" else grid)


def effect(probe: Probe, train: pd.DataFrame, column: str, background: Integers) -> Effect:
    """The band averages each row's own bounds, so it is wider than that of the average."""
    problem, model = probe.problem, probe.model
    grid = grid_of(train[column], CURVE_POINTS)
    X = _at_each(probe, grid.to_frame(column), background)
    if problem.classifies:
        drawn = range(len(problem.labels)) if problem.positive is None else [problem.positive]
        labels = tuple(str(problem.labels[k]) for k in drawn)
        bounds = model.predict_interval(X, level=LEVEL)
        parts = (probe.points_at(X), *(by_label(b, model.classes_, problem.labels) for b in bounds))
        curves = [part[:, drawn] for part in parts]
    else:
        labels = problem.options.target
        curves = [probe.points_at(X), *model.predict_interval(X, level=LEVEL, kind="latent")]
    mean, lower, upper = (c.reshape(len(grid), len(background), -1).mean(axis=1) for c in curves)
    return Effect(column, kind_of(grid), shown(grid), labels, mean, lower, upper)


def surface(
    probe: Probe, train: pd.DataFrame, columns: tuple[str, str], background: Integers
) -> Surface:
    x, y = (grid_of(train[column], SURFACE_POINTS) for column in columns)
    settings = y.to_frame(columns[1]).merge(x.to_frame(columns[0]), how="cross")
    values: Floats = probe.output(probe.points_at(_at_each(probe, settings, background)))
    mean = values.reshape(len(y), len(x), -1).mean(axis=2)
    return Surface(columns, (kind_of(x), kind_of(y)), shown(x), shown(y), mean)


def _at_each(probe: Probe, settings: pd.DataFrame, background: Integers) -> pd.DataFrame:
    """Every background row at the first setting, then at the second, and so on."""
    X = probe.frame(probe.whole(np.tile(background, len(settings))))
    for column, values in settings.items():
        X[column] = values.array.repeat(len(background))
    return X
