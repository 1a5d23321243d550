"""From latent values to class probabilities, fitted to rows that were left out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import log_expit, ndtri

from gpstudio.engine.arrays import Gaussian, Matrix, Vector
from gpstudio.engine.links import Link, log_odds
from gpstudio.engine.optimize import Slope, maximize, normal_prior

_SHARPNESS_SD = 0.5
_SHARE_SDS = 0.7
_LEAST_SHARE = 0.01
_OFFSET_SD = 0.3
_PROBIT_TO_LOGIT = 1.8  # Φ(z) ≈ expit(1.8 z) over the range where most rows lie


def side_by_side(latents: Sequence[Gaussian]) -> Gaussian:
    """One column per latent function."""
    means = np.column_stack([latent.mean for latent in latents])
    variances = np.column_stack([latent.variance for latent in latents])
    return Gaussian(means, np.broadcast_to(variances, means.shape))  # classes may share one


@dataclass(frozen=True)
class Calibration:
    """A softmax of each class's latent value, tempered by its variance, sharpened and shifted.

    Without offsets it is the textbook model: the link's own probabilities, normalised.
    """

    link: Link
    sharpness: float = 1.0
    offsets: Vector | None = None  # (classes,)

    def tempered(self, parameters_per_row: float) -> "Calibration":
        """The hyperparameters saw each row that was left out, which makes it look too easy.

        Each counts twice, as it does for a regression's intervals.
        """
        return replace(self, sharpness=float(self.sharpness / (1 + 2 * parameters_per_row)))

    def log_probabilities(self, latent: Gaussian) -> Matrix:
        """(rows, classes), from latent values of shape (rows, latent functions)."""
        if self.offsets is None:
            scores = log_expit(_per_class(log_odds(self.link, latent), 1.0))
        else:
            scores = self.sharpness * _scores(self.link, latent) + self.offsets
        return _log_softmax(scores)

    def probabilities(self, latent: Gaussian) -> Matrix:
        return np.exp(self.log_probabilities(latent))

    def interval(self, latent: Gaussian, level: float) -> tuple[Matrix, Matrix]:
        """Each class's probability, with the latent values moved against it and in its favour."""
        centre = self.probabilities(latent)
        lower, upper = centre.copy(), centre.copy()
        for k in range(centre.shape[1]):
            move = ndtri(0.5 + level / 2) * _favouring(k, centre, latent.variance)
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


def _scores(link: Link, latent: Gaussian) -> Matrix:
    """Log odds that grow in line with the latent value, so that no one wrong label costs much."""
    if link == "share":  # its logarithm, bent so that a share within its own error of 0 has one
        sharp = latent.mean / (_SHARE_SDS * np.sqrt(latent.variance) + _LEAST_SHARE)
        bent = np.log(np.logaddexp(0, np.maximum(sharp, -30))) + np.minimum(sharp + 30, 0)
        scores: Matrix = 2 * bent
        return scores
    if link == "probit":
        return _per_class(_PROBIT_TO_LOGIT * latent.mean / np.sqrt(1 + latent.variance), 0.5)
    return _per_class(latent.mean / np.sqrt(1 + np.pi / 8 * latent.variance), 0.5)  # MacKay 1992


def _per_class(odds: Matrix, share: float) -> Matrix:
    """A lone latent function speaks for the second class, and against the first."""
    return odds * [-share, share] if odds.shape[1] == 1 else odds


def _favouring(k: int, probabilities: Matrix, variance: Matrix) -> Matrix:
    """The move of one standard deviation in all that most raises the odds of class k."""
    if variance.shape[1] == 1:
        return (1 if k else -1) * np.sqrt(variance)
    rivals = probabilities + 1e-300
    rivals[:, k] = 0.0
    slope = -rivals / rivals.sum(axis=1, keepdims=True)
    slope[:, k] = 1.0
    move: Matrix = variance * slope / np.sqrt(np.vecdot(variance, slope**2) + 1e-300)[:, None]
    return move


def calibrate(link: Link, left_out: Gaussian, counts: Matrix) -> Calibration:
    """`counts` is each class's weight in each row. Priors hold the result near no change."""
    classes = counts.shape[1]
    start = np.append(1.0, np.zeros(classes))
    precision = np.diag(np.append(_SHARPNESS_SD, np.full(classes, _OFFSET_SD)) ** -2.0)
    log_prior = partial(normal_prior, start, precision)
    bounds = np.array([(0.01, np.inf)] + [(-np.inf, np.inf)] * classes)
    likelihood = partial(_Softmax, _scores(link, left_out), counts)
    best = maximize(likelihood, start, bounds, penalty=log_prior, tolerance=1e-10).theta
    return Calibration(link, float(best[0]), best[1:])


class _Softmax:
    """The labels' log likelihood under a sharpness and offsets."""

    def __init__(self, scores: Matrix, counts: Matrix, values: Vector) -> None:
        self._scores, self._counts = scores, counts
        self._logs = _log_softmax(values[0] * scores + values[1:])
        self.value = float(np.vdot(counts, self._logs))

    def slope(self) -> Slope:
        p = np.exp(self._logs)
        expected = self._counts.sum(axis=1, keepdims=True) * p
        centred = self._scores - np.vecdot(p, self._scores)[:, None]
        surplus, mixed = self._counts - expected, (expected * centred).sum(axis=0, keepdims=True)
        by_offsets = np.diag(expected.sum(axis=0)) - expected.T @ p
        curvature = np.block([[np.vdot(expected, centred**2), mixed], [mixed.T, by_offsets]])
        return Slope(np.append(np.vdot(surplus, centred), surplus.sum(axis=0)), curvature)
