"""Linear fits in closed form, which show a Gaussian process where to start on a wide table."""

from typing import NamedTuple

import numpy as np
from scipy.special import betainc

from gpstudio.engine.arrays import Matrix, Vector
from gpstudio.selection import thresholds
from gpstudio.selection.inputs import Inputs

_PENALTIES = 10.0 ** np.arange(-9, 1.1, 0.5)  # of the largest eigenvalue


class Ridge(NamedTuple):
    slope_variance: float
    noise: float
    squared_error: float  # the mean, by leave-one-out


def best_ridge(X: Matrix, y: Vector) -> Ridge:
    """The ridge regression whose penalty has the least leave-one-out error."""
    X, y, n = X - X.mean(axis=0), y - y.mean(), len(y)
    values, U = np.linalg.eigh(X @ X.T if n <= X.shape[1] else X.T @ X)
    kept = values > 1e-13 * values[-1]
    values, U = values[kept], U[:, kept]
    if not len(values):
        return Ridge(1.0, 1.0, np.inf)
    U = U if n <= X.shape[1] else X @ U / np.sqrt(values)
    penalties = _PENALTIES * values[-1]
    shrink = values[:, None] / (values[:, None] + penalties)
    residuals = y[:, None] - U @ (shrink * (y @ U)[:, None])
    errors = np.mean((residuals / np.maximum(1 - 1 / n - U**2 @ shrink, 1e-12)) ** 2, axis=0)
    best = errors.argmin()
    noise = max(float(y @ residuals[:, best]) / n, 1e-12)
    return Ridge(noise / penalties[best], noise, float(errors[best]))


def screen(inputs: Inputs, X: Matrix, y: Matrix) -> tuple[str, ...]:
    """The few columns that explain y, of shape (rows, targets), picked one at a time.

    Each step takes the column whose line or parabola best fits what the earlier ones leave.
    """
    n, groups = len(X), len(inputs.names)
    lines = _unit_columns(X)
    squares = _unit_columns(X**2)
    bends = _unit_columns(squares - lines * np.vecdot(lines.T, squares.T))
    picked, significant, residuals = [], 0, y - y.mean(axis=0)
    for step in range(min(n // thresholds.ROWS_PER_SCREENED_COLUMN, thresholds.MOST_SCREENED)):
        if not (total := np.sum(residuals**2)) > 1e-12 * n:
            break
        straight, bent = (
            np.sum((each.T @ residuals) ** 2, axis=1) / total for each in (lines, bends)
        )
        freedom, k = (n - 3 - 2 * step) * y.shape[1] / 2, y.shape[1] / 2
        chances = np.minimum(
            betainc(freedom, k, 1 - straight.clip(0, 1)),
            betainc(freedom, 2 * k, 1 - (straight + bent).clip(0, 1)),
        )
        picked.append(int(chances.argmin()))
        if chances.min() < thresholds.SCREENING_FALSE_ALARM / groups:
            significant = len(picked)
        basis = np.column_stack([np.ones(n), lines[:, picked], bends[:, picked]])
        residuals = y - basis @ np.linalg.lstsq(basis, y)[0]
    return tuple(inputs.names[g] for g in np.unique(inputs.groups[picked[:significant]]))


def _unit_columns(X: Matrix) -> Matrix:
    centred = X - X.mean(axis=0)
    lengths = np.linalg.norm(centred, axis=0)
    units: Matrix = centred / np.where(lengths > 1e-8, lengths, np.inf)
    return units
