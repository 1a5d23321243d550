"""Checks of a caller's arguments."""

from numbers import Integral, Real
from typing import Any

import numpy as np

from gpstudio.engine.arrays import Vector
from gpstudio.errors import GPStudioError


def require(valid: bool, name: str, value: object, allowed: str) -> None:
    if not valid:
        raise GPStudioError("model.bad-argument", name=name, value=repr(value), allowed=allowed)


def require_one_of(name: str, value: Any, choices: tuple[object, ...]) -> None:
    if not ((value is None or np.isscalar(value)) and value in choices):
        require(False, name, value, ", ".join(map(repr, choices)))


def require_share(name: str, value: Any) -> None:
    require(isinstance(value, Real) and 0 < float(value) < 1, name, value, f"0 < {name} < 1")


def require_count(name: str, value: Any, least: int) -> None:
    valid = isinstance(value, Integral) and int(value) >= least
    require(valid, name, value, f"{least}, {least + 1}, {least + 2}, ...")


def require_same_length(X: Any, y: Any) -> None:
    if len(X) != len(y):
        raise GPStudioError("model.different-lengths", inputs=len(X), targets=len(y))


def per_row(name: str, values: Any, rows: int) -> Vector:
    """One finite, non-negative number for each row, from one number or from that many."""
    try:
        array = np.asarray(values, dtype=float)
    except (TypeError, ValueError):
        array = np.array(np.nan)
    if array.shape not in ((), (1,), (rows,)):
        raise GPStudioError("model.wrong-length", name=name, shape=str(array.shape), rows=rows)
    if not (np.isfinite(array) & (array >= 0)).all():
        raise GPStudioError("model.negative-per-row", name=name)
    return np.full(rows, array)


def weights_per_row(sample_weight: Any, rows: int) -> Vector:
    if sample_weight is None:
        return np.ones(rows)
    weights = per_row("sample_weight", sample_weight, rows)
    if not weights.any():
        raise GPStudioError("model.zero-weights")
    return weights
