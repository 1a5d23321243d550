"""A fitted regression with a kernel object: exactly the model written, as in scikit-learn."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.gaussian_process.kernels import Kernel

from gpstudio.engine.arrays import Array, Gaussian, Matrix, Observations, Values, Vector
from gpstudio.engine.posterior import Posterior, noise_variance
from gpstudio.errors import GPStudioError
from gpstudio.estimators import settings
from gpstudio.estimators.kernel_objects import (
    fitted_kernel,
    kernel_parameters,
    likelihood_at,
    optimize_kernel,
    warn_of_jitter,
)
from gpstudio.estimators.methods import MethodName, choose_method, method_named
from gpstudio.estimators.regression.predictive import Predictive, TargetScale
from gpstudio.estimators.regression.slopes import slopes
from gpstudio.estimators.regression.targets import by_target, require_count, stacked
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

    @classmethod
    def of(cls, X: Any, y: Array, alpha: Any, sample_weight: Any, noise_std: Any) -> "TrainingSet":
        settings.require_same_length(X, y)
        return cls(
            X,
            y,
            settings.per_row("alpha", alpha, len(y)),
            settings.per_row("noise_std", 0.0 if noise_std is None else noise_std, len(y)) ** 2,
            settings.weights_per_row(sample_weight, len(y)),
        )

    def joined(self, other: "TrainingSet") -> "TrainingSet":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return TrainingSet(*(np.concatenate(pair) for pair in pairs))


@dataclass(frozen=True)
class WrittenPrior:
    """What a kernel object predicts before it is fitted."""

    kernel: Kernel
    targets: int

    def mean(self, X: Any) -> Array:
        return stacked([np.zeros(len(X))] * self.targets)

    def mean_and_std(self, X: Any) -> tuple[Array, Array]:
        return self.mean(X), stacked([np.sqrt(self.kernel.diag(X))] * self.targets)

    def mean_and_covariance(self, X: Any) -> tuple[Array, Array]:
        return self.mean(X), stacked([self.kernel(X)] * self.targets)

    def sample(self, X: Any, count: int, rng: np.random.RandomState) -> Array:
        return _draws(*self.mean_and_covariance(X), count, rng)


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
        return self._shaped(self.centre + self.spread * self.posterior.mean(X))

    def mean_and_std(self, X: Any) -> tuple[Array, Array]:
        """As in scikit-learn, this and the covariance hold `WhiteKernel` but not `alpha`."""
        latent = self.posterior.latent(X)
        std = np.multiply.outer(np.sqrt(latent.variance + self._white(X)), self.spread)
        return self._shaped(self.centre + self.spread * latent.mean), self._shaped(std)

    def mean_and_covariance(self, X: Any) -> tuple[Array, Array]:
        mean, covariance = self.posterior.joint(X)
        covariance.flat[:: len(covariance) + 1] += self._white(X)
        covariance = np.multiply.outer(covariance, self.spread**2)
        return self._shaped(self.centre + self.spread * mean), self._shaped(covariance)

    def distributions(self, X: Any, noisy: bool) -> list[Predictive]:
        latent = self.posterior.latent(X)
        variance = latent.variance + self._noise(X) if noisy else latent.variance
        return self._per_target(Gaussian(latent.mean, variance))

    def sample(self, X: Any, count: int, rng: np.random.RandomState) -> Array:
        return _draws(*self.mean_and_covariance(X), count, rng)

    def _shaped(self, values: Array) -> Array:
        """A lone target loses its axis, even if y came as a column."""
        return values[..., 0] if self.centre.shape == (1,) else values

    def _white(self, X: Any) -> Values:
        scale = self.posterior.data.noise_scale
        white = noise_variance(self.posterior.term, self.posterior.theta, X)
        return white * float(np.median(scale)) if isinstance(scale, np.ndarray) else white

    def _noise(self, X: Any) -> Values:
        return self._white(X) + float(np.median(self.posterior.data.known_noise))

    def _per_target(self, values: Gaussian) -> list[Predictive]:
        means, std = by_target(values.mean), np.sqrt(values.variance)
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
        return self._shaped(self.spread * slopes(self.posterior, X, lambda _, latent: latent.mean))

    def likelihood_at(
        self, theta: Vector, names: Sequence[str] | None, slope: bool, keep: bool
    ) -> tuple[float, Vector]:
        data, method = self.posterior.data, method_named(self.method)
        if len(theta) != len((model := translate(self.kernel, data.X, names)).free):
            raise GPStudioError("model.wrong-theta", given=len(theta), sizes=[len(model.free)])
        if keep:
            self.kernel.theta = theta
        return likelihood_at(model, theta, lambda at: method.evidence(model.term, data, at), slope)

    def updated(self, X: Any, y: Array, sample_weight: Any, noise_std: Any) -> "WrittenRegression":
        """Unless they bring their own, new rows get the median noise."""
        require_count(y, self.centre.size)
        old, y = self.training, y.reshape(-1, *self.centre.shape)
        if noise_std is None:
            noise_std = np.median(old.known) ** 0.5
        training = old.joined(TrainingSet.of(X, y, np.median(old.alpha), sample_weight, noise_std))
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
        return self.spread * np.sqrt(np.median(self._noise(self.posterior.data.X[:500])))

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
            relevance=message("model.no-relevance-as-written"),
            notes=method_named(self.method).notes(self.posterior),
        )


def learn_as_written(estimator: Any, training: TrainingSet) -> WrittenRegression:
    centre, spread, data = _normalize(training, estimator.normalize_y)
    model = translate(estimator.kernel, data.X, getattr(estimator, "feature_names_in_", None))
    columns = data.X.shape[1] if data.X.ndim == 2 else 0
    method = choose_method(estimator.method, len(data), columns, as_written=True, term=model.term)
    best = optimize_kernel(
        estimator,
        model,
        data.X,
        estimator.random_state,
        lambda start, climb: method.learn(model.term, data, start, climb),
    )
    posterior = method.settle(best.trial.posterior)
    warn_of_jitter(posterior.jitter)
    optimized = estimator.optimizer is not None
    kernel = fitted_kernel(estimator.kernel, model, best.theta, data.X, optimized)
    return WrittenRegression(
        kernel, training, estimator.normalize_y, centre, spread, method.name, posterior, best.value
    )


def _draws(mean: Array, covariance: Array, count: int, rng: np.random.RandomState) -> Array:
    """The same draws as scikit-learn's, for the same seed."""
    moments = zip(by_target(mean), np.atleast_3d(covariance).T, strict=True)
    return stacked([rng.multivariate_normal(*each, count, "ignore").T for each in moments], axis=1)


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
