"""Predictions through a few hundred inducing rows (FITC: Snelson & Ghahramani 2006).

Every observation counts towards every prediction. That suits a smooth function under much noise,
which is where a few neighbours do worst.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, TypeVar

import numpy as np

from gpstudio.engine import linalg, tiles
from gpstudio.engine.arrays import (
    Array,
    DerivesLazily,
    Gaussian,
    Indices,
    Matrix,
    Observations,
    Vector,
)
from gpstudio.engine.dense import DenseCovariance
from gpstudio.engine.pairs import Rows, Term
from gpstudio.engine.posterior import Form
from gpstudio.engine.threads import one_blas_thread, parallel_map

Result = TypeVar("Result")

_BLOCK_ROWS = 512
_SHARES = 16  # partial sums, added in a fixed order whatever the number of threads


@dataclass(frozen=True)
class Features(DerivesLazily):
    """φ(x), such that φ(x)ᵀφ(x') is the covariance that the inducing rows explain."""

    term: Term
    theta: Vector
    inducing: Matrix  # (m, d)
    nugget: float = 1e-9  # of the variance: a smooth kernel's inducing rows all but coincide

    @cached_property
    def factor(self) -> Matrix:
        """Of their covariance."""
        term, theta, inducing = self.term, self.theta, self.inducing
        nugget = self.nugget * tiles.diagonal(term, Rows(inducing, theta), 0.0)
        blank = Observations(inducing, nugget, nugget, noise_scale=0.0)
        with one_blas_thread():
            return np.triu(DenseCovariance(term, theta, blank).factor)

    def of(self, X: Matrix) -> tuple[Matrix, Vector]:
        """Also the latent variance that they leave unexplained."""
        inducing = Rows(self.inducing, self.theta)
        rows = inducing.beside(X)
        features = linalg.whiten(self.factor, tiles.cross(self.term, rows, inducing))
        rest = tiles.diagonal(self.term, rows, 0.0) - np.vecdot(features, features)
        return features, np.maximum(rest, 0.0)

    def observed(self, data: Observations) -> tuple[Matrix, Vector]:
        """The same with the noise: all that is left is treated as independent."""
        features, rest = self.of(data.X)
        rows = Rows(data.X, self.theta)
        latent = tiles.diagonal(self.term, rows, 0.0)
        noise = tiles.diagonal(self.term, rows, data.noise_scale) - latent + data.known_noise
        return features, np.maximum(rest + noise, self.nugget * latent + 1e-300)

    def given(self, data: Observations) -> "LowRankPosterior":
        mean, factor = self.regress(data)
        weights = linalg.solve_transposed(self.factor, mean)
        return LowRankPosterior(self, data, weights, cached=(mean, factor))

    def regress(self, data: Observations) -> tuple[Array, Matrix]:
        """The mean of the features' coefficients, and the factor of their precision."""
        m = len(self.factor)

        def sums(rows: Indices) -> Matrix:
            total = np.zeros((m, m + data.y[0].size))
            for first in range(0, len(rows), _BLOCK_ROWS):
                block = data.subset(rows[first : first + _BLOCK_ROWS])
                features, variance = self.observed(block)
                scale = variance[:, None] ** -0.5
                features *= scale
                total[:, :m] += features.T @ features
                total[:, m:] += features.T @ (block.y.reshape(len(block), -1) * scale)
            return total

        shares = np.array_split(np.arange(len(data)), min(_SHARES, 1 + len(data) // 4096))
        total = np.sum(parallel_map(sums, shares), axis=0)
        precision = total[:, :m] + np.eye(m)
        with one_blas_thread():
            if not linalg.factorize(precision):
                raise np.linalg.LinAlgError("The inducing rows' precision is singular.")
            weights = linalg.solve(precision, total[:, m:].reshape(m, *data.y.shape[1:]))
        return weights, precision


@dataclass(frozen=True)
class LowRankPosterior(DerivesLazily):
    """f(x) = φ(x)ᵀw plus an independent rest, where w is standard normal before the data."""

    form: ClassVar[Form] = "inducing"
    features: Features
    data: Observations
    weights: Array  # the mean at new rows is covariance(new, inducing) @ weights
    jitter: float = 0.0

    @cached_property
    def _regression(self) -> tuple[Array, Matrix]:
        return self.cached or self.features.regress(self.data)

    @property
    def term(self) -> Term:
        return self.features.term

    @property
    def theta(self) -> Vector:
        return self.features.theta

    def given(self, data: Observations) -> "LowRankPosterior":
        return self.features.given(data)

    def mean(self, X: Matrix) -> Array:
        inducing = Rows(self.features.inducing, self.theta)

        def block(part: slice) -> Array:
            mean: Array = tiles.cross(self.term, inducing.beside(X[part]), inducing) @ self.weights
            return mean

        return np.concatenate(_in_blocks(block, len(X)))

    def latent(self, X: Matrix) -> Gaussian:
        regression = self._regression

        def block(part: slice) -> Gaussian:
            features, rest = self.features.of(X[part])
            explained = _explained(features, *regression)
            return Gaussian(explained.mean, explained.variance + rest)

        return Gaussian.joined(_in_blocks(block, len(X)))

    def joint(self, X: Matrix) -> tuple[Array, Matrix]:
        with one_blas_thread():
            features, _ = self.features.of(X)
            coefficients, factor = self._regression
            mean = features @ coefficients
            covariance = tiles.symmetric(self.term, Rows(X, self.theta), 0.0)
            covariance -= features @ features.T
            doubt = linalg.whiten(factor, features)
        covariance += doubt @ doubt.T
        np.fill_diagonal(covariance, self.latent(X).variance)
        return mean, covariance

    def around(self, X: Matrix) -> Callable[[Matrix], Gaussian]:
        return self.latent

    def leave_one_out(self) -> Gaussian:
        return self.left_out(np.arange(len(self.data)))

    def left_out(self, rows: Indices) -> Gaussian:
        """As in linear regression, by each row's leverage."""
        regression = self._regression

        def block(part: slice) -> Gaussian:
            data = self.data.subset(rows[part])
            features, variance = self.features.observed(data)
            explained = _explained(features, *regression)
            kept = np.maximum(1 - explained.variance / variance, 1e-12)
            return Gaussian(data.y - ((data.y - explained.mean).T / kept).T, variance / kept)

        return Gaussian.joined(_in_blocks(block, len(rows)))


def _explained(features: Matrix, coefficients: Array, factor: Matrix) -> Gaussian:
    """φᵀw. It overwrites the features."""
    mean = features @ coefficients
    doubt = linalg.whiten(factor, features)
    return Gaussian(mean, np.vecdot(doubt, doubt))


def _in_blocks(work: Callable[[slice], Result], rows: int) -> list[Result]:
    return parallel_map(work, (slice(i, i + _BLOCK_ROWS) for i in range(0, rows, _BLOCK_ROWS)))
