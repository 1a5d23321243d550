"""The error between the levels of a grid, which no training row can show directly.

A smooth kernel can fit every level and still be wrong in between, and be sure of it.
"""

from dataclasses import dataclass

import numpy as np

from gpstudio.engine.arrays import Indices, Matrix, Vector
from gpstudio.engine.groups import leave_groups_out
from gpstudio.engine.posterior import Posterior

# Of the error across a level that was left out, which is a gap twice as wide. A smooth function
# leaves a quarter of it or less, and detail that is finer than the grid leaves all of it.
_HALF_GAP_SHARE = 0.6
# So few gaps may look smooth by luck. The model is then trusted no more than straight lines are.
_LUCKY_GAPS = 4


@dataclass(frozen=True)
class GridError:
    """A floor under the latent variance. It is zero on the levels, and greatest midway."""

    columns: Indices
    levels: tuple[Vector, ...]  # of each of those columns
    midway: Vector  # the standard deviation there, for each

    @classmethod
    def of(cls, posterior: Posterior, columns: Indices, scale: float) -> "GridError":
        """`scale` is what calibration multiplies a standard deviation by."""
        X, alone = posterior.data.X, posterior.leave_one_out().mean
        levels, errors = [], []
        for column in columns:
            found, level = np.unique(X[:, column].round(9), return_inverse=True)
            inner = level % level.max() > 0
            moves = (leave_groups_out(posterior, [level]).mean - alone)[inner]
            bends = _bends(posterior, X[inner], column, found, level[inner])
            luck = min(1.0, _LUCKY_GAPS / (len(found) - 1)) ** 3
            levels.append(found)
            errors.append(np.sqrt(max(np.mean(moves**2), np.mean((luck * bends) ** 2))))
        return cls(columns, tuple(levels), _HALF_GAP_SHARE * np.array(errors) / scale)

    def variance(self, X: Matrix) -> Vector:
        total = np.zeros(len(X))
        for values, levels, midway in zip(X.T[self.columns], self.levels, self.midway, strict=True):
            share = np.interp(values, levels, np.arange(len(levels))) % 1
            total += (4 * share * (1 - share) * midway) ** 2
        return total


def _bends(posterior: Posterior, X: Matrix, column: int, levels: Vector, level: Indices) -> Vector:
    """How far the mean at each row lies from the line between the levels on either side."""
    below, above, means = levels[level - 1], levels[level + 1], []
    for values in (below, levels[level], above):
        moved = X.copy()
        moved[:, column] = values
        means.append(posterior.mean(moved))
    share = (levels[level] - below) / (above - below)
    bends: Vector = means[1] - (1 - share) * means[0] - share * means[2]
    return bends
