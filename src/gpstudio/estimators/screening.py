"""Find the columns that a fit has overlooked.

Among many idle columns, a bend or a wave along a few is lost in the distances. The likelihood is
then level in their length scales, and the optimiser calls everything noise.
"""

import numpy as np
from scipy.special import chdtrc

from gpstudio.engine.arrays import Indices, Matrix
from gpstudio.estimators.blueprint import Inputs
from gpstudio.estimators.description import Learned

_FEWEST_COLUMNS = 6
_FALSE_ALARM = 0.3  # it costs one more candidate, which must still earn its place
_ROWS_PER_BIN = 10
_BINS = 4, 8
_SHORT = 1.0  # a length scale, in the column's standard deviations


def overlooked_start(
    inputs: Inputs, learned: Learned, Z: Matrix, residuals: Matrix
) -> Learned | None:
    """Length scales that favour the columns which leave-one-out residuals still follow, if any.

    `learned` has one length scale per group, and `residuals` is (rows, latent functions).
    """
    if len(inputs.names) < _FEWEST_COLUMNS:
        return None
    lengths = np.exp(learned["length_scale"]) / inputs.spread
    telling = _telling(inputs, np.flatnonzero(lengths > 2 * _SHORT), Z, residuals)
    if not len(telling):
        return None
    lengths[telling] = _SHORT
    return {"length_scale": np.log(lengths * inputs.spread)}


def _telling(inputs: Inputs, groups: Indices, Z: Matrix, residuals: Matrix) -> Indices:
    """The numeric ones along which the residuals' mean varies, by an analysis of variance."""
    groups = groups[inputs.numeric[groups]]
    centred = residuals - residuals.mean(axis=0)
    standard = centred / (centred.std(axis=0) + 1e-300)
    count = int(np.clip(len(Z) // _ROWS_PER_BIN, *_BINS))
    columns = Z[:, inputs.column_of(groups)]
    edges = np.sort(columns, axis=0)[np.arange(1, count) * len(Z) // count]
    bins = (columns >= edges[:, None]).sum(axis=0)
    members = bins.T[:, None] == np.arange(count)[:, None]  # (groups, bins, rows)
    sizes = members.sum(axis=2)
    squares = (np.sum((members @ standard) ** 2, axis=2) / np.maximum(sizes, 1)).sum(axis=1)
    freedom = np.maximum(np.count_nonzero(sizes, axis=1) - 1, 1) * residuals.shape[1]
    found: Indices = groups[chdtrc(freedom, squares) < _FALSE_ALARM / len(inputs.names)]
    return found
