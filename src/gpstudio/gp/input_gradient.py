"""Slopes of a prediction, by differences: one rule serves every kernel, warp and transform."""

from collections.abc import Callable

import numpy as np

from gpstudio.engine import tiles
from gpstudio.engine.arrays import Array, Gaussian, Matrix, Vector
from gpstudio.engine.pairs import Rows
from gpstudio.engine.posterior import Posterior

_STEP = 1e-3  # in length scales: it balances rounding against the fourth-order rule's error


def input_gradient(
    posterior: Posterior, X: Matrix, mean: Callable[[Matrix, Gaussian], Array]
) -> Array:
    """(n, d), or (n, d, targets). `mean` gives the prediction from rows and their latent values."""
    latent, columns = posterior.around(X), []
    for j, length in enumerate(_lengths(posterior)):
        # A power of two is added without rounding, even to a column far from zero.
        smallest = 4 * np.spacing(np.abs(X[:, j]).max())
        move = np.zeros(X.shape[1])
        move[j] = 2.0 ** np.round(np.log2(max(_STEP * length, smallest)))
        at = {k: mean(X + k * move, latent(X + k * move)) for k in (-2, -1, 1, 2)}
        columns.append((8 * (at[1] - at[-1]) - (at[2] - at[-2])) / (12 * move[j]))
    return np.stack(columns, axis=1)


def _lengths(posterior: Posterior) -> Vector:
    """Per column, its spread, or less where the kernel changes much within that."""
    term, X = posterior.term, posterior.data.X
    origin = Rows(X[:1], posterior.theta)
    variance = tiles.diagonal(term, origin, 0.0)
    lengths = np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), 1.0)
    for _ in range(12):
        moved = origin.beside(X[:1] + np.diag(lengths) / 4)
        alike = 0.9 * np.sqrt(variance * tiles.diagonal(term, moved, 0.0))
        too_far = tiles.cross(term, moved, origin)[:, 0] < alike
        if not too_far.any():
            break
        lengths[too_far] /= 4
    return lengths
