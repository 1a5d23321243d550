"""A joint model's other outputs, and what their values in a new row say about the target."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from gpstudio.engine import tiles
from gpstudio.engine.arrays import Array, Gaussian, Matrix, Vector
from gpstudio.engine.pairs import Rows
from gpstudio.engine.posterior import Explaining
from gpstudio.gp.process import FittedGP
from gpstudio.gp.target import TargetTransform
from gpstudio.preprocessing.groups import find_rows

Measured = Mapping[str, Vector]  # by the outputs' names, with NaN for a blank

_BLOCK_ROWS = 1024


@dataclass(frozen=True)
class RelatedOutput:
    name: str
    target: TargetTransform

    def latent(self, y: Vector) -> Vector:
        """NaN for a blank, and for a value that the transform cannot hold."""
        admitted, values = self.target.admits(y), np.full(len(y), np.nan)
        values[admitted] = self.target.forward(y[admitted])
        return values


def of_output(Z: Matrix, output: int) -> Matrix:
    """The inputs as a joint kernel takes them."""
    return np.column_stack([Z, np.full(len(Z), output, Z.dtype)])


def latent_values(outputs: Sequence[RelatedOutput], measured: Measured, rows: int) -> Matrix:
    """(rows, related outputs), with NaN for a blank."""
    blank = np.full(rows, np.nan)
    return np.column_stack([each.latent(measured.get(each.name, blank)) for each in outputs])


def _unseen(gp: FittedGP, Z: Matrix, values: Matrix) -> Matrix:
    """Without those that the model has learned from, which would otherwise count twice."""
    known, values = gp.data.related, values.copy()
    assert known is not None
    for t, column in enumerate(values.T):
        place = find_rows(of_output(Z[:, :-1], t + 1), known.X)
        column[(place >= 0) & np.isclose(column, known.y[place])] = np.nan
    return values


def _all_outputs(gp: FittedGP, Z: Matrix, count: int) -> tuple[Matrix, Array]:
    """Each row's means (rows, outputs) and covariance (rows, outputs, outputs), without noise."""
    assert isinstance(gp.posterior, Explaining)
    each = [of_output(Z[:, :-1], t) for t in range(count)]
    term, theta = gp.kernel.term, gp.kernel.theta
    one_row = Rows(np.vstack([X[:1] for X in each]), theta)
    prior = np.tile(tiles.symmetric(term, one_row, 0.0), (len(Z), 1, 1))
    for t, X in enumerate(each):  # only the private part may vary from row to row
        prior[:, t, t] = tiles.diagonal(term, Rows(X, theta), 0.0)
    means, explained = map(np.array, zip(*map(gp.posterior.explained, each), strict=True))
    covariance = prior - np.einsum("snm,tnm->nst", explained, explained)
    if gp.doubt is not None:
        moves = np.array([gp.doubt.moves(X) for X in each])
        covariance += np.einsum("snp,tnp->nst", moves, moves)
    return means.T, covariance


def given_values(gp: FittedGP, Z: Matrix, values: Matrix) -> Gaussian:
    """The target's latent values, given related ones in the same rows. A blank is NaN."""
    count, values = 1 + values.shape[1], _unseen(gp, Z, values)
    others = np.vstack([of_output(Z[:1, :-1], t) for t in range(1, count)])
    noise = np.diag(np.asarray(gp.kernel.white_variance(others)) + gp.jitter + 1e-12)

    def block(rows: slice) -> Gaussian:
        (means, covariance), seen = _all_outputs(gp, Z[rows], count), ~np.isnan(values[rows])
        both = seen[:, :, None] & seen[:, None]
        among = np.where(both, covariance[:, 1:, 1:] + noise, np.eye(count - 1))
        cross = covariance[:, 0, 1:] * seen
        slopes = np.linalg.solve(among, cross[..., None])[..., 0]
        mean = means[:, 0] + np.vecdot(slopes, np.nan_to_num(values[rows] - means[:, 1:]))
        return Gaussian(mean, np.maximum(covariance[:, 0, 0] - np.vecdot(slopes, cross), 0.0))

    starts = range(0, len(Z), _BLOCK_ROWS)
    return Gaussian.joined([block(slice(i, i + _BLOCK_ROWS)) for i in starts])
