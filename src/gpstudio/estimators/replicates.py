"""Rows with equal inputs, which the engine sees as one averaged observation.

That is exact for Gaussian noise, quicker, and makes leave-one-out leave them out together. Where
such rows also agree in the target they are copies, which say nothing about the noise: they count
as one measurement of greater weight.
"""

from dataclasses import dataclass, replace

import numpy as np

from gpstudio.engine.arrays import Gaussian, Indices, Matrix, Observations, Vector


def distinct_rows(Z: Matrix) -> tuple[Indices, Indices]:
    """The first row with each distinct input, in order, and each row's place among those."""
    Z = np.ascontiguousarray(Z + 0.0)  # −0.0 becomes 0.0, so that equal rows have equal bytes
    fingerprint = np.sort(Z.view(np.uint64) @ (2 * np.arange(Z.shape[1], dtype=np.uint64) + 1))
    if np.diff(fingerprint).all():
        return np.arange(len(Z)), np.arange(len(Z))
    as_bytes = Z.view(np.dtype((np.void, Z.strides[0]))).ravel()
    _, first, place = np.unique(as_bytes, return_index=True, return_inverse=True)
    order = first.argsort()
    return first[order], order.argsort()[place]


@dataclass(frozen=True)
class Measurements:
    """N measurements at n distinct inputs, standing for the training rows."""

    Z: Matrix  # (n, q)
    setting: Indices  # (N,) each measurement's row of Z
    y: Vector  # (N,) in the user's units
    noise_scale: Vector  # (N,) its noise variance, relative to the model's noise level
    of_row: Indices  # the measurement that stands for each training row

    @classmethod
    def of(cls, Z: Matrix, y: Vector, noise_scale: Vector) -> "Measurements":
        first, setting = distinct_rows(Z)
        if len(first) == len(Z):
            return cls(Z, setting, y, noise_scale, setting)
        scatters = np.bincount(setting, y != y[first][setting]) > 0
        stand_in = np.where(scatters[setting], np.arange(len(y)), first[setting])
        kept, of_row = np.unique(stand_in, return_inverse=True)
        pooled = 1 / np.bincount(of_row, 1 / noise_scale)
        return cls(Z[first], setting[kept], y[kept], pooled, of_row)

    def __len__(self) -> int:
        return len(self.y)

    def at(self, settings: Indices) -> "Measurements":
        """Those at some rows of Z, given in rising order."""
        kept = np.flatnonzero(np.isin(self.setting, settings))
        setting = np.searchsorted(settings, self.setting[kept])
        y, noise_scale = self.y[kept], self.noise_scale[kept]
        return Measurements(self.Z[settings], setting, y, noise_scale, np.arange(len(kept)))

    def noisier(self, factor: Vector | float) -> "Measurements":
        return replace(self, noise_scale=self.noise_scale * factor)

    def averaged(self, values: Vector) -> tuple[Observations, "Scatter"]:
        """`values` is y as the model sees it."""
        precision = 1 / self.noise_scale
        total = np.bincount(self.setting, precision)
        means = np.bincount(self.setting, precision * values) / total
        squares = float(precision @ (values - means[self.setting]) ** 2)
        log_scales = float(np.log(self.noise_scale).sum() + np.log(total).sum())
        data = Observations(self.Z, means, noise_scale=1 / total)
        return data, Scatter(len(self) - len(self.Z), squares, log_scales)

    def latent_left_out(self, averages: Gaussian, noise: Vector) -> Gaussian:
        """From the engine's leave-one-out of the averages, which holds their `noise`."""
        variance = np.maximum(averages.variance - noise, 0.0)
        return Gaussian(averages.mean[self.setting], variance[self.setting])


@dataclass(frozen=True)
class Scatter:
    """The replicates' spread about their means, which is the rest of the likelihood."""

    freedom: int
    squares: float
    log_scales: float

    def log_likelihood(self, log_noise: float) -> tuple[float, float, float]:
        """With its slope and curvature in the log noise level."""
        misfit = self.squares * np.exp(-log_noise)
        value = misfit + self.freedom * (log_noise + np.log(2 * np.pi)) + self.log_scales
        return -0.5 * value, 0.5 * (misfit - self.freedom), 0.25 * (misfit + self.freedom)
