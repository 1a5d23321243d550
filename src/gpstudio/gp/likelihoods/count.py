"""Counts. The noise in the log rate lets them scatter more than a Poisson variable does."""

import numpy as np
from scipy.special import gammaln, pdtr

from gpstudio.engine.arrays import Array, Vector
from gpstudio.engine.quadrature import Expansion
from gpstudio.gp.likelihoods.compound import CompoundLikelihood
from gpstudio.gp.summary import Equation
from gpstudio.locales import message


class Poisson(CompoundLikelihood):
    discrete = True
    equations = (
        Equation(
            message("model.equation.count"),
            r"y \sim \mathrm{Poisson}(\lambda), \quad \log \lambda = f(\mathbf{x}) + \varepsilon",
        ),
    )

    def admits(self, y: Vector) -> Vector:
        return np.asarray((y >= 0) & (y == np.round(y)))

    def log_density(self, y: Array, log_mean: Array) -> Expansion:
        mean = np.exp(np.minimum(log_mean, 100))
        return Expansion(y * log_mean - mean - gammaln(y + 1), y - mean, mean)

    def cdf(self, y: Array, mean: Array) -> Array:
        return np.where(y < 0, 0.0, pdtr(np.maximum(y, 0), mean))

    def variance(self, mean: Array) -> Array:
        return mean
