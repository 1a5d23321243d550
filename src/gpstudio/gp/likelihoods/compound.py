"""Targets that are drawn from a distribution whose mean is the exponential of the latent value."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from gpstudio.engine import quadrature
from gpstudio.engine.arrays import Array, Gaussian, Matrix, Observations, Vector
from gpstudio.engine.quadrature import Expansion
from gpstudio.engine.sites import Outcomes
from gpstudio.gp.data import Data
from gpstudio.gp.likelihoods.base import Observed, RegressionLikelihood
from gpstudio.gp.noise import NoiseModel
from gpstudio.gp.predictive import Distribution, Predictive, ResidualShape, evenly_spread
from gpstudio.gp.target import Bounds, TargetTransform, TransformName

_BISECTIONS = 40
_CRPS_LEVELS = (np.arange(24) + 0.5) / 24


@dataclass(frozen=True)
class CompoundLikelihood(RegressionLikelihood):
    """A subclass describes y given its mean. Its density must be log-concave in the log mean."""

    discrete = False  # whether y is a whole number

    @abstractmethod
    def log_density(self, y: Array, log_mean: Array) -> Expansion: ...

    @abstractmethod
    def cdf(self, y: Array, mean: Array) -> Array: ...

    @abstractmethod
    def variance(self, mean: Array) -> Array: ...

    @classmethod
    def of(cls, data: Data, transform: TransformName, noise: NoiseModel, bounds: Bounds) -> Self:
        above_zero = data.y + 0.5 * cls.discrete
        return cls(noise, target=TargetTransform.of(above_zero, "log", ~data.outliers, bounds, 0.5))

    def observe(self, data: Data) -> Observed:
        """Each measurement has its own noise, and so its own row."""
        data, each = data.apart(np.ones(len(data), bool)), np.arange(len(data))
        scale = data.noise_scale * data.outlier_factor
        rows = Observations(data.X, np.zeros(len(data)), data.alpha + data.input_noise, scale)
        return Observed(rows, each, (Outcomes(self, rows, each, data.y, data.weight),))

    def tilted(self, y: Array, cavity: Gaussian, power: Vector) -> Expansion:
        centre, spread = self.target.centre, self.target.spread

        def log_density(f: Matrix) -> Expansion:
            value, slope, curvature = self.log_density(y[:, None], centre + spread * f)
            return Expansion(
                *(power[:, None] * a for a in (value, spread * slope, spread**2 * curvature))
            )

        guess = self.target.forward(y + 0.5 * self.discrete)
        edges = quadrature.around_peak(log_density, cavity, guess)
        return quadrature.tilted(log_density, cavity, edges)

    def predictive(self, latent: Gaussian, shape: ResidualShape, noisy: bool) -> Distribution:
        means = Predictive(latent.mean, np.sqrt(latent.variance), shape.as_gaussian(), self.target)
        return Compound(self, means) if noisy else means

    def residuals(self, data: Data, left_out: Gaussian) -> Vector:
        """Randomised quantile residuals (Dunn & Smyth 1996), with evenly spread draws."""
        each = self.predictive(left_out, ResidualShape.gaussian(), True)
        below, above = each.cdf(data.y - self.discrete), each.cdf(data.y)
        chance = below + evenly_spread(len(data)) * (above - below)
        residuals: Vector = np.sqrt(left_out.variance) * ndtri(chance.clip(1e-12, 1 - 1e-12))
        return residuals


@dataclass(frozen=True)
class Compound(Distribution):
    """The likelihood's distribution, averaged over that of its mean."""

    likelihood: CompoundLikelihood
    means: Predictive

    def __len__(self) -> int:
        return len(self.means)

    @property
    def mean(self) -> Vector:
        return self.means.mean

    @cached_property
    def std(self) -> Vector:
        within = self.means.average(lambda _, means: self.likelihood.variance(means))
        std: Vector = np.sqrt(within + self.means.std**2)
        return std

    def cdf(self, y: Array) -> Vector:
        y = np.broadcast_to(y, len(self))
        return self.means.average(lambda rows, means: self.likelihood.cdf(y[rows, None], means))

    def _quantile(self, probability: float) -> Vector:
        reach = self.mean + self.std * np.sqrt(probability / (1 - probability))  # Cantelli's bound
        return self._solve(self.cdf, probability, reach)

    def _solve(self, cdf: Callable[[Array], Array], chance: Array | float, reach: Array) -> Array:
        """The least y at which `cdf` reaches `chance`, by bisection."""
        whole = self.likelihood.discrete
        low, high = np.full(reach.shape, -float(whole)), np.ceil(reach) if whole else reach
        for _ in range(int(np.log2(high.max() + 1)) + 1 if whole else _BISECTIONS):
            middle = np.ceil((low + high) / 2) if whole else (low + high) / 2
            reached = cdf(middle) >= chance
            low, high = np.where(reached, low, middle), np.where(reached, middle, high)
        return np.clip(high, self.means.target.low, self.means.target.high)

    def draws(self, normal: Matrix, rng: np.random.RandomState) -> Matrix:
        means, chance = self.means.draws(normal, rng), ndtr(rng.normal(size=normal.shape))
        reach = means + np.sqrt(self.likelihood.variance(means) * chance / (1 - chance))
        return self._solve(partial(self.likelihood.cdf, mean=means), chance, reach)

    def correlation_share(self) -> Vector:
        share: Vector = self.means.std / self.std
        return share

    def _log_density(self, y: Vector) -> Vector:
        means, possible = self.means, self.likelihood.admits(y)
        moments = np.broadcast_arrays(means.location, (means.scale * means.shape.std) ** 2, y)[:2]
        logs = self.likelihood.tilted(np.where(possible, y, 1), Gaussian(*moments), np.ones(len(y)))
        return np.where(possible, logs.value, -np.inf)

    def _crps(self, y: Vector) -> Vector:
        miss = y[:, None] - np.column_stack([self._quantile(p) for p in _CRPS_LEVELS])
        scores: Vector = 2 * np.mean(miss * (_CRPS_LEVELS - (miss < 0)), axis=1)
        return scores
