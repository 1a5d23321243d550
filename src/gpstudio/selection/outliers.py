"""Resistance to outliers: such a row is given the noise that it shows, and so hardly counts."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from gpstudio.engine.arrays import Vector
from gpstudio.selection import thresholds
from gpstudio.selection.regression_fit import RegressionFit
from gpstudio.selection.search import Spec

_FEW = 10
_SETTLED_SHARE = 0.5  # many outliers never settle to the last one


def outlying(z_scores: Vector) -> Vector:
    """Which standardised residuals lie far beyond the spread of nine in ten."""
    size = np.abs(z_scores)
    usual = np.quantile(size, 0.9, method="lower") / 1.645
    most = max(1, int(thresholds.OUTLIER_SHARE * len(size)))
    far: Vector = size > max(thresholds.OUTLIER_SDS * usual, np.sort(size)[-most - 1])
    return far


def discount_outliers(
    original: RegressionFit, refit: Callable[[Spec], RegressionFit]
) -> RegressionFit:
    """The same model with its outliers found afresh, or `original` if they are the same."""
    fit, rows = original, len(original.data)
    if fit.structure.noise in ("known", "none") or rows < thresholds.ROWS_FOR_OUTLIERS:
        return original
    signal = np.zeros(rows, bool)
    for _ in range(thresholds.OUTLIER_ROUNDS if rows <= thresholds.OUTLIER_ROUNDS_ROWS else 1):
        signal |= _foreseen(original, fit)
        far = outlying(fit.z_scores) & ~signal
        if np.sum(far != fit.data.outliers) <= _SETTLED_SHARE * max(far.sum() - _FEW, 0):
            break
        spread = fit.latent_targets[~far].std()
        if spread < 1e-14:
            break
        # The fitted noise may be mostly the outliers' own doing.
        noise = np.minimum(fit.noise, 0.01 * spread**2)
        data = replace(fit.data, outlier_factor=np.where(far, 2 + fit.residuals**2 / noise, 1.0))
        spec = fit.spec.changed(robust=bool(far.any()))
        fit = refit(replace(spec, data=data, start=spec.start if 0.8 < spread < 1.25 else {}))
    return original if np.array_equal(fit.data.outliers, original.data.outliers) else fit


def _foreseen(trusting: RegressionFit, wary: RegressionFit) -> Vector:
    """The rows that their neighbours bear out: trusting those moves the prediction towards them."""
    y = trusting.data.y
    with_them, without = (
        fit.likelihood.target.backward(fit.latent.mean) for fit in (trusting, wary)
    )
    return np.asarray(wary.data.outliers & borne_out(y, with_them, without))


def borne_out(y: Vector, with_them: Vector, without: Vector) -> Vector:
    """From the leave-one-out predictions with the suspect rows trusted, and without them."""
    towards = (with_them - without) * np.sign(y - without)
    return np.asarray(towards > thresholds.AGREEMENT * np.abs(y - without))


def discounting_helps(robust: RegressionFit, holder: RegressionFit) -> bool:
    """Outliers are discounted only to predict the other rows clearly better.

    Unless that gain is large, the scores over all rows must hold too: where outliers are a real
    part of a skewed target, discounting them biases the mean and narrows the bounds.
    """
    others = ~robust.data.outliers
    share = robust.losses[0, others].sum() / holder.losses[0, others].sum()
    errors, intervals = robust.losses.sum(axis=1) / holder.losses.sum(axis=1)
    many = len(others) > thresholds.MANY_ROWS
    clear = share < (thresholds.CLEAR_CUT_IF_MANY if many else thresholds.CLEAR_CUT)
    large = share < thresholds.LARGE_CUT and intervals < 1.1
    return bool(
        share < thresholds.DECISIVE_CUT or large or (clear and errors < 1.01 and intervals < 1)
    )
