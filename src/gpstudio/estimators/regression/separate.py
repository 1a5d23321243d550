"""Regression without a kernel object, where each target has a model of its own."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gpstudio.engine.arrays import Array, Vector
from gpstudio.errors import GPStudioError
from gpstudio.estimators import settings
from gpstudio.estimators.regression.learning import learn_regression
from gpstudio.estimators.regression.model import Regression
from gpstudio.estimators.regression.predictive import Predictive
from gpstudio.estimators.regression.targets import by_target, require_count, stacked

DEFAULT_ALPHA = 1e-10


@dataclass(frozen=True)
class SeparateRegressions:
    """It answers the regressor as `WrittenRegression` does."""

    each: tuple[Regression, ...]

    def mean(self, X: Any) -> Array:
        return stacked([model.mean(X) for model in self.each])

    def mean_and_std(self, X: Any) -> tuple[Array, Array]:
        parts = self.distributions(X, noisy=True)
        return stacked([part.mean for part in parts]), stacked([part.std for part in parts])

    def mean_and_covariance(self, X: Any) -> tuple[Array, Array]:
        joints = [model.joint(X) for model in self.each]
        covariances = [matrix * np.outer(part.std, part.std) for part, matrix in joints]
        return stacked([part.mean for part, _ in joints]), stacked(covariances)

    def distributions(self, X: Any, noisy: bool) -> list[Predictive]:
        return [model.distribution(X, noisy) for model in self.each]

    def sample(self, X: Any, count: int, rng: np.random.RandomState) -> Array:
        return stacked([model.sample(X, count, rng) for model in self.each], axis=1)

    def leave_one_out(self) -> list[Predictive]:
        return [model.leave_one_out() for model in self.each]

    def gradient(self, X: Any) -> Array:
        return stacked([model.gradient(X) for model in self.each])

    def updated(
        self, X: Any, targets: Array, sample_weight: Any, noise_std: Any
    ) -> "SeparateRegressions":
        require_count(targets, len(self.each))
        weights = settings.weights_per_row(sample_weight, len(targets))
        known = _known_noise(DEFAULT_ALPHA, noise_std, len(targets))
        pairs = zip(self.each, by_target(targets), strict=True)
        return SeparateRegressions(tuple(model.updated(X, y, weights, known) for model, y in pairs))


def learn_separately(
    estimator: Any, X: Any, targets: Array, sample_weight: Any, noise_std: Any
) -> SeparateRegressions:
    weights = settings.weights_per_row(sample_weight, len(targets))
    known = _known_noise(estimator.alpha, noise_std, len(targets))
    if estimator.noise_free and known is not None:
        raise GPStudioError("model.noise-free-and-known")
    return SeparateRegressions(
        tuple(learn_regression(estimator, X, y, weights, known) for y in by_target(targets))
    )


def _known_noise(alpha: Any, noise_std: Any, rows: int) -> Vector | None:
    variances = []
    if np.ndim(alpha) or alpha != DEFAULT_ALPHA:
        variances.append(settings.per_row("alpha", alpha, rows))
    if noise_std is not None:
        variances.append(settings.per_row("noise_std", noise_std, rows) ** 2)
    return np.sum(variances, axis=0) if variances else None
