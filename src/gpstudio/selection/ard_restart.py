"""Find the columns that a fit has overlooked.

Among many idle columns, a bend or a wave along a few is lost in the distances. The likelihood is
then level in their length scales, and the optimiser calls everything noise.
"""

from dataclasses import replace

import numpy as np
from scipy.special import chdtrc

from gpstudio.engine.arrays import Indices, Matrix
from gpstudio.selection.inputs import Inputs
from gpstudio.selection.search import AnyFit, Search, Spec
from gpstudio.selection.thresholds import COLUMNS_FOR_RESTART, RESTART_FALSE_ALARM, SHORT_SCALE

_ROWS_PER_BIN = 10
_BINS = 4, 8


def restart_on_overlooked_columns(search: Search[AnyFit], with_ard: AnyFit, spec: Spec) -> None:
    """Try `spec` from short length scales on the columns that a fit's residuals still follow."""
    inputs, data = search.task.inputs, with_ard.gp.data
    if (
        len(inputs.names) < COLUMNS_FOR_RESTART
        or spec.structure.screened
        or with_ard.structure.screened
    ):
        return
    lengths = np.exp(with_ard.spec.start["length_scale"]) / inputs.spread
    long = np.flatnonzero(lengths > 2 * SHORT_SCALE)
    followed = _followed(inputs, long, data.X[data.at], with_ard.standard_residuals)
    if len(followed):
        lengths[followed] = SHORT_SCALE
        start = {"length_scale": np.log(lengths * inputs.spread)}
        search.attempt(replace(spec.changed(ard=True), start=start))


def _followed(inputs: Inputs, groups: Indices, Z: Matrix, residuals: Matrix) -> Indices:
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
    found: Indices = groups[chdtrc(freedom, squares) < RESTART_FALSE_ALARM / len(inputs.names)]
    return found
