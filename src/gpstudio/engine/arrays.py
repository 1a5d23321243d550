"""The values that the engine's parts hand to each other.

Symbols follow Rasmussen & Williams (2006): n rows, d columns, p hyperparameters in the vector
theta, K the covariance of the observations (noise included) and weights = K⁻¹y.
"""

from dataclasses import dataclass, fields
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Vector: TypeAlias = NDArray[Any]
Matrix: TypeAlias = NDArray[Any]
Indices: TypeAlias = NDArray[Any]
Values: TypeAlias = Array | float  # one number where every entry is the same


def sample_rows(n: int, size: int) -> Indices:
    """At most `size` of n rows, in rising order, and the same on every call."""
    if n <= size:
        return np.arange(n)
    return np.sort(np.random.default_rng(0).choice(n, size, replace=False))


@dataclass(frozen=True)
class DerivesLazily:
    """Pickles its fields alone: what it has cached, such as a factor, is made again when needed."""

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}


@dataclass(frozen=True)
class Gaussian:
    """Independent normal distributions, one per row."""

    mean: Array
    variance: Vector

    def at(self, rows: Indices) -> "Gaussian":
        return Gaussian(self.mean[rows], self.variance[rows])

    @classmethod
    def joined(cls, parts: "list[Gaussian]") -> "Gaussian":
        means, variances = [part.mean for part in parts], [part.variance for part in parts]
        return cls(np.concatenate(means), np.concatenate(variances))


@dataclass(frozen=True)
class Observations:
    """Rows with Gaussian noise: data, or the sites that stand in for class labels."""

    X: Matrix  # (n, d)
    y: Array  # (n,), or (n, targets) where they share one covariance
    known_noise: Values = 0.0  # (n,) variance that is added as it stands
    noise_scale: Values = 1.0  # (n,) multiplies the White terms, as 1 / weight does

    def __len__(self) -> int:
        return len(self.y)

    def subset(self, rows: Indices) -> "Observations":
        known, scale = (
            values[rows] if isinstance(values, np.ndarray) else values
            for values in (self.known_noise, self.noise_scale)
        )
        return Observations(self.X[rows], self.y[rows], known, scale)
