"""Partial dependence: the prediction, averaged over real rows, as one or two inputs move."""

import numpy as np
import pandas as pd

from gpstudio.study.grids import as_array, grid_of
from gpstudio.study.prediction_sampler import PredictionSampler
from gpstudio.study.result import Effect, Floats, Integers, Surface
from gpstudio.tables.table import kind_of

CURVE_POINTS, SURFACE_POINTS = 25, 20


def effect(
    sampler: PredictionSampler, train: pd.DataFrame, column: str, background: Integers
) -> Effect:
    """The band averages each row's own bounds, so it is wider than that of the average."""
    grid = grid_of(train[column], CURVE_POINTS)
    X = _at_each(sampler, grid.to_frame(column), background)
    labels, curves = sampler.task.effect_curves(sampler.model, X)
    mean, lower, upper = (c.reshape(len(grid), len(background), -1).mean(axis=1) for c in curves)
    return Effect(column, kind_of(grid), as_array(grid), labels, mean, lower, upper)


def surface(
    sampler: PredictionSampler, train: pd.DataFrame, columns: tuple[str, str], background: Integers
) -> Surface:
    x, y = (grid_of(train[column], SURFACE_POINTS) for column in columns)
    combinations = y.to_frame(columns[1]).merge(x.to_frame(columns[0]), how="cross")
    values: Floats = sampler.output(sampler.points_at(_at_each(sampler, combinations, background)))
    mean = values.reshape(len(y), len(x), -1).mean(axis=2)
    return Surface(columns, (kind_of(x), kind_of(y)), as_array(x), as_array(y), mean)


def _at_each(
    sampler: PredictionSampler, combinations: pd.DataFrame, background: Integers
) -> pd.DataFrame:
    """Every background row at the first combination of values, then at the second, and so on."""
    X = sampler.frame(sampler.whole(np.tile(background, len(combinations))))
    for column, values in combinations.items():
        X[column] = values.array.repeat(len(background))
    return X
