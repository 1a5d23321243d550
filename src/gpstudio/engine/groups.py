"""Predict each observation without the others of its group."""

import numpy as np

from gpstudio.engine.arrays import Gaussian, Indices
from gpstudio.engine.devices import Placed
from gpstudio.engine.posterior import DensePosterior, Posterior, noise_variance
from gpstudio.engine.threads import one_blas_thread

_FOLDS = 5


def leave_groups_out(
    posterior: Posterior, partitions: list[Indices], rows: Indices | None = None
) -> Gaussian:
    """Every observation, or some, noise included. Each partition gives every observation's group.

    With several, such as the levels of each input of a grid, the changes that they make to
    leave-one-out are added up: that stands for a point that shares none of its levels.
    """
    rows = np.arange(len(posterior.data)) if rows is None else rows
    with one_blas_thread():
        if isinstance(posterior, DensePosterior):
            inverse = posterior.covariance().invert()
            each = [_by_blocks(posterior, inverse.upper, labels).at(rows) for labels in partitions]
            alone = posterior.leave_one_out(inverse.diagonal()).at(rows)
        else:
            each = [_by_folds(posterior, labels, rows) for labels in partitions]
            alone = each[0] if len(each) == 1 else posterior.left_out(rows)
    mean = alone.mean + sum(part.mean - alone.mean for part in each)
    return Gaussian(mean, alone.variance + sum(part.variance - alone.variance for part in each))


def _by_blocks(posterior: DensePosterior, upper: Placed, labels: Indices) -> Gaussian:
    """A group's covariance given the rest is the inverse of its block of K⁻¹."""
    device, xp = posterior.device, posterior.device.xp
    y, weights = posterior.data.y, posterior.weights.reshape(len(labels), -1)
    residuals, variance = np.empty_like(weights), np.empty(len(y))
    order, sizes = labels.argsort(kind="stable"), np.bincount(labels)
    for size in np.unique(sizes[sizes > 0]):
        groups = order[sizes[labels[order]] == size].reshape(-1, size)
        at_once = 1 + device.tile_entries // size**2
        for first in range(0, len(groups), at_once):
            rows = groups[first : first + at_once]
            at = device.put(rows)  # they rise, so a block's upper triangle is that of K⁻¹
            blocks = xp.triu(upper[at[:, :, None], at[:, None]])
            covariance = xp.linalg.inv(blocks + xp.triu(blocks, k=1).mT)
            residuals[rows] = device.get(covariance @ device.put(weights[rows]))
            variance[rows] = np.abs(device.get(xp.linalg.diagonal(covariance)))
    return Gaussian(y - residuals.reshape(y.shape), variance)


def _by_folds(posterior: Posterior, labels: Indices, rows: Indices) -> Gaussian:
    """Only these rows' groups are ever left out."""
    data, folds = posterior.data.subset(rows), labels[rows] % _FOLDS
    noise = noise_variance(posterior.term, posterior.theta, data.X) * data.noise_scale
    mean, variance = np.empty(data.y.shape), np.full(len(data), noise + data.known_noise)
    for fold in np.unique(folds):
        held = folds == fold
        others = posterior.data.subset(np.flatnonzero(~np.isin(labels, labels[rows[held]])))
        latent = posterior.given(others).latent(data.X[held])
        mean[held] = latent.mean
        variance[held] += latent.variance
    return Gaussian(mean, variance)
