"""A fitted model of a table: preprocessing, a Gaussian process and its calibration."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, cast

import numpy as np

from gpstudio.engine.arrays import Array, Gaussian, Indices, Matrix, Values, Vector
from gpstudio.gp.input_gradient import input_gradient
from gpstudio.gp.likelihoods.base import RegressionLikelihood
from gpstudio.gp.predictive import GAUSSIAN, Distribution, ResidualShape
from gpstudio.gp.probabilities import Softmax
from gpstudio.gp.process import FittedGP
from gpstudio.gp.summary import Candidate, Structure
from gpstudio.locales import Message
from gpstudio.preprocessing import Preprocessor

# Without noise; with the kernel's White terms; or with known noise too.
Kind = Literal["latent", "kernel", "observation"]

_TYPICAL_ROWS = 500


@dataclass(frozen=True)
class Provenance:
    """How a model came about. No prediction needs it."""

    priors: bool
    log_likelihood: float  # as it is reported
    stretch: Vector | None = None  # per input group: (standard deviation / length scale)²
    candidates: tuple[Candidate, ...] = ()
    notes: tuple[Message, ...] = ()
    kernel_object: Any = None  # the caller's, with the learned values


def kernel_inputs(preprocessor: Preprocessor | None, X: Any) -> Matrix:
    """Where no column varies, a column of zeros leaves the model its constant."""
    if preprocessor is None:
        return cast(Matrix, X)
    Z = preprocessor.transform(X)
    return Z if Z.shape[1] else np.zeros((len(Z), 1))


@dataclass(frozen=True)
class Model:
    """Methods that give distributions give one per target: a kernel object may serve several."""

    gp: FittedGP
    structure: Structure
    preprocessor: Preprocessor | None  # none with a kernel object
    calibration: ResidualShape | Softmax | None
    rows: Indices  # the measurement that stands for each training row; −1 at zero weight
    provenance: Provenance

    def inputs(self, X: Any) -> Matrix:
        return kernel_inputs(self.preprocessor, X)

    def latent(self, X: Any, kind: Kind = "kernel") -> Gaussian:
        Z = self.inputs(X)
        return self._with_noise(Z, self.gp.latent(Z), kind)

    def _with_noise(self, Z: Matrix, latent: Gaussian, kind: Kind) -> Gaussian:
        if kind == "latent":
            return latent
        return Gaussian(latent.mean, (latent.variance.T + self._noise(Z, latent.mean, kind)).T)

    def _noise(self, Z: Matrix, mean: Array, kind: Kind) -> Values:
        return self.gp.noise(Z, mean) + (self._known_noise if kind == "observation" else 0.0)

    @cached_property
    def _known_noise(self) -> float:
        return float(np.median(self.gp.observed.rows.known_noise))

    # The rest is for regression.

    @property
    def likelihood(self) -> RegressionLikelihood:
        assert isinstance(self.gp.likelihood, RegressionLikelihood)
        return self.gp.likelihood

    @property
    def shape(self) -> ResidualShape:
        return self.calibration if isinstance(self.calibration, ResidualShape) else GAUSSIAN

    def mean(self, X: Any) -> Array:
        """(rows,) or (rows, targets)."""
        target = self.likelihood.target
        if target.linear:  # no variance is needed
            return target.backward(self.gp.mean(self.inputs(X)))
        return self.distributions(X)[0].mean

    def distributions(self, X: Any, kind: Kind = "kernel") -> list[Distribution]:
        return self._distributions(self.latent(X, kind), self.shape, kind != "latent")

    def _distributions(
        self, latent: Gaussian, shape: ResidualShape, noisy: bool = True
    ) -> list[Distribution]:
        likelihood, target = self.likelihood, self.likelihood.target
        if latent.mean.ndim == 1:
            return [likelihood.predictive(latent, shape, noisy)]
        return [
            replace(likelihood, target=replace(target, centre=centre, spread=spread)).predictive(
                Gaussian(mean, latent.variance), shape, noisy
            )
            for mean, centre, spread in zip(
                latent.mean.T, target.centre, target.spread, strict=True
            )
        ]

    def joint(self, X: Any) -> tuple[list[Distribution], Matrix]:
        """New observations one by one, and their correlation on the latent scale."""
        Z = self.inputs(X)
        mean, correlation = self.gp.posterior.joint(Z)
        latent = self._with_noise(Z, Gaussian(mean, correlation.diagonal()), "kernel")
        std = np.sqrt(np.where(latent.variance > 0, latent.variance, np.inf))
        correlation = correlation / np.outer(std, std)
        np.fill_diagonal(correlation, 1.0)
        return self._distributions(latent, self.shape), correlation

    def gradient(self, X: Any) -> Array:
        """Of the mean, per unit of each column: (rows, columns) or (rows, columns, targets)."""

        def mean(Z: Matrix, latent: Gaussian) -> Array:
            if self.likelihood.target.linear:  # the centre would only cost digits
                return np.asarray(self.likelihood.target.spread * latent.mean)
            return self._distributions(self._with_noise(Z, latent, "kernel"), self.shape)[0].mean

        slopes = input_gradient(self.gp.posterior, self.inputs(X), mean)
        if self.preprocessor is None:
            return slopes
        return self.preprocessor.pull_back(X, slopes[:, : len(self.preprocessor.groups)])

    def leave_one_out(self) -> list[Distribution]:
        """For each training row. One of zero weight gets NaN."""
        data, latent = self.gp.data, self.gp.left_out()
        noise = self.gp.kernel.white_variance(data.X[data.at]) * data.noise_scale
        variance = latent.variance + noise + self.gp.observed.rows.known_noise
        each = Gaussian(latent.mean, variance).at(self.rows)
        each.mean[self.rows < 0] = each.variance[self.rows < 0] = np.nan
        return self._distributions(each, self.shape)

    def noise_std(self) -> list[float]:
        """A typical new observation's, in the user's units."""
        Z = self.gp.data.X[:: 1 + len(self.gp.data.X) // _TYPICAL_ROWS]
        mean = self.gp.mean(Z)
        noise = Gaussian(mean, np.full(len(Z), self._noise(Z, mean, "observation")))
        return [float(np.median(each.std)) for each in self._distributions(noise, GAUSSIAN)]

    @property
    def outliers(self) -> Indices:
        """Positions among the training rows."""
        return np.flatnonzero(self.gp.data.outliers[self.rows] & (self.rows >= 0))


def row_map(used: Vector, measurements: Indices) -> Indices:
    """`Model.rows`, from which rows were used and the measurement that stands for each of those."""
    rows = np.full(len(used), -1)
    rows[used] = measurements
    return rows
