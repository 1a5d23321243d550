"""Partial dependence: the prediction, averaged over real rows, as one or two inputs move."""

from collections.abc import Sequence
from itertools import combinations
from math import isqrt

import numpy as np
import pandas as pd

from gpstudio.study.grids import as_array, grid_of
from gpstudio.study.prediction_sampler import PredictionSampler
from gpstudio.study.result import Effect, Floats, Integers, Interactions, Surface
from gpstudio.tables.table import kind_of

CURVE_POINTS, SURFACE_POINTS = 49, 20
_COARSE_CURVE, _COARSE_SURFACE = 25, 14  # for a model whose predictions are costly


def effect(
    sampler: PredictionSampler, train: pd.DataFrame, column: str, background: Integers, curves: int
) -> Effect:
    """The band averages each row's own bounds, so it is wider than that of the average.

    So many `curves` share the budget.
    """
    points = sampler.affordable(2 * len(background) * curves, _COARSE_CURVE, CURVE_POINTS)
    grid = grid_of(train[column], points)
    X = _at_each(sampler, grid.to_frame(column), background)
    labels, parts = sampler.task.effect_curves(sampler.model, X)
    mean, lower, upper = (c.reshape(len(grid), len(background), -1).mean(axis=1) for c in parts)
    return Effect(column, kind_of(grid), as_array(grid), labels, mean, lower, upper)


def surface(
    sampler: PredictionSampler, train: pd.DataFrame, columns: tuple[str, str], background: Integers
) -> Surface:
    points = isqrt(sampler.affordable(len(background), _COARSE_SURFACE**2, SURFACE_POINTS**2))
    x, y = (grid_of(train[column], points) for column in columns)
    settings = y.to_frame(columns[1]).merge(x.to_frame(columns[0]), how="cross")
    values: Floats = sampler.output(sampler.points_at(_at_each(sampler, settings, background)))
    mean = values[:, 0].reshape(len(y), len(x), -1).mean(axis=2)
    label = sampler.labels[0] if sampler.explained else None
    return Surface(columns, (kind_of(x), kind_of(y)), as_array(x), as_array(y), mean, label)


def interactions(
    sampler: PredictionSampler, columns: Sequence[str], rows: Integers
) -> Interactions:
    """Partial dependence at these rows' own values (Friedman & Popescu, 2008, section 8.1)."""

    def centred_dependence(*moved: str) -> Floats:
        donors = sampler.whole(np.tile(rows, len(rows)))
        donors[:, [*map(sampler.columns.index, moved)]] = np.repeat(rows, len(rows))[:, None]
        means = sampler.output(sampler.points(donors))[:, 0].reshape(len(rows), -1).mean(axis=1)
        return np.asarray(means - means.mean())

    alone = {column: centred_dependence(column) for column in columns}
    pairs = list(combinations(columns, 2))
    joint = np.array([centred_dependence(*pair) for pair in pairs])
    excess = (joint - [alone[first] + alone[second] for first, second in pairs]).var(axis=1)
    share = excess / np.maximum(joint.var(axis=1), np.finfo(float).tiny)
    order = np.argsort(-excess, kind="stable")
    return Interactions(
        tuple(pairs[k] for k in order), excess[order] ** 0.5, share[order], len(rows)
    )


def _at_each(
    sampler: PredictionSampler, settings: pd.DataFrame, background: Integers
) -> pd.DataFrame:
    """Every background row at the first combination of values, then at the second, and so on."""
    X = sampler.frame(sampler.whole(np.tile(background, len(settings))))
    for column, values in settings.items():
        X[column] = values.array.repeat(len(background))
    return X
