"""The training rows as a Gaussian process sees them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from gpstudio.engine.arrays import Array, Indices, Matrix, Observations, Values, Vector, values_at
from gpstudio.preprocessing.groups import distinct_rows

_FEWEST_REPEATS = 8


@dataclass(frozen=True)
class Data:
    """N measurements at n inputs."""

    X: Matrix  # (n, q)
    at: Indices  # (N,) each measurement's input
    y: Array  # (N,) or (N, targets) in the user's units; or (N,) class numbers
    weight: Vector  # (N,) how many times each counts
    noise_factor: Values = 1.0  # (N,) multiplies the noise, where that varies
    outlier_factor: Values = 1.0  # (N,) multiplies it again; above 1 for an outlier
    censored: Values = 0  # (N,) −1 where the truth is below y, and +1 where it is above
    alpha: Values = 0.0  # (n,) known noise variance, on the latent scale
    noise_std: Values = 0.0  # (n,) more known noise, in the user's units
    blanks: Matrix | None = None  # (n, q) the entries of X that are guesses
    input_noise: Values = 0.0  # (n,) the variance that those guesses add to the latent value
    groups: tuple[Indices, ...] = ()  # each (n,): the inputs that are left out together
    # Other outputs, on the latent scale. X then has a last column of output numbers, 0 for y.
    related: Observations | None = None

    @classmethod
    def of_rows(cls, X: Matrix, y: Array, weight: Vector) -> Self:
        return cls(X, np.arange(len(y)), y, weight)

    @classmethod
    def of_measurements(
        cls, X: Matrix, y: Vector, weight: Vector, censored: Values = 0
    ) -> tuple[Self, Indices]:
        """With equal inputs pooled. Also the measurement that stands for each row.

        Rows that agree in the target too are copies, which say nothing about the noise: they count
        as one measurement of greater weight. Censored rows agree anyway, and are kept apart.
        """
        first, at = distinct_rows(X)
        if len(first) == len(X):
            return cls(X, at, y, weight, censored=censored), at
        scatters = np.bincount(at, (y != y[first][at]) | (censored != 0)) > 0
        stand_in = np.where(scatters[at], np.arange(len(y)), first[at])
        kept, of_row = np.unique(stand_in, return_inverse=True)
        weight, censored = np.bincount(of_row, weight), values_at(censored, kept)
        return cls(X[first], at[kept], y[kept], weight, censored=censored), of_row

    @classmethod
    def of_labels(cls, X: Matrix, y: Indices, weight: Vector) -> tuple[Self, Indices]:
        """The same, with one measurement for each class that occurs at an input."""
        (first, at), classes = distinct_rows(X), y.max() + 1
        pairs, of_row = np.unique(at * classes + y, return_inverse=True)
        return cls(X[first], pairs // classes, pairs % classes, np.bincount(of_row, weight)), of_row

    def __len__(self) -> int:
        return len(self.y)

    @property
    def noise_scale(self) -> Vector:
        """Each measurement's noise variance over the model's level, as if none were an outlier."""
        return self.noise_factor / self.weight

    @property
    def repeated(self) -> bool:
        """Whether there are enough replicates to tell their scatter from that between samples."""
        return len(self) - len(self.X) >= _FEWEST_REPEATS

    @property
    def outliers(self) -> Vector:
        return np.broadcast_to(np.greater(self.outlier_factor, 1), len(self))

    @cached_property
    def counts(self) -> Matrix:
        """(n, classes): the weight of each class at each input."""
        counts = np.zeros((len(self.X), self.y.max() + 1))
        counts[self.at, self.y] = self.weight
        return counts

    def measured_at(self, inputs: Indices) -> Indices:
        return np.flatnonzero(np.isin(self.at, inputs))

    def subset(self, inputs: Indices) -> Self:
        """The measurements at some of the inputs, which are given in rising order."""
        if len(inputs) == len(self.X):
            return self
        kept = self.measured_at(inputs)
        return replace(
            self._with_inputs(inputs, np.searchsorted(inputs, self.at[kept])),
            y=self.y[kept],
            weight=self.weight[kept],
            noise_factor=values_at(self.noise_factor, kept),
            outlier_factor=values_at(self.outlier_factor, kept),
            censored=values_at(self.censored, kept),
        )

    def apart(self, measurements: Vector) -> Self:
        """With an input of its own for each measurement in this mask."""
        if len(self) == len(self.X):
            return self
        keys = np.where(measurements, -1.0 - np.arange(len(self)), self.at)
        first, at = distinct_rows(keys[:, None])
        return self._with_inputs(self.at[first], at)

    def _with_inputs(self, inputs: Indices, at: Indices) -> Self:
        return replace(
            self,
            X=self.X[inputs],
            at=at,
            alpha=values_at(self.alpha, inputs),
            noise_std=values_at(self.noise_std, inputs),
            blanks=None if self.blanks is None else self.blanks[inputs],
            input_noise=values_at(self.input_noise, inputs),
            groups=tuple(labels[inputs] for labels in self.groups),
        )
