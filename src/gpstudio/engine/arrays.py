"""The values that the engine's parts hand to each other.

Symbols follow Rasmussen & Williams (2006): n rows, d columns, p hyperparameters in the vector
theta, K the covariance of the observations (noise included) and weights = K⁻¹y, which
is their α. dK_alpha holds (∂K/∂theta) α, one column per hyperparameter.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Vector: TypeAlias = NDArray[Any]
Matrix: TypeAlias = NDArray[Any]
Indices: TypeAlias = NDArray[Any]
Mask: TypeAlias = NDArray[Any]
Values: TypeAlias = Array | float  # one number where every entry is the same


def values_at(values: Values, rows: Indices) -> Values:
    return values[rows] if isinstance(values, np.ndarray) else values


def sample_rows(n: int, size: int) -> Indices:
    """At most `size` of n rows, in rising order, and the same on every call."""
    if n <= size:
        return np.arange(n)
    return np.sort(np.random.default_rng(0).choice(n, size, replace=False))


def fair_shares(sizes: Indices, total: int) -> Indices:
    """Equal shares of a total. What a part is too small to take goes to the others."""
    shares = np.zeros(len(sizes), int)
    for done, part in enumerate(np.argsort(sizes, kind="stable")):
        shares[part] = min(sizes[part], (total - shares.sum()) // (len(sizes) - done))
    return shares


@dataclass(frozen=True)
class DerivesLazily:
    """Pickles no cache: what it derives, such as a factor, is made again when it is needed."""

    cached: Any = field(default=None, kw_only=True, repr=False)  # that, if its maker had it at hand

    def __getstate__(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)} | {"cached": None}


@dataclass(frozen=True)
class Gaussian:
    """Independent normal distributions, one per row."""

    mean: Array
    variance: Vector

    def at(self, rows: Indices) -> "Gaussian":
        return Gaussian(self.mean[rows], self.variance[rows])

    @classmethod
    def side_by_side(cls, parts: "Sequence[Gaussian]") -> "Gaussian":
        """One column per latent function."""
        means = np.column_stack([part.mean for part in parts])
        variances = np.column_stack([part.variance for part in parts])
        return cls(means, np.broadcast_to(variances, means.shape))  # several may share one

    @classmethod
    def joined(cls, parts: "list[Gaussian]") -> "Gaussian":
        means, variances = [part.mean for part in parts], [part.variance for part in parts]
        return cls(np.concatenate(means), np.concatenate(variances))


@dataclass(frozen=True)
class Observations:
    """Rows with Gaussian noise: data, or the sites that stand in for another likelihood."""

    X: Matrix  # (n, d)
    y: Array  # (n,), or (n, targets) where they share one covariance
    known_noise: Values = 0.0  # (n,) variance that is added as it stands
    noise_scale: Values = 1.0  # (n,) multiplies the White terms, as 1 / weight does

    def __len__(self) -> int:
        return len(self.y)

    @classmethod
    def joined(cls, parts: "Sequence[Observations]") -> "Observations":
        X, y = np.vstack([each.X for each in parts]), np.concatenate([each.y for each in parts])
        known = np.concatenate([np.full(len(each), each.known_noise) for each in parts])
        scale = np.concatenate([np.full(len(each), each.noise_scale) for each in parts])
        return cls(X, y, known, scale)

    def subset(self, rows: Indices) -> "Observations":
        known, scale = values_at(self.known_noise, rows), values_at(self.noise_scale, rows)
        return Observations(self.X[rows], self.y[rows], known, scale)
