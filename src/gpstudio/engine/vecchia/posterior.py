"""Predictions from each new row's nearest observations."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from gpstudio.engine import tiles
from gpstudio.engine.arrays import (
    Array,
    DerivesLazily,
    Gaussian,
    Indices,
    Matrix,
    Observations,
    Vector,
)
from gpstudio.engine.pairs import Rows, Term
from gpstudio.engine.posterior import Form, condition
from gpstudio.engine.threads import one_blas_thread
from gpstudio.engine.vecchia.blocks import Blocks, Factors, in_batches
from gpstudio.engine.vecchia.outputs import tree_for
from gpstudio.engine.vecchia.space import TYPICAL_R2, Space

_BLOCK_ROWS = 2**15


@dataclass(frozen=True)
class VecchiaPosterior(DerivesLazily):
    """Stores the observations alone; the tree is built when it is first needed."""

    form: ClassVar[Form] = "neighbours"
    term: Term
    theta: Vector
    data: Observations
    neighbours: int
    jitter: float  # the most that any block needed while learning
    typical_r2: float = TYPICAL_R2
    joint_rows: int = 3000  # the most neighbours that are pooled for a covariance

    @cached_property
    def predictor(self) -> "NeighbourPredictor":
        return self.cached or NeighbourPredictor(self.term, self.theta, self.data, self.typical_r2)

    def with_neighbours(self, count: int) -> "VecchiaPosterior":
        return replace(self, neighbours=count, cached=self.predictor)

    def given(self, data: Observations) -> "VecchiaPosterior":
        return replace(self, data=data, cached=None)

    def mean(self, X: Matrix) -> Array:
        return self.latent(X).mean

    def latent(self, X: Matrix) -> Gaussian:
        def block(part: slice) -> Gaussian:
            return self.predictor.predict(X[part], self.predictor.nearest(X[part], self.neighbours))

        return _in_blocks(block, len(X))

    def explained(self, X: Matrix) -> tuple[Vector, Matrix]:
        found = self.predictor.nearest(X, self.neighbours)
        vectors = np.empty(found.shape)
        return self.predictor.predict(X, found, vectors).mean, vectors

    def around(self, X: Matrix) -> Callable[[Matrix], Gaussian]:
        found = self.predictor.nearest(X, self.neighbours)
        return lambda moved: self.predictor.predict(moved, found)

    def joint(self, X: Matrix) -> tuple[Array, Matrix]:
        """Each row's own variance, with the correlations given the rows' pooled neighbours."""
        found = self.predictor.nearest(X, self.neighbours)
        each = self.predictor.predict(X, found)
        rows, first_seen = np.unique(found.T, return_index=True)
        rows, first_seen = rows[rows >= 0], first_seen[rows >= 0]
        pooled = np.sort(rows[first_seen.argsort()[: max(self.joint_rows, len(X))]])
        _, covariance = condition(self.term, self.theta, self.data.subset(pooled)).joint(X)
        pooled_variance = covariance.diagonal()
        scale = np.sqrt(each.variance / np.where(pooled_variance > 0, pooled_variance, np.inf))
        covariance *= np.outer(scale, scale)
        np.fill_diagonal(covariance, each.variance)
        return each.mean, covariance

    def leave_one_out(self) -> Gaussian:
        order = (
            self.predictor.tree.order
        )  # consecutive rows then share their neighbours in the cache
        return self.left_out(order).at(order.argsort())

    def left_out(self, rows: Indices) -> Gaussian:
        def block(part: slice) -> Gaussian:
            return self.predictor.left_out(
                rows[part], self.predictor.others(rows[part], self.neighbours)
            )

        return _in_blocks(block, len(rows))


class NeighbourPredictor:
    """Finds the observations that are nearest at one theta, and predicts from them."""

    def __init__(
        self, term: Term, theta: Vector, data: Observations, typical_r2: float = TYPICAL_R2
    ) -> None:
        self.term, self.rows = term, Rows(data.X, theta)
        with one_blas_thread():
            self.space = Space(term, self.rows, typical_r2)
            self.tree = tree_for(term, self.rows, self.space.of(self.rows), np.zeros(len(data)))
        self._observe(data)

    def given(self, data: Observations) -> "NeighbourPredictor":
        """For other observations at the same inputs."""
        other = copy(self)
        other._observe(data)
        return other

    def _observe(self, data: Observations) -> None:
        self.data = data
        self.variances = tiles.diagonal(self.term, self.rows, data.noise_scale) + data.known_noise

    def nearest(self, X: Matrix, count: int) -> Indices:
        with one_blas_thread():
            points = self.space.of(self.rows.beside(X))
        return self.tree.nearest(points, min(count, len(self.data)))

    def others(self, rows: Indices, count: int) -> Indices:
        """Each observation's neighbours, itself aside."""
        found = self.nearest(self.data.X[rows], count + 1)
        other = found != rows[:, None]
        other[other.all(axis=1), -1] = False  # among many copies, it may not have been found
        others: Indices = found[other].reshape(len(rows), -1)
        return others

    def predict(self, X: Matrix, found: Indices, vectors: Matrix | None = None) -> Gaussian:
        """The latent function at each row of X, given its neighbours. `vectors` receive L⁻¹k."""
        new, y = self.rows.beside(X), self.data.y.reshape(len(self.data), -1)
        mean, variance = np.zeros((len(X), y.shape[1])), tiles.diagonal(self.term, new, 0.0)
        unobserved, blank = np.full(len(X), np.inf), np.zeros_like(mean)
        self.space.of(new)  # placed once, before the threads all want them

        def batch(part: slice) -> None:
            blocks = Blocks(self.rows, found[part], new, np.arange(part.start, part.stop))
            factors = Factors(self.term, blocks, self.variances, unobserved)
            whitened, explained = factors.whiten(blocks.gather(y, blank)), factors.last_row
            mean[part] = blocks.per_row(np.einsum("gtsl,gsl->gtl", whitened[:, :, :-1], explained))
            variance[part] -= blocks.per_row(np.einsum("gsl,gsl->gl", explained, explained))
            if vectors is not None:
                vectors[part] = blocks.per_row(explained)

        in_batches(batch, *found.shape)
        return Gaussian(mean.reshape(len(X), *self.data.y.shape[1:]), np.maximum(variance, 0.0))

    def left_out(self, rows: Indices, found: Indices) -> Gaussian:
        """Each of these observations, its noise included, as predicted from others."""
        X = self.data.X[rows]
        latent = self.predict(X, found)
        noise = self.variances[rows] - tiles.diagonal(self.term, self.rows.beside(X), 0.0)
        return Gaussian(latent.mean, latent.variance + noise)


def _in_blocks(predict: Callable[[slice], Gaussian], rows: int) -> Gaussian:
    return Gaussian.joined(
        [predict(slice(i, i + _BLOCK_ROWS)) for i in range(0, rows, _BLOCK_ROWS)]
    )
