"""Sum a dense covariance's derivatives tile by tile, never forming one per hyperparameter."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gpstudio.engine.arrays import Indices, Matrix, Vector
from gpstudio.engine.devices import Placed
from gpstudio.engine.pairs import Evaluation, Rows
from gpstudio.engine.tiles import Tile
from gpstudio.engine.transforms import InputTransform


class Sensitivity(NamedTuple):
    gradient: Vector  # (p,) ½ ⟨W, ∂K⟩ (Rasmussen & Williams, eq. 5.9)
    dK_alpha: Matrix  # (n, p) ∂K @ probe


def sensitivity(
    rows: Rows,
    tiles: Iterable[tuple[Tile, Evaluation]],
    diagonal: Evaluation,
    inverse: Placed,
    weights: Matrix,
    probe: Vector | None,
) -> Sensitivity:
    """With `weights` of shape (n, t), W is the mean over targets of ααᵀ − K⁻¹.

    Without a probe the dK_alpha are zero, and cost nothing.
    """
    (n, targets), p, device = weights.shape, len(rows.theta), rows.device
    gradient, dK_alpha = device.zeros((p,)), device.zeros((p, n))
    moving: dict[InputTransform, _MovingPoints] = {}
    mean_weights = weights / targets
    left, right = device.put(weights), device.put(mean_weights)
    along = None if probe is None else device.put(probe)

    for tile, evaluation in tiles:
        i, j = tile.rows, tile.columns
        W = device.thin_product(left[i], right[j].T)
        W -= inverse[i, j]
        for derivative in evaluation.derivatives():
            M, by, scale = derivative.product(tile.shape, device), derivative.by, derivative.scale
            if i.start == j.start:
                device.keep_above_diagonal(M)
            if isinstance(by, int):
                gradient[by] += scale * W.ravel().dot(M.ravel())
                if along is not None:
                    dK_alpha[by, i] += scale * (M @ along[j])
                    dK_alpha[by, j] += scale * (along[i] @ M)
            else:
                if by not in moving:
                    moving[by] = _MovingPoints(rows, by, probe)
                moving[by].add(tile, M, scale, W)
    gradient, dK_alpha = device.get(gradient), device.get(dK_alpha)
    for points in moving.values():
        points.finish(gradient, dK_alpha)

    W = np.vecdot(weights, mean_weights) - device.get(inverse.diagonal())
    for derivative in diagonal.derivatives():
        assert isinstance(derivative.by, int)
        values = derivative.scale * derivative.product((n,))
        gradient[derivative.by] += 0.5 * W @ values
        if probe is not None:
            dK_alpha[derivative.by] += values * probe
    return Sensitivity(gradient, dK_alpha.T)


class _Layout(NamedTuple):
    """Where a Jacobian's m entries belong."""

    places: Indices  # (k,) of its hyperparameters, in theta
    owner: Matrix  # (m, k) sums the entries of each hyperparameter
    of_z: Indices  # (m,) columns of the basis
    of_v: Indices
    v_sign: Vector


@lru_cache(maxsize=16)
def _layout(
    coordinates: tuple[int, ...], parameters: tuple[int, ...], scaled: int, width: int
) -> _Layout:
    """It is the same at every step, and on few rows would take a tenth of each."""
    places, owner = np.unique(np.array(parameters, int), return_inverse=True)
    entries, of_z = np.arange(len(owner)), 1 + np.array(coordinates, int)
    of_v = np.where(entries < scaled, of_z, 1 + width + entries - scaled)
    v_sign = np.where(entries < scaled, -1.0, 1.0)
    return _Layout(places, np.eye(len(places))[owner], of_z, of_v, v_sign)


class _MovingPoints:
    """Derivatives through r², of the form ∂Kᵢⱼ = 2 Mᵢⱼ (zᵢ − zⱼ)(vᵢ − vⱼ) for v = ∂z/∂theta.

    Multiplied out, their sums need only M times a few columns, for all hyperparameters at once.
    A length scale has v = −z, and so needs no column for v.
    """

    def __init__(self, rows: Rows, transform: InputTransform, probe: Vector | None) -> None:
        self.device = device = rows.device
        self.transform, self.probed = transform, probe is not None
        probe = np.zeros(len(rows)) if probe is None else probe
        Z, jacobian = rows.transformed(transform), rows.jacobian(transform)
        self.z, self.v, scaled = Z[:, jacobian.coordinates], jacobian.dZ_dtheta, jacobian.scaled
        self.places, self.owner, self.of_z, self.of_v, self.v_sign = _layout(
            tuple(jacobian.coordinates.tolist()),
            tuple(jacobian.parameters.tolist()),
            scaled,
            Z.shape[1],
        )
        self.zv = (self.z * self.v) @ self.owner
        basis = np.concatenate([np.ones((len(Z), 1)), Z, self.v[:, scaled:]], axis=1)
        # The rest meet the tiles, on their device.
        self.for_near_pairs = [*map(device.put, (self.z, self.v, self.owner, probe))]
        self.basis = device.put(basis)
        self.probed_basis = device.put(np.concatenate([basis, self.zv], axis=1) * probe[:, None])
        self.traces, self.sums = device.zeros(basis.shape), device.zeros(self.probed_basis.shape)
        self.near_gradient = device.zeros(self.places.shape)
        self.near_dK_alpha = device.zeros(self.zv.shape)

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
        near, (z, v, owner, probe) = tile.near[self.transform], self.for_near_pairs
        i, j = near[0] + tile.rows.start, near[1] + tile.columns.start
        take = self.device.xp.take
        gap, drift = (take(part, i, axis=0) - take(part, j, axis=0) for part in (z, v))
        change = (gap * drift * (2 * M[near])[:, None]) @ owner
        M[near] = 0.0
        self.near_gradient += W[near] @ change
        self.device.add_pairs(self.near_dK_alpha, i, j, change, probe)

    def _expanded(self, sums: Matrix) -> Matrix:
        """Each row's terms in zᵢvᵢ, zᵢvⱼ and zⱼvᵢ, from M times the basis."""
        mixed = self.v * sums[:, self.of_z] + self.z * (self.v_sign * sums[:, self.of_v])
        terms: Matrix = self.zv * sums[:, :1] - mixed @ self.owner
        return terms

    def finish(self, gradient: Vector, dK_alpha: Matrix) -> None:
        get = self.device.get
        traces = self._expanded(get(self.traces)).sum(axis=0)
        gradient[self.places] += get(self.near_gradient) + 2 * traces
        if self.probed:
            sums = get(self.sums)
            terms = self._expanded(sums) + sums[:, self.basis.shape[1] :]
            dK_alpha[self.places] += (get(self.near_dK_alpha) + 2 * terms).T
