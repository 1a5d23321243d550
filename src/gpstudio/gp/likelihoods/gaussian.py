"""A transformed target with Gaussian noise."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gpstudio.engine.arrays import Gaussian, Observations, Vector
from gpstudio.gp.data import Data
from gpstudio.gp.likelihoods.base import Observed, RegressionLikelihood, Scatter
from gpstudio.gp.noise import NoiseModel
from gpstudio.gp.predictive import Predictive, ResidualShape
from gpstudio.gp.summary import Equation
from gpstudio.gp.target import Bounds, TargetTransform, TransformName
from gpstudio.locales import message


@dataclass(frozen=True)
class GaussianLikelihood(RegressionLikelihood):
    @classmethod
    def of(cls, data: Data, transform: TransformName, noise: NoiseModel, bounds: Bounds) -> Self:
        return cls(noise, target=TargetTransform.of(data.y, transform, ~data.outliers, bounds))

    def admits(self, y: Vector) -> Vector:
        return self.target.admits(y)

    def observe(self, data: Data) -> Observed:
        """Replicates are averaged. That is exact, quicker, and leaves them out together."""
        values, scale = self.target.forward(data.y), data.noise_scale * data.outlier_factor
        if len(data) == len(data.X):
            # Several targets share one covariance, and so one noise.
            units = np.ravel(self.target.unit)  # their squares might overflow
            known = data.alpha + len(units) * (data.noise_std / np.hypot.reduce(units)) ** 2
            return Observed(
                Observations(data.X, values, known * scale + data.input_noise, scale), data.at
            )
        total = np.bincount(data.at, 1 / scale)
        means = np.bincount(data.at, values / scale) / total
        squares = float(np.sum((values - means[data.at]) ** 2 / scale))
        log_scales = float(np.log(scale).sum() + np.log(total).sum())
        scatter = Scatter(len(data) - len(data.X), squares, log_scales)
        return Observed(
            Observations(data.X, means, data.input_noise, 1 / total), data.at, scatter=scatter
        )

    def predictive(self, latent: Gaussian, shape: ResidualShape, noisy: bool) -> Predictive:
        # The residuals' skew and tails belong to the noise.
        shape = shape if noisy else shape.as_gaussian()
        return Predictive(latent.mean, np.sqrt(latent.variance), shape, self.target)

    def residuals(self, data: Data, left_out: Gaussian) -> Vector:
        residuals: Vector = self.target.forward(data.y) - left_out.mean
        return residuals

    def log_jacobian(self, data: Data) -> float:
        return float(self.target.log_slopes(data.y).sum())

    @property
    def equations(self) -> tuple[Equation, ...]:
        latex = rf"t(y) = {self.target.latex} = f(\mathbf{{x}}) + \varepsilon"
        return (Equation(message("model.equation.gaussian"), latex),)
