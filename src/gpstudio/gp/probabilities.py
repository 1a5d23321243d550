"""From latent values to class probabilities."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import log_expit, ndtri

from gpstudio.engine.arrays import Gaussian, Indices, Matrix, Vector
from gpstudio.engine.optimize import GradientAndHessian, maximize, normal_prior
from gpstudio.gp.likelihoods.labels import Bernoulli, LabelLikelihood, per_class

_SHARPNESS_SD = 0.5
_OFFSET_SD = 0.3


@dataclass(frozen=True)
class Softmax:
    """Calibration: each class's score is sharpened and shifted."""

    sharpness: float
    offsets: Vector  # (classes,)

    def tempered(self, parameters_per_row: float) -> "Softmax":
        """The hyperparameters saw each row that was left out, which makes it look too easy.

        Each counts twice: once in the fit to that row, and once in the error on a new one.
        """
        return replace(self, sharpness=float(self.sharpness / (1 + 2 * parameters_per_row)))


@dataclass(frozen=True)
class ClassProbabilities:
    """Without calibration they are the textbook model's: the link's own, normalised."""

    likelihood: LabelLikelihood
    calibration: Softmax | None

    def log_probabilities(self, latent: Gaussian) -> Matrix:
        """(rows, classes), from latent values of shape (rows, latent functions)."""
        if self.calibration is None:
            assert isinstance(self.likelihood, Bernoulli)
            return _log_softmax(log_expit(per_class(self.likelihood.log_odds(latent), 1.0)))
        scores = self.likelihood.scores(latent)
        return _log_softmax(self.calibration.sharpness * scores + self.calibration.offsets)

    def probabilities(self, latent: Gaussian) -> Matrix:
        return np.exp(self.log_probabilities(latent))

    def interval(self, latent: Gaussian, level: float) -> tuple[Matrix, Matrix]:
        """Each class's probability, with the latent values moved against it and in its favour."""
        centre = self.probabilities(latent)
        opposition = self.likelihood.constants["opposition"]
        lower, upper = centre.copy(), centre.copy()
        for k in range(centre.shape[1]):
            move = ndtri(0.5 + level / 2) * _favouring(k, centre, latent.variance, opposition)
            low, high = (
                self.probabilities(Gaussian(mean, np.zeros_like(mean)))[:, k]
                for mean in (latent.mean - move, latent.mean + move)
            )
            # The probability is a mean, which a lopsided distribution can put beyond its quantiles.
            lower[:, k], upper[:, k] = np.minimum(low, lower[:, k]), np.maximum(high, upper[:, k])
        return lower, upper


def _log_softmax(scores: Matrix) -> Matrix:
    """SciPy's takes longer than the rest of a prediction for a few rows."""
    scores = scores - scores.max(axis=1, keepdims=True)
    logs: Matrix = scores - np.log(np.exp(scores).sum(axis=1, keepdims=True))
    return logs


def _favouring(k: int, probabilities: Matrix, variance: Matrix, opposition: float) -> Matrix:
    """The move of one standard deviation in all that most raises the odds of class k."""
    if variance.shape[1] == 1:
        return (1 if k else -1) * np.sqrt(variance)
    rivals = probabilities + 1e-300
    rivals[:, k] = 0.0
    slope = -rivals / rivals.sum(axis=1, keepdims=True)
    slope[:, k] = 1.0
    # The latent functions learn from the same labels, so their errors tend to add up to zero.
    # That is an opposition of 1; with 0 they are independent.
    std, classes = np.sqrt(variance), variance.shape[1]
    pull = std * slope
    pull = std * (pull - opposition * (pull.sum(axis=1, keepdims=True) - pull) / (classes - 1))
    move: Matrix = pull / np.sqrt(np.vecdot(pull, slope).clip(1e-300))[:, None]
    return move


def fit_softmax(scores: Matrix, y: Indices, weight: Vector) -> Softmax:
    """From rows that were left out. Priors hold the result near no change."""
    classes = scores.shape[1]
    counts = np.eye(classes)[y] * weight[:, None]
    start = np.append(1.0, np.zeros(classes))
    precision = np.diag(np.append(_SHARPNESS_SD, np.full(classes, _OFFSET_SD)) ** -2.0)
    log_prior = partial(normal_prior, start, precision)
    bounds = np.array([(0.01, np.inf)] + [(-np.inf, np.inf)] * classes)
    likelihood = partial(_SoftmaxValue, scores, counts)
    best = maximize(likelihood, start, bounds, penalty=log_prior, tolerance=1e-10).theta
    return Softmax(float(best[0]), best[1:])


class _SoftmaxValue:
    """The labels' log likelihood under a sharpness and offsets."""

    def __init__(self, scores: Matrix, counts: Matrix, values: Vector) -> None:
        self._scores, self._counts = scores, counts
        self._logs = _log_softmax(values[0] * scores + values[1:])
        self.value = float(np.vdot(counts, self._logs))

    def derivatives(self) -> GradientAndHessian:
        p = np.exp(self._logs)
        expected = self._counts.sum(axis=1, keepdims=True) * p
        centred = self._scores - np.vecdot(p, self._scores)[:, None]
        surplus, mixed = self._counts - expected, (expected * centred).sum(axis=0, keepdims=True)
        by_offsets = np.diag(expected.sum(axis=0)) - expected.T @ p
        curvature = np.block([[np.vdot(expected, centred**2), mixed], [mixed.T, by_offsets]])
        return GradientAndHessian(
            np.append(np.vdot(surplus, centred), surplus.sum(axis=0)), curvature
        )
