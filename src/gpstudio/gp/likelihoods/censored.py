"""Values that are known only to lie beyond a limit, or at an end of the target's range (Tobit)."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import log_ndtr, ndtri_exp

from gpstudio import registry
from gpstudio.engine.arrays import Array, Gaussian, Vector
from gpstudio.engine.quadrature import Expansion
from gpstudio.engine.sites import Outcomes
from gpstudio.errors import GPStudioError
from gpstudio.gp.data import Data
from gpstudio.gp.likelihoods.base import Observed, RegressionLikelihood
from gpstudio.gp.likelihoods.gaussian import GaussianLikelihood
from gpstudio.gp.likelihoods.labels import normal_tail
from gpstudio.gp.noise import NoiseModel
from gpstudio.gp.predictive import evenly_spread
from gpstudio.gp.summary import Equation
from gpstudio.gp.target import Bounds, TransformName
from gpstudio.locales import message

_EM_STEPS = 20
_HEADROOM = 100.0


@dataclass(frozen=True)
class Censored(GaussianLikelihood):
    """With nothing censored it is the Gaussian likelihood."""

    @classmethod
    def of(cls, data: Data, transform: TransformName, noise: NoiseModel, bounds: Bounds) -> Self:
        """The centre and spread allow for what lies beyond the limits, by EM."""
        plain = super().of(data, transform, noise, bounds)
        usual, target, centre, variance = ~data.outliers, plain.target, 0.0, 1.0
        values, sides = target.forward(data.y)[usual], plain.sides(data)[usual]
        for _ in range(_EM_STEPS if target.spread else 0):
            _, slope, curvature = normal_tail(sides, centre - values, variance)
            means = np.where(sides, centre + variance * slope, values)
            doubt = np.where(sides, variance - variance**2 * curvature, 0.0)
            centre, variance = means.mean(), means.var() + doubt.mean()
        centre, spread = target.centre + centre * target.spread, target.spread * variance**0.5
        # The truth may lie far above the largest limit, and a logarithm must reach it.
        knee = target.knee * (_HEADROOM if np.max(data.censored) > 0 else 1.0)
        target = replace(target, centre=float(centre), spread=float(spread), knee=knee)
        return replace(plain, target=target)

    def sides(self, data: Data) -> Vector:
        """−1 where the latent value lies below y, +1 above it, and 0 at it."""
        at_an_end = np.subtract(data.y >= self.target.high, data.y <= self.target.low, dtype=int)
        return np.where(data.censored, data.censored, at_an_end)

    def observe(self, data: Data) -> Observed:
        sides = self.sides(data)
        if not sides.any():
            return super().observe(data)
        observed, beyond = super().observe(data.apart(sides != 0)), np.flatnonzero(sides)
        limits = np.column_stack([sides, self.target.forward(data.y)])[beyond]
        outcomes = Outcomes(self, observed.rows, observed.at[beyond], limits, np.ones(len(beyond)))
        return replace(observed, outcomes=(outcomes,))

    def tilted(self, y: Array, cavity: Gaussian, power: Vector) -> Expansion:
        """The noise is part of the latent value, so this is a truncated normal."""
        value, slope, curvature = normal_tail(y[:, 0], cavity.mean - y[:, 1], cavity.variance)
        return Expansion(value, slope, np.minimum(curvature, (1 - 1e-8) / cavity.variance))

    def residuals(self, data: Data, left_out: Gaussian) -> Vector:
        """A censored row's is drawn from beyond its limit (Dunn & Smyth 1996), evenly."""
        sides, std = self.sides(data), np.sqrt(left_out.variance)
        residuals = super().residuals(data, left_out)
        log_tail = log_ndtr(-sides * residuals / std) + np.log(evenly_spread(len(data)))
        return np.where(sides, -sides * std * ndtri_exp(log_tail), residuals)

    def log_jacobian(self, data: Data) -> float:
        return float(self.target.log_slopes(data.y)[self.sides(data) == 0].sum())

    @property
    def equations(self) -> tuple[Equation, ...]:
        latex = r"P(y \le c \mid f) = \Phi\left(\frac{t(c) - f(\mathbf{x})}{\sigma_n}\right)"
        return (*super().equations, Equation(message("model.equation.censored"), latex))


def with_censoring(likelihood: RegressionLikelihood) -> Censored:
    if not isinstance(likelihood, GaussianLikelihood):
        name = registry.name_of(likelihood)
        raise GPStudioError("model.needs-gaussian", name="censored", likelihood=name)
    return Censored(likelihood.noise, target=likelihood.target)
