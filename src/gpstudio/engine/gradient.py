"""Sum a dense covariance's derivatives tile by tile, never forming one per hyperparameter."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array

from gpstudio.engine.arrays import Matrix, Vector
from gpstudio.engine.pairs import Evaluation, Rows
from gpstudio.engine.tiles import TILE_HEIGHT, Tile
from gpstudio.engine.transforms import InputTransform

_ABOVE_DIAGONAL = np.triu(np.ones((TILE_HEIGHT, TILE_HEIGHT)), 1)


class Sensitivity(NamedTuple):
    gradient: Vector  # (p,) ½ ⟨W, ∂K⟩ (Rasmussen & Williams, eq. 5.9)
    dK_alpha: Matrix  # (n, p) ∂K @ probe


def sensitivity(
    rows: Rows,
    tiles: Iterable[tuple[Tile, Evaluation]],
    diagonal: Evaluation,
    inverse: Matrix,
    weights: Matrix,
    probe: Vector | None,
) -> Sensitivity:
    """With `weights` of shape (n, t), W is the mean over targets of ααᵀ − K⁻¹.

    Without a probe the dK_alpha are zero, and cost nothing.
    """
    n, targets = weights.shape
    gradient, dK_alpha = np.zeros(len(rows.theta)), np.zeros((len(rows.theta), n))
    moving: dict[InputTransform, _MovingPoints] = {}
    mean_weights = weights / targets

    for tile, evaluation in tiles:
        i, j = tile.rows, tile.columns
        W = np.dot(weights[i], mean_weights[j].T)
        W -= inverse[i, j]
        for derivative in evaluation.derivatives():
            M, by, scale = derivative.product(tile.shape), derivative.by, derivative.scale
            if i.start == j.start:
                height = len(M)
                M[:, :height] *= _ABOVE_DIAGONAL[:height, :height]
            if isinstance(by, int):
                gradient[by] += scale * np.vdot(W, M)
                if probe is not None:
                    dK_alpha[by, i] += scale * (M @ probe[j])
                    dK_alpha[by, j] += scale * (probe[i] @ M)
            else:
                if by not in moving:
                    moving[by] = _MovingPoints(rows, by, probe)
                moving[by].add(tile, M, scale, W)
    for points in moving.values():
        points.finish(gradient, dK_alpha)

    W = np.vecdot(weights, mean_weights) - inverse.diagonal()
    for derivative in diagonal.derivatives():
        assert isinstance(derivative.by, int)
        values = derivative.scale * derivative.product((n,))
        gradient[derivative.by] += 0.5 * W @ values
        if probe is not None:
            dK_alpha[derivative.by] += values * probe
    return Sensitivity(gradient, dK_alpha.T)


class _MovingPoints:
    """Derivatives through r², of the form ∂Kᵢⱼ = 2 Mᵢⱼ (zᵢ − zⱼ)(vᵢ − vⱼ) for v = ∂z/∂theta.

    Multiplied out, their sums need only M times a few columns, for all hyperparameters at once.
    A length scale has v = −z, and so needs no column for v.
    """

    def __init__(self, rows: Rows, transform: InputTransform, probe: Vector | None) -> None:
        self.transform, self.probed = transform, probe is not None
        self.probe = np.zeros(len(rows)) if probe is None else probe
        Z, jacobian = rows.transformed(transform), rows.jacobian(transform)
        self.z, self.v, scaled = Z[:, jacobian.coordinates], jacobian.dZ_dtheta, jacobian.scaled
        self.places, owner = np.unique(jacobian.parameters, return_inverse=True)
        self.owner = np.eye(len(self.places))[owner]  # sums the entries of each hyperparameter
        self.zv = (self.z * self.v) @ self.owner
        self.basis = np.hstack([np.ones((len(Z), 1)), Z, self.v[:, scaled:]])
        self.of_z = 1 + jacobian.coordinates
        self.of_v = np.append(self.of_z[:scaled], np.arange(1 + Z.shape[1], self.basis.shape[1]))
        self.v_sign = np.where(np.arange(len(owner)) < scaled, -1.0, 1.0)
        self.probed_basis = np.hstack([self.basis, self.zv]) * self.probe[:, None]
        self.traces, self.sums = np.zeros_like(self.basis), np.zeros_like(self.probed_basis)
        self.near_gradient, self.near_dK_alpha = np.zeros(len(self.places)), np.zeros_like(self.zv)

    def add(self, tile: Tile, M: Matrix, scale: float, W: Matrix) -> None:
        i, j = tile.rows, tile.columns
        M = scale * M
        if self.transform in tile.near:
            self._take_near_pairs(tile, M, W)
        if self.probed:
            self.sums[i] += M @ self.probed_basis[j]
            self.sums[j] += M.T @ self.probed_basis[i]
        M *= W
        self.traces[i] += M @ self.basis[j]
        self.traces[j, 0] += self.basis[i, 0] @ M

    def _take_near_pairs(self, tile: Tile, M: Matrix, W: Matrix) -> None:
        """Multiplying out would cancel away their digits, so they are summed as they stand."""
        near = tile.near[self.transform]
        i, j = near[0] + tile.rows.start, near[1] + tile.columns.start
        gap, drift = (part.take(i, 0) - part.take(j, 0) for part in (self.z, self.v))
        change = (gap * drift * (2 * M[near])[:, None]) @ self.owner
        M[near] = 0.0
        self.near_gradient += W[near] @ change
        ends, others = np.column_stack([i, j]).ravel(), np.column_stack([j, i]).ravel()
        starts = np.arange(0, len(ends) + 1, 2)
        by_pair = csc_array((self.probe[others], ends, starts), (len(self.probe), len(i)))
        self.near_dK_alpha += by_pair @ change  # many times quicker than np.add.at

    def _expanded(self, sums: Matrix) -> Matrix:
        """Each row's terms in zᵢvᵢ, zᵢvⱼ and zⱼvᵢ, from M times the basis."""
        mixed = self.v * sums[:, self.of_z] + self.z * (self.v_sign * sums[:, self.of_v])
        terms: Matrix = self.zv * sums[:, :1] - mixed @ self.owner
        return terms

    def finish(self, gradient: Vector, dK_alpha: Matrix) -> None:
        gradient[self.places] += self.near_gradient + 2 * self._expanded(self.traces).sum(axis=0)
        if self.probed:
            terms = self._expanded(self.sums) + self.sums[:, self.basis.shape[1] :]
            dK_alpha[self.places] += (self.near_dK_alpha + 2 * terms).T
