"""The user's targets, and the shapes that results take for one target or several."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gpstudio.engine.arrays import Array, Matrix
from gpstudio.errors import GPStudioError


def read_targets(y: Any) -> Array:
    """A copy of y as finite numbers, (rows,) or (rows, targets)."""
    if y is None:
        raise GPStudioError("model.no-target")
    targets = _numbers(y)
    if targets.ndim not in (1, 2) or not targets.size:
        raise GPStudioError("model.target-shape", shape=str(targets.shape))
    if blanks := targets.size - np.count_nonzero(np.isfinite(targets)):
        raise GPStudioError("model.blank-targets", count=blanks)
    return targets


def _numbers(y: Any) -> Array:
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
