"""A fitted regression of one target, on preprocessed inputs: a named family or the chosen model."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gpstudio.engine.arrays import Gaussian, Indices, Matrix, Vector
from gpstudio.engine.posterior import Posterior
from gpstudio.errors import GPStudioError
from gpstudio.estimators import description
from gpstudio.estimators.blueprint import Inputs, kernel_inputs
from gpstudio.estimators.methods import MethodName, method_named
from gpstudio.estimators.regression.noise_curve import NoiseCurve
from gpstudio.estimators.regression.predictive import Predictive, ResidualShape, TargetScale
from gpstudio.estimators.regression.slopes import slopes
from gpstudio.estimators.replicates import Measurements
from gpstudio.estimators.settings import require_same_length
from gpstudio.estimators.summary import Candidate, ModelSummary, Structure
from gpstudio.locales import Message, message
from gpstudio.preprocessing import Preprocessor

_IDLE_ROWS = 48
_IDLE_SHARE = 0.25  # of the noise: a column that moves predictions less than this is idle


@dataclass(frozen=True)
class NoiseModel:
    """A row's noise variance is level · its own scale · the curve's factor."""

    level: float  # on the model's scale
    typical_scale: float  # a new row's: the training rows' median
    weight_unit: float  # the sample weight whose scale is 1
    curve: NoiseCurve | None

    def factor(self, Z: Matrix, predicted: Vector) -> Vector | float:
        return 1.0 if self.curve is None else self.curve.factor(Z, predicted)

    def of_new_rows(self, Z: Matrix, predicted: Vector) -> Vector | float:
        return self.level * self.typical_scale * self.factor(Z, predicted)


@dataclass(frozen=True)
class Regression:
    preprocessor: Preprocessor
    inputs: Inputs
    structure: Structure
    learned: description.Learned
    target: TargetScale
    noise: NoiseModel
    shape: ResidualShape
    method: MethodName
    posterior: Posterior
    rows: Measurements  # their noise scales hold the curve's factor
    outlier_factor: Vector  # per measurement
    used: Vector  # per training row: whether its weight was positive
    priors: bool
    log_likelihood: float
    stretch: Vector | None  # per group, for the relevance
    candidates: tuple[Candidate, ...]
    notes: tuple[Message, ...]

    def mean(self, X: Any) -> Vector:
        if self.target.transform != "identity":
            return self.distribution(X).mean
        return self.target.backward(self.posterior.mean(kernel_inputs(self.preprocessor, X)))

    def distribution(self, X: Any, noisy: bool = True) -> Predictive:
        Z = kernel_inputs(self.preprocessor, X)
        return self._predictive(Z, self.posterior.latent(Z), noisy)

    def _predictive(self, Z: Matrix, latent: Gaussian, noisy: bool = True) -> Predictive:
        if not noisy:  # the residuals' skew and tails belong to the noise
            shape = ResidualShape.gaussian(self.shape.std)
            return Predictive(latent.mean, np.sqrt(latent.variance), shape, self.target)
        std = np.sqrt(latent.variance + self.noise.of_new_rows(Z, latent.mean))
        return Predictive(latent.mean, std, self.shape, self.target)

    def joint(self, X: Any) -> tuple[Predictive, Matrix]:
        """New observations one by one, and their correlation on the model's scale."""
        Z = kernel_inputs(self.preprocessor, X)
        mean, covariance = self.posterior.joint(Z)
        predictive = self._predictive(Z, Gaussian(mean, covariance.diagonal()))
        correlation = covariance / np.outer(predictive.scale, predictive.scale)
        np.fill_diagonal(correlation, 1.0)
        return predictive, correlation

    def sample(self, X: Any, count: int, rng: np.random.RandomState) -> Matrix:
        """(rows, count) joint draws, each row with its calibrated distribution."""
        each, correlation = self.joint(X)
        normal = rng.multivariate_normal(0 * each.location, correlation, count, "ignore")
        return self.target.backward(each.location + each.scale * self.shape.at(normal)).T

    def gradient(self, X: Any) -> Matrix:
        Z = kernel_inputs(self.preprocessor, X)
        by_output = slopes(self.posterior, Z, lambda *at: self._predictive(*at).mean)
        return self.preprocessor.pull_back(X, by_output[:, : len(self.preprocessor.groups)])

    def leave_one_out(self) -> Predictive:
        """Rows with equal inputs are left out together. A row of zero weight gets NaN."""
        noise = self.noise.level * self.posterior.data.noise_scale
        latent = self.rows.latent_left_out(self.posterior.leave_one_out(), np.asarray(noise))
        std = np.sqrt(latent.variance + self.noise.level * self.rows.noise_scale)
        location, scale = np.full((2, len(self.used)), np.nan)
        location[self.used], scale[self.used] = (a[self.rows.of_row] for a in (latent.mean, std))
        return Predictive(location, scale, self.shape, self.target)

    def updated(self, X: Any, y: Vector, weights: Vector, known: Vector | None) -> "Regression":
        """With more rows, and everything that was learned left as it is."""
        if not self.target.admits(y).all() or (
            not self.target.spread and self.target.forward(y).any()
        ):
            raise GPStudioError("model.update-needs-refit")
        if known is not None and self.structure.noise != "known":
            raise GPStudioError("model.update-known-noise")
        used, old = weights > 0, self.rows
        Z = kernel_inputs(self.preprocessor, X)
        require_same_length(Z, y)
        scale = self.noise.typical_scale if self.structure.noise == "known" else 1.0
        scales = np.maximum(scale if known is None else known, 1e-10 * scale)
        scales = scales * self.noise.weight_unit * self.noise.factor(Z, self.posterior.mean(Z))
        rows = Measurements.of(
            np.vstack([old.Z[old.setting], Z[used]]),
            np.append(old.y, y[used]),
            np.append(old.noise_scale, np.broadcast_to(scales, len(y))[used] / weights[used]),
        )
        if self.structure.noise == "none" and len(rows) > len(rows.Z):
            raise GPStudioError("model.noise-free-replicates")
        outlier_factor = np.ones(len(rows))
        outlier_factor[rows.of_row[: len(old)]] = self.outlier_factor
        rows = replace(rows, of_row=np.append(rows.of_row[old.of_row], rows.of_row[len(old) :]))
        data, _ = rows.noisier(outlier_factor).averaged(self.target.forward(rows.y))
        return replace(
            self,
            posterior=self.posterior.given(data),
            rows=rows,
            outlier_factor=outlier_factor,
            used=np.append(self.used, used),
        )

    @property
    def noise_std(self) -> float:
        """A typical new observation's, in the user's units."""
        Z = self.rows.Z[:: 1 + len(self.rows.Z) // 500]
        mean = self.posterior.mean(Z)
        std = np.sqrt(np.full(len(Z), self.noise.of_new_rows(Z, mean)))
        return float(np.median(Predictive(mean, std, target=self.target).std))

    @property
    def jitter(self) -> float:
        return self.posterior.jitter

    @property
    def kernel(self) -> Any:
        return description.as_kernel(self.structure, self.learned, self.inputs)

    @property
    def outliers(self) -> Indices:
        return np.flatnonzero(self.used)[self.outlier_factor[self.rows.of_row] > 1]

    def summary(self) -> ModelSummary:
        unit = self.target.spread if self.target.transform == "identity" else np.nan
        learned = self.learned | {"noise": self.learned["noise"] + np.log(self.noise.typical_scale)}
        values = description.hyperparameters(
            self.structure, learned, self.inputs, self.preprocessor, unit
        )
        borrowed = not self.structure.plain_ard and len(self.inputs.names) > 1
        gap = method_named(self.method).notes(self.posterior)
        return ModelSummary(
            self.structure,
            str(self.kernel),
            "gaussian",
            self.method,
            self.priors,
            calibrated=self.priors and self.target.spread > 0,
            rows=int(self.used.sum()),
            log_marginal_likelihood=self.log_likelihood,
            jitter=self.jitter,
            hyperparameters=tuple(values),
            relevance=description.relevance(self.stretch, self.preprocessor, borrowed),
            candidates=self.candidates,
            outliers=tuple(map(int, self.outliers)),
            notes=(*self.preprocessor.notes, *self.notes, *gap, *self._idle_notes()),
        )

    def _idle_notes(self) -> Iterator[Message]:
        """Name the columns that hardly move the predictions when shuffled."""
        if self.target.spread == 0 or not self.preprocessor.group_names:
            return
        rng = np.random.default_rng(0)
        Z, donors = self.rows.Z[rng.integers(len(self.rows.Z), size=(2, _IDLE_ROWS))]
        mean = self.posterior.mean(Z)
        error = max(float(np.median(self.noise.of_new_rows(Z, mean))) ** 0.5, 0.004)
        idle = []
        for group, name in enumerate(self.inputs.names):
            moved = self.posterior.mean(np.where(self.inputs.groups == group, donors, Z)) - mean
            shuffled = (donors != Z)[:, self.inputs.groups == group].any(axis=1)
            if (
                shuffled.sum() > 4
                and np.mean(moved[shuffled] ** 2) < 2 * (_IDLE_SHARE * error) ** 2
            ):
                idle.append(name)
        if idle:
            yield message("model.idle-columns", columns=idle)
