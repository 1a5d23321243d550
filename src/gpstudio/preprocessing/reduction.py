"""PCA and kernel PCA: fitted by scikit-learn, kept as plain arrays."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gpstudio.engine.arrays import sample_rows
from gpstudio.locales import Message, message
from gpstudio.preprocessing.cells import Floats

MAX_LANDMARKS = 1000
_DEFAULT_SHARE = 0.95
_MAX_DEFAULT_KERNEL_COMPONENTS = 30  # a kernel's spectrum can have a very long tail
_BLOCK = 128  # rows at a time, so that their kernel values stay in cache


@dataclass(frozen=True, eq=False)
class Projection:
    """Principal components."""

    centre: Floats  # (p,)
    weights: Floats  # (p, q)

    @property
    def loadings(self) -> Floats:
        return self.weights

    def transform(self, Z: Floats) -> Floats:
        return (Z - self.centre) @ self.weights

    def pull_back(self, Z: Floats, gradient: Floats) -> Floats:
        return gradient @ self.weights.T


@dataclass(frozen=True, eq=False)
class KernelProjection:
    """Principal components under the kernel exp(-|u - v|²), with u = (z - centre) / radius."""

    centre: Floats  # (p,)
    radius: float
    landmarks: Floats  # (m, p) training rows, as u
    weights: Floats  # (m, q)
    offset: Floats  # (q,)

    @property
    def loadings(self) -> Floats:
        """(p, q) how each input varies with each component, up to a factor per component."""
        return self.landmarks.T @ self.weights

    def transform(self, Z: Floats) -> Floats:
        components = np.empty((len(Z), len(self.offset)))
        for rows, _, K in self._blocks(Z):
            components[rows] = K @ self.weights - self.offset
        return components

    def pull_back(self, Z: Floats, gradient: Floats) -> Floats:
        slopes = np.empty_like(Z)
        for rows, U, K in self._blocks(Z):
            K *= gradient[rows] @ self.weights.T
            slopes[rows] = K @ self.landmarks - U * K.sum(axis=1, keepdims=True)
        return slopes * (2 / self.radius)

    def _blocks(self, Z: Floats) -> Iterator[tuple[slice, Floats, Floats]]:
        # -|u - v|² = [u, |u|², 1] · [2v, -1, -|v|²] is one matrix product.
        V = self.landmarks
        right = np.vstack([2 * V.T, np.full(len(V), -1.0), -(V * V).sum(axis=1)])
        for start in range(0, len(Z), _BLOCK):
            rows = slice(start, start + _BLOCK)
            U = (Z[rows] - self.centre) / self.radius
            K = np.column_stack([U, (U * U).sum(axis=1), np.ones(len(U))]) @ right
            yield rows, U, np.exp(K, out=K)


def fit_pca(Z: Floats, wanted: float | None) -> tuple[Projection, list[Message]]:
    from sklearn.decomposition import PCA

    centre = Z.mean(axis=0)
    tall = len(Z) >= 10 * Z.shape[1]
    pca = PCA(svd_solver="covariance_eigh" if tall else "full", copy=False).fit(Z - centre)
    count, notes = _components_to_keep(pca.explained_variance_, wanted, Z.shape[1])
    return Projection(centre, pca.components_[:count].T.copy()), notes


def fit_kernel_pca(Z: Floats, wanted: float | None) -> tuple[KernelProjection, list[Message]]:
    from sklearn.decomposition import KernelPCA
    from sklearn.metrics.pairwise import rbf_kernel

    # On z-scores this radius gives scikit-learn's default, gamma = 1 / columns.
    centre, radius = Z.mean(axis=0), float(np.sqrt(Z.var(axis=0).sum()))
    rows = sample_rows(len(Z), MAX_LANDMARKS)
    rows[-1] = rows[-1] if np.ptp(Z[rows], axis=0).any() else _first_unlike(Z, rows[0])
    landmarks = (Z[rows] - centre) / radius
    K = rbf_kernel(landmarks, gamma=1.0)
    pca = KernelPCA(kernel="precomputed", eigen_solver="dense").fit(K)
    count, notes = _components_to_keep(pca.eigenvalues_, wanted, _MAX_DEFAULT_KERNEL_COMPONENTS)
    weights = pca.eigenvectors_[:, :count] / np.sqrt(pca.eigenvalues_[:count])
    weights -= weights.mean(axis=0)  # with the offset, this centres the kernel on both sides
    if len(rows) < len(Z):
        notes.append(message("preprocessing.kernel_pca_sampled", used=len(rows), rows=len(Z)))
    return KernelProjection(centre, radius, landmarks, weights, K.mean(axis=0) @ weights), notes


def _first_unlike(Z: Floats, row: int) -> int:
    """A sample of equal rows has no components; this row gives it one."""
    return int((Z[row] != Z).any(axis=1).argmax())


def _components_to_keep(
    variances: Floats, wanted: float | None, default_limit: int
) -> tuple[int, list[Message]]:
    """`wanted` is a count, or below 1 a share of the variance."""
    available = int((variances > 1e-12 * variances[0]).sum())  # the rest is rounding
    shares = np.cumsum(variances) / variances.sum()
    if wanted is None:
        count = min(int(np.searchsorted(shares, _DEFAULT_SHARE)) + 1, default_limit)
    else:
        count = int(np.searchsorted(shares, wanted)) + 1 if wanted < 1 else int(wanted)
    notes = []
    if count > available:
        notes.append(message("preprocessing.fewer_components", wanted=count, count=available))
        count = available
    share = float(shares[count - 1])
    return count, [*notes, message("preprocessing.components", count=count, share=share)]
