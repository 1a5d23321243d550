"""The marginal likelihood under Gaussian noise (Rasmussen & Williams, chapter 5)."""

import numpy as np

from gpstudio.engine.arrays import Observations, Vector
from gpstudio.engine.dense import DenseCovariance
from gpstudio.engine.devices import CPU, Device
from gpstudio.engine.optimize import GradientAndHessian
from gpstudio.engine.pairs import Term
from gpstudio.engine.posterior import DensePosterior, Latent


class ExactMarginalLikelihood:
    """log p(y | theta). Values share one buffer, so only the latest can be inverted."""

    def __init__(self, term: Term, data: Observations, device: Device = CPU) -> None:
        self.term, self.data, self.device = term, data, device
        self.buffer = device.square_buffer(len(data))

    def __call__(self, theta: Vector) -> "ExactValue":
        return ExactValue(self, theta)


class ExactValue:
    def __init__(self, objective: ExactMarginalLikelihood, theta: Vector) -> None:
        term, data, device = objective.term, objective.data, objective.device
        K = DenseCovariance(term, theta, data, objective.buffer, for_gradient=True, device=device)
        self._covariance, weights = K, K.solve(data.y)
        self.posterior = DensePosterior(term, theta, data, weights, K.jitter, device)
        self._precision_diagonal: Vector | None = None
        self._weights = weights.reshape(len(data), -1)
        self._fits = np.vecdot(self._weights.T, data.y.reshape(len(data), -1).T)
        complexity = K.log_determinant + len(data) * np.log(2 * np.pi)
        self.value = -0.5 * float(np.sum(self._fits + complexity))

    def gradient(self) -> Vector:
        """Instead of `derivatives`, for a caller with no use for the curvature."""
        return len(self._fits) * self._covariance.invert().sensitivity(self._weights, None).gradient

    def derivatives(self) -> GradientAndHessian:
        inverse, fits = self._covariance.invert(), self._fits
        # Curvature need not be exact, so one target stands in for them all.
        strongest = int(fits.argmax())
        gradient, dK_alpha = inverse.sensitivity(self._weights, self._weights[:, strongest].copy())
        self._precision_diagonal = inverse.diagonal()
        share = fits.sum() / fits[strongest] if fits[strongest] > 0 else 1.0
        curvature = share * inverse.average_information(dK_alpha)
        return GradientAndHessian(len(fits) * gradient, curvature)

    def latents(self, left_out: bool) -> list[Latent]:
        """Leave-one-out is free after the derivatives. Without them it uses up the factor."""
        if left_out and self._precision_diagonal is None:
            self._precision_diagonal = self._covariance.invert().diagonal()
        each = self.posterior.leave_one_out(self._precision_diagonal) if left_out else None
        return [Latent(self.posterior, self.value, each)]
