"""Predict each observation without the others of its group."""

import numpy as np

from gpstudio.engine.arrays import Gaussian, Indices, Matrix
from gpstudio.engine.posterior import DensePosterior, Posterior, noise_variance
from gpstudio.engine.threads import one_blas_thread

_FOLDS = 5


def leave_groups_out(posterior: Posterior, partitions: list[Indices]) -> Gaussian:
    """Noise included. Each partition gives every observation's group.

    With several, such as the levels of each input of a grid, the changes that they make to
    leave-one-out are added up: that stands for a point that shares none of its levels.
    """
    with one_blas_thread():
        if isinstance(posterior, DensePosterior):
            upper = np.triu(posterior.covariance().invert().upper)
            precision = upper + np.triu(upper, 1).T
            each = [_by_blocks(posterior, precision, labels) for labels in partitions]
            alone = posterior.leave_one_out(precision.diagonal())
        else:
            each = [_by_folds(posterior, labels) for labels in partitions]
            alone = each[0] if len(each) == 1 else posterior.leave_one_out()
    mean = alone.mean + sum(part.mean - alone.mean for part in each)
    return Gaussian(mean, alone.variance + sum(part.variance - alone.variance for part in each))


def _by_blocks(posterior: DensePosterior, precision: Matrix, labels: Indices) -> Gaussian:
    """A group's covariance given the rest is the inverse of its block of K⁻¹."""
    y, weights = posterior.data.y, posterior.weights.reshape(len(labels), -1)
    residuals, variance = np.empty_like(weights), np.empty(len(y))
    order, sizes = labels.argsort(kind="stable"), np.bincount(labels)
    for size in np.unique(sizes[sizes > 0]):
        rows = order[sizes[labels[order]] == size].reshape(-1, size)
        covariance = np.linalg.inv(precision[rows[:, :, None], rows[:, None]])
        residuals[rows] = covariance @ weights[rows]
        variance[rows] = np.abs(np.diagonal(covariance, axis1=1, axis2=2))
    return Gaussian(y - residuals.reshape(y.shape), variance)


def _by_folds(posterior: Posterior, labels: Indices) -> Gaussian:
    data = posterior.data
    noise = noise_variance(posterior.term, posterior.theta, data.X) * data.noise_scale
    mean, variance = np.empty(data.y.shape), np.full(len(data), noise + data.known_noise)
    for fold in np.unique(labels % _FOLDS):
        held = labels % _FOLDS == fold
        latent = posterior.given(data.subset(np.flatnonzero(~held))).latent(data.X[held])
        mean[held] = latent.mean
        variance[held] += latent.variance
    return Gaussian(mean, variance)
