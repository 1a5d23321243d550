"""The marginal likelihood under Gaussian noise (Rasmussen & Williams, chapter 5)."""

import numpy as np

from gpstudio.engine import linalg
from gpstudio.engine.arrays import Gaussian, Observations, Vector
from gpstudio.engine.dense import DenseCovariance
from gpstudio.engine.optimize import Slope
from gpstudio.engine.pairs import Term
from gpstudio.engine.posterior import DensePosterior


class ExactEvidence:
    """log p(y | theta). Trials share one buffer, so only the latest can give its slope."""

    def __init__(self, term: Term, data: Observations) -> None:
        self.term, self.data = term, data
        self.buffer = linalg.square_buffer(len(data))

    def __call__(self, theta: Vector) -> "ExactTrial":
        return ExactTrial(self, theta)


class ExactTrial:
    def __init__(self, evidence: ExactEvidence, theta: Vector) -> None:
        term, data = evidence.term, evidence.data
        self._covariance = K = DenseCovariance(term, theta, data, evidence.buffer, True)
        weights = K.solve(data.y)
        self.posterior = DensePosterior(term, theta, data, weights, K.jitter)
        self._precision_diagonal: Vector | None = None
        self._weights = weights.reshape(len(data), -1)
        self._fits = np.vecdot(self._weights.T, data.y.reshape(len(data), -1).T)
        complexity = K.log_determinant + len(data) * np.log(2 * np.pi)
        self.value = -0.5 * float(np.sum(self._fits + complexity))

    def gradient(self) -> Vector:
        """Instead of `slope`, for a caller with no use for the curvature."""
        self._covariance.invert()
        return len(self._fits) * self._covariance.sensitivity(self._weights, None).gradient

    def slope(self) -> Slope:
        K, fits = self._covariance, self._fits
        K.invert()
        self._precision_diagonal = K.matrix.diagonal().copy()
        # Curvature need not be exact, so one target stands in for them all.
        strongest = int(fits.argmax())
        gradient, pushes = K.sensitivity(self._weights, self._weights[:, strongest].copy())
        share = fits.sum() / fits[strongest] if fits[strongest] > 0 else 1.0
        return Slope(len(fits) * gradient, share * K.average_information(pushes))

    def leave_one_out(self) -> Gaussian:
        """Free once the slope has been taken."""
        return self.posterior.leave_one_out(self._precision_diagonal)
