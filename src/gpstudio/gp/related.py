"""A joint model's other outputs, and what their values in a new row say about the target."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gpstudio.engine import terms, tiles
from gpstudio.engine.arrays import Array, Gaussian, Mask, Matrix, Vector
from gpstudio.engine.pairs import Rows
from gpstudio.engine.posterior import Explaining
from gpstudio.gp.blanks import Imputer
from gpstudio.gp.kernel import summands
from gpstudio.gp.process import FittedGP
from gpstudio.gp.target import TargetTransform
from gpstudio.preprocessing.groups import find_rows

Measured = Mapping[str, Vector]  # by the outputs' names, with NaN for a blank

_BLOCK_ROWS = 1024
_NUDGE = 10 * terms.EQUAL_R2**0.5


@dataclass(frozen=True)
class RelatedOutput:
    name: str
    target: TargetTransform  # its range ends where a value is more likely a slip than a result

    def latent(self, y: Vector) -> Vector:
        """NaN for a blank, and for a value beyond that range."""
        admitted, values = self.target.admits(y), np.full(len(y), np.nan)
        values[admitted] = self.target.forward(y[admitted])
        return values


def of_output(Z: Matrix, output: int) -> Matrix:
    """The inputs as a joint kernel takes them."""
    return np.column_stack([Z, np.full(len(Z), output, Z.dtype)])


def as_new_samples(Z: Matrix, rows: Mask | bool = True) -> Matrix:
    """Moved just so far that they share no training row's nugget."""
    moved = Z.copy()
    moved[:, 0] += rows * np.maximum(_NUDGE, 4 * np.spacing(np.abs(Z[:, 0])))
    return moved


@dataclass(frozen=True)
class Joint:
    """Predictions from every output of a joint model."""

    gp: FittedGP
    outputs: Sequence[RelatedOutput]
    # Whether equal inputs are known to give an equal nugget. Otherwise it is each sample's own.
    repeats: bool

    @cached_property
    def nugget(self) -> Matrix:
        """Its covariance between the outputs."""
        kernel = self.gp.kernel
        parts = [(each, list(terms.leaves(each))) for each in summands(kernel.term)]
        part = next(each for each, leaves in parts if isinstance(leaves[-1], terms.Nugget))
        return tiles.symmetric(part, Rows(self._stacked(self.gp.data.X[:1]), kernel.theta), 0.0)

    @property
    def sample_variance(self) -> float:
        """The part of the target's nugget that counts as noise."""
        return 0.0 if self.repeats else float(self.nugget[0, 0])

    @cached_property
    def unpaired(self) -> Matrix:
        """The inputs at which only related outputs were measured."""
        data = self.gp.data
        assert data.related is not None
        inputs = data.related.X[:, :-1]
        return inputs[find_rows(inputs, data.X[:, :-1]) < 0]

    def values(self, measured: Measured, rows: int) -> Matrix:
        """(rows, related outputs) on the latent scale, with NaN for a blank."""
        blank = np.full(rows, np.nan)
        return np.column_stack([o.latent(measured.get(o.name, blank)) for o in self.outputs])

    def samples(self, Z: Matrix, measured: Measured) -> tuple[Matrix, Matrix]:
        """The inputs, with new samples set apart; and those of their `values` that are news.

        A row with a training row's inputs is taken for that sample if it has that sample's related
        values, or none where the target is yet to be measured.
        """
        data, values = self.gp.data, self.values(measured, len(Z))
        assert data.related is not None
        new, same = find_rows(Z, data.X) >= 0, np.zeros(len(Z), bool)
        for t in np.flatnonzero(np.isfinite(values).any(axis=0)).tolist():
            place = find_rows(of_output(Z[:, :-1], t + 1), data.related.X)
            known = (place >= 0) & np.isclose(values[:, t], data.related.y[place])
            new |= (place >= 0) & np.isfinite(values[:, t]) & ~known
            same |= known
            values[known, t] = np.nan  # it would count twice
        return as_new_samples(Z, new & ~same & (not self.repeats)), values

    def moments(self, Z: Matrix) -> tuple[Matrix, Array]:
        """Means (rows, outputs) and covariances (rows, outputs, outputs), without noise."""
        gp, term, theta = self.gp, self.gp.kernel.term, self.gp.kernel.theta
        assert isinstance(gp.posterior, Explaining)
        each = np.split(self._stacked(Z), 1 + len(self.outputs))
        prior = tiles.symmetric(term, Rows(self._stacked(Z[:1]), theta), 0.0)
        prior = np.tile(prior, (len(Z), 1, 1))
        for t, X in enumerate(each):  # only the private part may vary from row to row
            prior[:, t, t] = tiles.diagonal(term, Rows(X, theta), 0.0)
        means, explained = map(np.array, zip(*map(gp.posterior.explained, each), strict=True))
        covariance = prior - np.einsum("snm,tnm->nst", explained, explained)
        if gp.doubt is not None:
            moves = np.array([gp.doubt.moves(X) for X in each])
            covariance += np.einsum("snp,tnp->nst", moves, moves)
        return means.T, covariance

    def given(self, Z: Matrix, values: Matrix, blanks: Matrix | None, imputer: Imputer) -> Gaussian:
        """The target's latent values, given related ones in the same rows."""
        others = self._stacked(Z[:1])[1:]
        noise = np.diag(np.asarray(self.gp.kernel.white_variance(others)) + self.gp.jitter + 1e-12)

        def block(rows: slice) -> Gaussian:
            (means, covariance), seen = self.moments(Z[rows]), ~np.isnan(values[rows])
            if blanks is not None and (some := blanks[rows].any(axis=1)).any():
                drawn = imputer.at_draws(Z[rows][some], blanks[rows][some], self._means)
                means[some] = drawn.mean(axis=0)
                moves = drawn - means[some]
                covariance[some] += np.einsum("dns,dnt->nst", moves, moves) / (len(drawn) - 1)
            both = seen[:, :, None] & seen[:, None]
            among = np.where(both, covariance[:, 1:, 1:] + noise, np.eye(len(others)))
            cross = covariance[:, 0, 1:] * seen
            slopes = np.linalg.solve(among, cross[..., None])[..., 0]
            mean = means[:, 0] + np.vecdot(slopes, np.nan_to_num(values[rows] - means[:, 1:]))
            return Gaussian(mean, np.maximum(covariance[:, 0, 0] - np.vecdot(slopes, cross), 0.0))

        starts = range(0, len(Z), _BLOCK_ROWS)
        return Gaussian.joined([block(slice(i, i + _BLOCK_ROWS)) for i in starts])

    def _means(self, Z: Matrix) -> Matrix:
        return self.gp.mean(self._stacked(Z)).reshape(-1, len(Z)).T

    def _stacked(self, Z: Matrix) -> Matrix:
        return np.vstack([of_output(Z[:, :-1], t) for t in range(1 + len(self.outputs))])
