"""Resistance to outliers: a wild row is given the noise that it shows, and so hardly counts."""

from dataclasses import replace

import numpy as np

from gpstudio.engine.arrays import Vector
from gpstudio.estimators.regression.fitting import Fit, fit

_FEWEST_ROWS = 10
_WILD_SDS = 4.5
_MOST_SHARE = 0.08
_ROUNDS = 4
_COSTLY_ROWS = 50_000
_FEW = 10
_SETTLED_SHARE = 0.5  # many wild rows never settle to the last one


def discount_outliers(fitted: Fit, tolerance: float) -> Fit:
    """The same model with its wild rows found afresh, or `fitted` itself if they are the same."""
    if fitted.structure.noise in ("known", "none") or len(fitted.residuals) < _FEWEST_ROWS:
        return fitted
    original = fitted
    rounds = _ROUNDS if len(fitted.residuals) <= _COSTLY_ROWS else 1
    for _ in range(rounds):  # one wild row can hide another, or make its neighbours look wild
        wild = _wild_rows(fitted)
        if np.sum(wild != fitted.outliers) <= _SETTLED_SHARE * max(wild.sum() - _FEW, 0):
            break
        values = fitted.target.forward(fitted.problem.rows.y)
        spread = values[~wild].std()
        if spread == 0:
            break
        # The fitted noise may be mostly the wild rows' own doing.
        noise = np.minimum(fitted.noise, 0.01 * spread**2)
        recipe = replace(
            fitted.recipe.changed(robust=bool(wild.any())),
            outlier_factor=np.where(wild, 2 + fitted.residuals**2 / noise, 1.0),
            start=fitted.recipe.start if 0.8 < spread < 1.25 else {},
        )
        fitted = fit(fitted.problem, recipe, tolerance)
    return original if np.array_equal(fitted.outliers, original.outliers) else fitted


def _wild_rows(fitted: Fit) -> Vector:
    """Those far beyond the spread of nine in ten leave-one-out residuals."""
    size = np.abs(fitted.residuals) / fitted.residual_std
    usual = np.quantile(size, 0.9, method="lower") / 1.645
    most = max(1, int(_MOST_SHARE * len(size)))
    wild: Vector = size > max(_WILD_SDS * usual, np.sort(size)[-most - 1])
    return wild
