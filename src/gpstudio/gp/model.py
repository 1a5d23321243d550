"""A fitted model of a table: preprocessing, a Gaussian process and its calibration."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from gpstudio.engine.arrays import Array, Gaussian, Indices, Matrix, Observations, Values, Vector
from gpstudio.gp.average import Average
from gpstudio.gp.blanks import Imputer
from gpstudio.gp.grid import GridError
from gpstudio.gp.input_gradient import input_gradient
from gpstudio.gp.likelihoods.base import RegressionLikelihood
from gpstudio.gp.predictive import GAUSSIAN, Distribution, Either, ResidualShape
from gpstudio.gp.probabilities import Softmax
from gpstudio.gp.process import FittedGP
from gpstudio.gp.related import Joint, Measured, RelatedOutput, as_new_samples, of_output
from gpstudio.gp.summary import Candidate, JointSummary, Structure
from gpstudio.locales import Message
from gpstudio.preprocessing import Preprocessor
from gpstudio.preprocessing.groups import find_rows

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
    joint: JointSummary | None = None


def kernel_inputs(preprocessor: Preprocessor | None, X: Any) -> tuple[Matrix, Matrix | None]:
    """With their blanks, if any. Where no column varies, zeros leave the model its constant."""
    if preprocessor is None:
        return X, None
    Z, blanks = preprocessor.transform_with_blanks(X)
    return (Z, blanks) if Z.shape[1] else (np.zeros((len(Z), 1)), None)


@dataclass(frozen=True)
class Model:
    """Methods that give distributions give one per target: a kernel object may serve several."""

    gp: FittedGP
    structure: Structure
    preprocessor: Preprocessor | None  # none with a kernel object
    calibration: ResidualShape | Softmax | None
    rows: Indices  # the measurement that stands for each training row; −1 at zero weight
    provenance: Provenance
    blank_draws: int = 0  # over which a blank is averaged; with none it is taken as filled
    grid_error: GridError | None = None
    average: Average | None = None  # in which `gp` leads
    related: tuple[RelatedOutput, ...] = ()  # of a joint model, in the order of their numbers
    companion: "Model | None" = None  # a joint model that serves only rows with related values

    @cached_property
    def _imputer(self) -> Imputer:
        return Imputer(self.gp.data.X, self.gp.data.blanks, self.blank_draws)

    @cached_property
    def outputs(self) -> Joint:
        """Of a joint model."""
        return Joint(self.gp, self.related, self.gp.data.repeated or self.structure.noise == "none")

    def inputs_and_blanks(
        self, X: Any, measured: Measured | None = None
    ) -> tuple[Matrix, Matrix | None]:
        Z, blanks = self._encoded(X)
        return self.outputs.samples(Z, measured or {})[0] if self.related else Z, blanks

    def _encoded(self, X: Any) -> tuple[Matrix, Matrix | None]:
        Z, blanks = kernel_inputs(self.preprocessor, X)
        if self.related:
            Z, blanks = of_output(Z, 0), None if blanks is None else of_output(blanks, 0)
        if blanks is None or not self.blank_draws:
            return Z, None
        return self._imputer.filled(Z, blanks), blanks

    @property
    def training_rows(self) -> Observations:
        """The target's own, as the kernel sees them."""
        rows = self.gp.posterior.data
        if not self.related:
            return rows
        rows = rows.subset(np.flatnonzero(rows.X[:, -1] == 0))
        return replace(rows, X=rows.X[:, :-1])

    def inputs(self, X: Any) -> Matrix:
        return self.inputs_and_blanks(X)[0]

    def latent(self, X: Any, kind: Kind = "kernel") -> Gaussian:
        return self._latent(*self.inputs_and_blanks(X), kind)

    def _latent(self, Z: Matrix, blanks: Matrix | None, kind: Kind) -> Gaussian:
        Z = as_new_samples(Z) if kind == "latent" and self._sample_variance else Z
        latent = self._refined(Z, self.gp.latent(Z))
        if blanks is not None:
            rows = blanks.any(axis=1)
            drawn = self._imputer.spread(Z[rows], blanks[rows], self.gp.mean)
            variance, shared = latent.variance.copy(), latent.variance.ndim < drawn.variance.ndim
            variance[rows] += drawn.variance.mean(axis=1) if shared else drawn.variance
            latent.mean[rows] += drawn.mean - self.gp.mean(Z[rows])
            latent = Gaussian(latent.mean, variance)
        if kind == "latent" and self._sample_variance:
            return Gaussian(latent.mean, np.maximum(latent.variance - self._sample_variance, 0.0))
        return self._with_noise(Z, latent, kind)

    @property
    def _sample_variance(self) -> float:
        return self.outputs.sample_variance if self.related else 0.0

    def _refined(self, Z: Matrix, latent: Gaussian) -> Gaussian:
        """From the leading process's latent values to the model's."""
        if self.average is not None:
            latent = self.average.latent(self.gp, Z, latent)
        if self.grid_error is None:
            return latent
        return Gaussian(latent.mean, np.maximum(latent.variance, self.grid_error.variance(Z)))

    def _with_noise(self, Z: Matrix, latent: Gaussian, kind: Kind) -> Gaussian:
        if kind == "latent":
            return latent
        return Gaussian(latent.mean, (latent.variance.T + self._noise(Z, latent.mean, kind)).T)

    def _noise(self, Z: Matrix, mean: Array, kind: Kind) -> Values:
        return self.gp.noise(Z, mean) + (
            self._typical_known_noise if kind == "observation" else 0.0
        )

    @cached_property
    def _known_noise(self) -> Values:
        """Of each training row. Without a kernel object, known noise is the White term."""
        return 0.0 if self.preprocessor else self.gp.observed.rows.known_noise

    @cached_property
    def _typical_known_noise(self) -> float:
        return float(np.median(self._known_noise))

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
        if self._fills_blanks:
            return self.distributions(X)[0].mean
        (Z, blanks), target = self.inputs_and_blanks(X), self.likelihood.target
        if target.linear and blanks is None:  # no variance is needed
            latent = Gaussian(self.gp.mean(Z), np.zeros(1))
            return target.backward(self._refined(Z, latent).mean if self.average else latent.mean)
        mean = self._distributions(self._latent(Z, blanks, "kernel"), self.shape)[0].mean
        return mean.reshape(-1, *self.gp.data.y.shape[1:])

    def distributions(
        self, X: Any, kind: Kind = "kernel", measured: Measured | None = None
    ) -> list[Distribution]:
        """`measured` are related values in the same rows, which say what its noise is too."""
        each = self._distributions(self.latent(X, kind), self.shape, kind != "latent")
        joint = self.companion or self
        if kind == "latent" or not (joint.related and (measured or self._fills_blanks)):
            return each
        (Z, blanks), outputs = joint._encoded(X), joint.outputs
        informed = np.isfinite(outputs.values(measured or {}, len(Z))).sum(axis=1) > 0
        if self._fills_blanks:
            informed |= find_rows(Z[:, :-1], outputs.unpaired) >= 0
        if not informed.any():
            return each
        latent = outputs.given(*outputs.samples(Z, measured or {}), blanks, joint._imputer)
        (given,) = joint._distributions(joint._with_noise(Z, latent, kind), joint.shape)
        return [Either(informed, given, each[0])]

    @property
    def _fills_blanks(self) -> bool:
        """Whether some training rows lack only the target. The companion then predicts them."""
        return self.companion is not None and len(self.companion.outputs.unpaired) > 0

    def usable(self, name: str, values: Vector) -> Vector:
        """Which of a related output's values a prediction would use."""
        outputs = [each for each in (self.companion or self).related if each.name == name]
        return outputs[0].target.admits(values) if outputs else np.zeros(len(values), bool)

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
        Z, blanks = self.inputs_and_blanks(X)
        (_, correlation), latent = self.gp.posterior.joint(Z), self._latent(Z, blanks, "kernel")
        std = np.sqrt(np.where(latent.variance > 0, latent.variance, np.inf))
        correlation = correlation / np.outer(std, std)
        np.fill_diagonal(correlation, 1.0)
        each = (
            self.distributions(X) if self._fills_blanks else self._distributions(latent, self.shape)
        )
        return each, correlation

    def gradient(self, X: Any) -> Array:
        """Of the mean, per unit of each column: (rows, columns) or (rows, columns, targets)."""

        def mean(Z: Matrix, latent: Gaussian) -> Array:
            if self.likelihood.target.linear:  # the centre would only cost digits
                return np.asarray(self.likelihood.target.spread * self._refined(Z, latent).mean)
            latent = self._with_noise(Z, self._refined(Z, self.gp.in_doubt(Z, latent)), "kernel")
            return self._distributions(latent, self.shape)[0].mean

        slopes = input_gradient(self.gp.posterior, self.inputs(X), mean)
        if self.preprocessor is None:
            return slopes
        return self.preprocessor.pull_back(X, slopes[:, : len(self.preprocessor.groups)])

    def leave_one_out(self) -> list[Distribution]:
        """For each training row. One of zero weight gets NaN."""
        data = self.gp.data
        latent = self.average.left_out(self.gp) if self.average else self.gp.left_out()
        noise = self.gp.kernel.white_variance(data.X[data.at]) * data.noise_scale
        variance = latent.variance + self.gp.left_out_doubt() + noise + self._known_noise
        each = Gaussian(latent.mean, variance).at(self.rows)
        each.mean[self.rows < 0] = each.variance[self.rows < 0] = np.nan
        return self._distributions(each, self.shape)

    def noise_std(self) -> list[float]:
        """A typical new observation's, in the user's units."""
        Z = self.gp.data.X[:: 1 + len(self.gp.data.X) // _TYPICAL_ROWS]
        mean = self.gp.mean(Z)
        noise = Gaussian(
            mean, np.full(len(Z), self._noise(Z, mean, "observation") + self._sample_variance)
        )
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
