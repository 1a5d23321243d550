"""The user's targets, and the shapes that results take for one target or several."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gpstudio.engine.arrays import Array, Matrix
from gpstudio.errors import GPStudioError
from gpstudio.gp.checks import per_row, weights_per_row
from gpstudio.selection.regression import Target
from gpstudio.selection.target_checks import read_censored


def read_targets(
    y: Any, sample_weight: Any, noise_std: Any, censored: Any, blanks: bool = False
) -> Target:
    """Its y is a copy as numbers, (rows,) or (rows, targets). Several may be allowed `blanks`."""
    if y is None:
        raise GPStudioError("model.no-target")
    targets = as_numbers(y)
    if targets.ndim not in (1, 2) or not targets.size:
        raise GPStudioError("model.target-shape", shape=str(targets.shape))
    several = targets.size > len(targets)
    if (wrong := np.isinf(targets) if blanks and several else ~np.isfinite(targets)).any():
        raise GPStudioError("model.blank-targets", count=int(wrong.sum()))
    known = None if noise_std is None else per_row("noise_std", noise_std, len(targets))
    sides = 0 if censored is None else read_censored(censored, targets.shape)
    names = list(y.columns) if hasattr(y, "columns") else [getattr(y, "name", None)]
    return Target(targets, weights_per_row(sample_weight, len(targets)), known, sides, names)


def separately(target: Target) -> list[Target]:
    """Each column of y as a target of its own, in which a blank is a row of zero weight."""
    columns, sides = by_target(target.y), by_target(np.full(target.y.shape, target.censored))
    names = target.name if len(target.name) == len(columns) else [None] * len(columns)
    each = []
    for y, censored, name in zip(columns, sides, names, strict=True):
        known = ~np.isnan(y)
        filled, censored = np.where(known, y, y[known.argmax()]), censored * known
        weights = target.weights * known
        each.append(
            Target(filled, weights, target.noise_std, censored if censored.any() else 0, name)
        )
    return each


def as_numbers(y: Any) -> Array:
    try:
        values = np.asarray(y)
        if values.dtype == object:
            import pandas as pd

            values = np.where(pd.isna(values), np.nan, values)
        # NumPy would count a date in some unit of its own, and drop an imaginary part.
        if values.dtype.kind not in "cmM":
            return values.astype(float)
    except (TypeError, ValueError):
        pass
    raise GPStudioError("model.target-not-numbers")


def require_targets(targets: Array, expected: int) -> None:
    if (count := len(by_target(targets))) != expected:
        raise GPStudioError("model.wrong-target-count", given=count, expected=expected)


def by_target(values: Array) -> Matrix:
    """(targets, rows), from (rows,) or (rows, targets)."""
    return values.reshape(len(values), -1).T


def stacked(arrays: Sequence[Array], axis: int = -1) -> Array:
    """As in scikit-learn, a lone target has no axis of its own."""
    return arrays[0] if len(arrays) == 1 else np.stack(arrays, axis=axis)
