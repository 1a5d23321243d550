"""Predictions from Gaussian observations, real or standing in for another likelihood."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Literal, NamedTuple, Protocol, runtime_checkable

import numpy as np

from gpstudio.engine import tiles
from gpstudio.engine.arrays import (
    Array,
    DerivesLazily,
    Gaussian,
    Indices,
    Matrix,
    Observations,
    Values,
    Vector,
)
from gpstudio.engine.dense import DenseCovariance
from gpstudio.engine.devices import CPU, Device, Placed
from gpstudio.engine.pairs import Diagonal, Rows, Term
from gpstudio.engine.threads import one_blas_thread, parallel_map

Form = Literal["exact", "neighbours", "inducing"]

_INVERTED_ROWS = 1500
_INVERTED_SPREAD = 300.0  # of the pivots: beyond it an inverse loses digits of a small variance
_MEAN_BLOCK_TILES = 8
_VARIANCE_BLOCK_ROWS = 512  # enough for the triangular solve to run at full speed


class Posterior(Protocol):
    """The latent function given the data. Noise is left to the caller."""

    form: ClassVar[Form]

    @property
    def term(self) -> Term: ...

    @property
    def theta(self) -> Vector: ...

    @property
    def data(self) -> Observations: ...

    @property
    def jitter(self) -> float: ...

    def mean(self, X: Matrix) -> Array: ...

    def latent(self, X: Matrix) -> Gaussian: ...

    def joint(self, X: Matrix) -> tuple[Array, Matrix]:
        """The mean and the full covariance."""

    def around(self, X: Matrix) -> Callable[[Matrix], Gaussian]:
        """`latent` for small moves of the rows X, smooth enough for finite differences."""

    def leave_one_out(self) -> Gaussian:
        """Each observation, its noise included, as predicted from all the others."""

    def left_out(self, rows: Indices) -> Gaussian:
        """The same for a few observations, at less cost."""

    def given(self, data: Observations) -> "Posterior":
        """The same model, conditioned on other observations instead."""


@runtime_checkable
class Explaining(Protocol):
    def explained(self, X: Matrix) -> tuple[Vector, Matrix]:
        """The mean, and a vector per row. For equal inputs of any outputs, the inner product of
        two such vectors is what the data take off the prior covariance."""


class Sites(NamedTuple):
    """exp(shift·f − ½ precision·f²) in place of each outcome's likelihood, its weight included."""

    precision: Vector
    shift: Vector

    def times(self, latent: Gaussian) -> Gaussian:
        shrink = 1 / (1 + latent.variance * self.precision)
        mean = latent.mean + latent.variance * self.shift
        return Gaussian(shrink * mean, shrink * latent.variance)


@dataclass(frozen=True)
class Latent:
    """One fitted latent function, or several that share a covariance."""

    posterior: Posterior
    log_likelihood: float
    left_out: Gaussian | None = None  # each row's value, noise included, from the other rows
    sites: Sites | None = None  # a good start for a related model of the same outcomes
    converged: bool = True


