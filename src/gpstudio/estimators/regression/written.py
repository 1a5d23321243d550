"""A fitted regression with a kernel object: exactly the model written, as in scikit-learn."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.gaussian_process.kernels import Kernel

from gpstudio.engine.arrays import Array, Gaussian, Matrix, Observations, Vector
from gpstudio.engine.posterior import Posterior, noise_variance
from gpstudio.estimators.kernel_objects import (
    fitted_kernel,
    kernel_parameters,
    optimize_kernel,
    warn_of_jitter,
)
from gpstudio.estimators.methods import MethodName, choose_method, method_named
from gpstudio.estimators.regression.predictive import Predictive, TargetScale
from gpstudio.estimators.regression.slopes import slopes
from gpstudio.estimators.summary import ModelSummary, Structure
from gpstudio.kernels.translation import translate
from gpstudio.locales import message


@dataclass(frozen=True)
class TrainingSet:
    """As the user gave it, one entry per row."""

    X: Any
    y: Array  # (n,) or (n, targets)
    alpha: Vector  # noise variance on the normalised scale, as in scikit-learn
    known: Vector  # more noise variance, in the user's units
    weights: Vector

    def joined(self, other: "TrainingSet") -> "TrainingSet":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return TrainingSet(*(np.concatenate(pair) for pair in pairs))


@dataclass(frozen=True)
class WrittenRegression:
    kernel: Kernel
    training: TrainingSet
    normalized: bool
    centre: Array  # () or (targets,)
    spread: Array
    method: MethodName
    posterior: Posterior
    log_likelihood: float

    def mean(self, X: Any) -> Array:
        mean: Array = self.centre + self.spread * self.posterior.mean(X)
        return mean

    def distributions(self, X: Any, noisy: bool = True, alpha: bool = True) -> list[Predictive]:
        """One per target. scikit-learn's `return_std` holds `WhiteKernel` but not `alpha`."""
        latent = self.posterior.latent(X)
        variance = latent.variance
        if noisy:
            variance = variance + self._noise(X, alpha)
        return self._per_target(Gaussian(latent.mean, variance))

    def covariance(self, X: Any) -> tuple[Array, Array]:
        mean, covariance = self.posterior.joint(X)
        covariance.flat[:: len(covariance) + 1] += self._noise(X, alpha=False)
        return self.centre + self.spread * mean, np.multiply.outer(covariance, self.spread**2)

    def _noise(self, X: Any, alpha: bool) -> Vector:
        data = self.posterior.data
        white = noise_variance(self.posterior.term, self.posterior.theta, X)
        if isinstance(data.noise_scale, np.ndarray):
            white *= np.median(data.noise_scale)
        return white + float(np.median(data.known_noise)) if alpha else white

    def _per_target(self, values: Gaussian) -> list[Predictive]:
        means, std = values.mean.reshape(len(values.mean), -1).T, np.sqrt(values.variance)
        return [
            Predictive(mean, std, target=TargetScale("identity", float(centre), float(spread)))
            for mean, centre, spread in zip(means, self.centre.flat, self.spread.flat, strict=True)
        ]

    def leave_one_out(self) -> list[Predictive]:
        """A row of zero weight gets NaN."""
        used, left_out = self.training.weights > 0, self.posterior.leave_one_out()
        mean, variance = np.full(self.training.y.shape, np.nan), np.full(len(used), np.nan)
        mean[used], variance[used] = left_out.mean, left_out.variance
        return self._per_target(Gaussian(mean, variance))

    def gradient(self, X: Matrix) -> Array:
        by_column: Array = self.spread * slopes(self.posterior, X, lambda _, latent: latent.mean)
        return by_column

    def updated(self, more: TrainingSet) -> "WrittenRegression":
        training = self.training.joined(more)
        centre, spread, data = _normalize(training, self.normalized)
        term, theta = self.posterior.term, self.posterior.theta
        method = method_named(self.method)
        trial = method.evidence(term, data, theta)(theta)
        posterior = method.settle(trial.posterior)
        warn_of_jitter(posterior.jitter)
        return replace(
            self,
            training=training,
            centre=centre,
            spread=spread,
            posterior=posterior,
            log_likelihood=trial.value,
        )

    @property
    def jitter(self) -> float:
        return self.posterior.jitter

    @property
    def noise_std(self) -> Any:
        """A typical new observation's, in the user's units."""
        return self.spread * np.sqrt(np.median(self._noise(self.posterior.data.X[:500], True)))

    def summary(self) -> ModelSummary:
        return ModelSummary(
            Structure("custom"),
            str(self.kernel),
            "gaussian",
            self.method,
            priors=False,
            calibrated=False,
            rows=len(self.posterior.data),
            log_marginal_likelihood=self.log_likelihood,
            jitter=self.jitter,
            hyperparameters=kernel_parameters(self.kernel),
            relevance=message("model.no-relevance"),
            notes=method_named(self.method).notes(self.posterior),
        )


def learn_as_written(estimator: Any, training: TrainingSet) -> WrittenRegression:
    centre, spread, data = _normalize(training, estimator.normalize_y)
    model = translate(estimator.kernel, data.X, getattr(estimator, "feature_names_in_", None))
    columns = data.X.shape[1] if data.X.ndim == 2 else 0
    method = choose_method(estimator.method, len(data), columns, as_written=True, term=model.term)
    best = optimize_kernel(
        estimator, model, data.X, lambda start, climb: method.learn(model.term, data, start, climb)
    )
    posterior = method.settle(best.trial.posterior)
    warn_of_jitter(posterior.jitter)
    kernel = fitted_kernel(estimator.kernel, model, best.theta, estimator.optimizer is not None)
    return WrittenRegression(
        kernel, training, estimator.normalize_y, centre, spread, method.name, posterior, best.value
    )


def _normalize(training: TrainingSet, normalize: bool) -> tuple[Array, Array, Observations]:
    X, y, weights = training.X, training.y, training.weights
    centre, spread = np.zeros(y.shape[1:]), np.ones(y.shape[1:])
    if normalize:
        centre = np.asarray(np.average(y, axis=0, weights=weights))
        spread = np.sqrt(np.average((y - centre) ** 2, axis=0, weights=weights))
        spread = np.where(np.ptp(y, axis=0) > 0, spread, 1.0)
        y = (y - centre) / spread
    # Several targets share one covariance, and so one noise.
    known = training.alpha + training.known / np.mean(spread**2)
    if (weights == 1).all():
        return centre, spread, Observations(X, y, known)
    used = weights > 0
    scale = 1 / weights[used]
    return centre, spread, Observations(X[used], y[used], known[used] * scale, scale)