@dataclass(frozen=True)
class DensePosterior(DerivesLazily):
    """Stores O(n·d) numbers; the Cholesky factor is made when a variance is first needed."""

    form: ClassVar[Form] = "exact"
    term: Term
    theta: Vector
    data: Observations
    weights: Array  # K⁻¹y: the mean at new rows is covariance(new, X) @ weights
    jitter: float  # added to the diagonal so that K could be factorised
    device: Device = CPU  # where the factor is kept, and predictions are made

    @cached_property
    def _rows(self) -> Rows:
        return Rows(self.data.X, self.theta, self.device)

    @cached_property
    def _weights(self) -> Placed:
        return self.device.put(self.weights)

    @cached_property
    def factor(self) -> Placed:
        return self.covariance().factor if self.cached is None else self.cached

    @cached_property
    def _whitener(self) -> tuple[Placed, bool]:
        """L⁻¹ where it is small and safe, as multiplying is then twice as quick as solving."""
        pivots = self.factor.diagonal()
        small = len(pivots) <= _INVERTED_ROWS and not self.device.lean
        if not small or pivots.max() > _INVERTED_SPREAD * pivots.min():
            return self.factor, False
        inverse = self.factor.copy()
        with one_blas_thread():
            self.device.invert_factor(inverse)
        return inverse, True

    def covariance(self) -> DenseCovariance:
        data = replace(self.data, known_noise=self.data.known_noise + self.jitter)
        with one_blas_thread():
            return DenseCovariance(self.term, self.theta, data, device=self.device)

    def _in_blocks(
        self, work: Callable[[slice, Rows, Placed], None], X: Matrix, least: int
    ) -> None:
        """`work` gets some rows of X, and their covariance with the data."""
        size = max(least, 1 + _MEAN_BLOCK_TILES * self.device.tile_entries // len(self.data))

        def block(first: int) -> None:
            part = slice(first, first + size)
            rows = self._rows.beside(X[part])
            work(part, rows, tiles.cross(self.term, rows, self._rows))

        if len(X) == 1 or self.device.lean:  # a lone row's products are too small for threads
            for first in range(0, len(X), size):
                block(first)
        else:
            parallel_map(block, range(0, len(X), size))

    def _squares(self, rows: Placed) -> Vector:
        return self.device.get(self.device.xp.vecdot(rows, rows))

    def mean(self, X: Matrix) -> Array:
        mean = np.empty((len(X), *self.weights.shape[1:]))

        def fill(block: slice, _: Rows, cross: Placed) -> None:
            mean[block] = self.device.get(cross @ self._weights)

        self._in_blocks(fill, X, 1)
        return mean

    def latent(self, X: Matrix) -> Gaussian:
        """Rasmussen & Williams, algorithm 2.1."""
        mean, variance = np.empty((len(X), *self.weights.shape[1:])), np.empty(len(X))
        device, (factor, inverted) = self.device, self._whitener

        def fill(block: slice, rows: Rows, cross: Placed) -> None:
            mean[block] = device.get(cross @ self._weights)
            explained = device.whiten(factor, cross, inverted)
            prior = tiles.diagonal(self.term, rows, noise_scale=0.0)
            variance[block] = prior - self._squares(explained)

        with one_blas_thread():  # OpenBLAS would share out even a lone row's triangular product
            self._in_blocks(fill, X, _VARIANCE_BLOCK_ROWS)
        return Gaussian(mean, np.maximum(variance, 0.0))

    def explained(self, X: Matrix) -> tuple[Vector, Matrix]:
        with one_blas_thread():
            cross = tiles.cross(self.term, self._rows.beside(X), self._rows)
            mean = self.device.get(cross @ self._weights)
            return mean, self.device.get(self.device.whiten(self.factor, cross))

    def joint(self, X: Matrix) -> tuple[Array, Matrix]:
        rows = self._rows.beside(X)
        with one_blas_thread():
            cross = tiles.cross(self.term, rows, self._rows)
            mean = self.device.get(cross @ self._weights)
            explained = self.device.whiten(self.factor, cross)
            covariance = tiles.symmetric(self.term, rows, noise_scale=0.0)
            covariance -= explained @ explained.T
        covariance = self.device.get(covariance)
        np.fill_diagonal(covariance, np.maximum(covariance.diagonal(), 0.0))
        return mean, covariance

    def against(self, others: Matrix) -> Callable[[Matrix], tuple[Gaussian, Matrix]]:
        """`latent` for a block of rows, together with their covariance with `others`."""
        assert self.device == CPU  # it serves a search among a few hundred rows
        n, both = len(self.data), Rows(np.vstack([self.data.X, others]), self.theta)

        def split(X: Matrix) -> tuple[Gaussian, Matrix, Matrix]:
            rows = both.beside(X)
            cross = tiles.cross(self.term, rows, both)
            explained = self.device.whiten(self.factor, cross[:, :n].copy())
            variance = tiles.diagonal(self.term, rows, 0.0) - np.vecdot(explained, explained)
            latent = Gaussian(cross[:, :n] @ self.weights, np.maximum(variance, 0.0))
            return latent, explained, cross[:, n:]

        _, others_explained, _ = split(others)

        def predict(X: Matrix) -> tuple[Gaussian, Matrix]:
            latent, explained, prior = split(X)
            return latent, prior - explained @ others_explained.T

        return predict

    def around(self, X: Matrix) -> Callable[[Matrix], Gaussian]:
        return self.latent

    def leave_one_out(self, precision_diagonal: Vector | None = None) -> Gaussian:
        """Rasmussen & Williams, eq. 5.12. Pass diag(K⁻¹) if it is at hand."""
        if precision_diagonal is None:
            with one_blas_thread():
                precision_diagonal = self.covariance().invert().diagonal()
        variance = 1 / precision_diagonal
        return Gaussian(self.data.y - (self.weights.T * variance).T, variance)

    def left_out(self, rows: Indices) -> Gaussian:
        units, put = self.device.zeros((len(rows), len(self.data))), self.device.put
        units[put(np.arange(len(rows))), put(rows)] = 1.0
        with one_blas_thread():
            variance = 1 / self._squares(self.device.whiten(self.factor, units))
        return Gaussian(self.data.y[rows] - (self.weights[rows].T * variance).T, variance)

    def given(self, data: Observations) -> "DensePosterior":
        return condition(self.term, self.theta, data, device=self.device)


def condition(
    term: Term, theta: Vector, data: Observations, keep_factor: bool = False, device: Device = CPU
) -> DensePosterior:
    with one_blas_thread():
        K = DenseCovariance(term, theta, data, device=device)
        factor = K.factor if keep_factor else None
        return DensePosterior(term, theta, data, K.solve(data.y), K.jitter, device, cached=factor)


def noise_variance(term: Term, theta: Vector, X: Matrix) -> Values:
    """What the White terms add to the variance of a new observation."""
    rows = Rows(X, theta).beside(X)
    return term.evaluate(Diagonal(rows, 1.0)).values - term.evaluate(Diagonal(rows, 0.0)).values
