"""What the doubt about the hyperparameters adds to a prediction, to first order.

If theta has covariance Σ and moves the mean at a row by g, that row's variance grows by gᵀΣg
(Kackar & Harville 1984).
"""

from dataclasses import dataclass

import numpy as np

from gpstudio.engine import linalg, tiles
from gpstudio.engine.arrays import Matrix, Vector
from gpstudio.engine.pairs import Rows
from gpstudio.engine.posterior import DensePosterior
from gpstudio.engine.threads import one_blas_thread
from gpstudio.engine.transforms import InputTransform


@dataclass(frozen=True)
class Doubt:
    root: Matrix  # (p, k): Σ = root @ root.T
    weights: Matrix  # (n, k): how the posterior's weights move along each column of the root

    @classmethod
    def of(cls, posterior: DensePosterior, root: Matrix) -> tuple["Doubt", Vector]:
        """Also the variance that it adds to each observation's leave-one-out prediction."""
        with one_blas_thread():
            inverse, alpha = posterior.covariance().invert(), posterior.weights
            pull = inverse.sensitivity(alpha[:, None], alpha).dK_alpha @ root
            moves = -linalg.solve(posterior.factor, pull)  # the inverse would lose more digits
        return cls(root, moves), np.vecdot(moves, moves) / inverse.diagonal() ** 2

    def variance(self, posterior: DensePosterior, X: Matrix) -> Vector:
        training, alpha = Rows(posterior.data.X, posterior.theta), posterior.weights
        new, moves = training.beside(X), np.zeros((len(X), self.root.shape[1]))
        with one_blas_thread():
            for tile in tiles.covering(new, training, upper=False):
                values, derivatives = posterior.term.evaluate(tile)
                moves[tile.rows] += np.broadcast_to(values, tile.shape) @ self.weights[tile.columns]
                for derivative in derivatives():
                    M, by = derivative.product(tile.shape), derivative.by
                    if isinstance(by, int):
                        change = np.outer(M @ alpha[tile.columns], self.root[by])
                    else:
                        places = training.jacobian(by).parameters
                        change = _through_distances(tile, by, M, alpha) @ self.root[places]
                    moves[tile.rows] += derivative.scale * change
        variance: Vector = np.vecdot(moves, moves)
        return variance


def _through_distances(tile: tiles.Tile, by: InputTransform, M: Matrix, alpha: Vector) -> Matrix:
    """Σⱼ 2 Mᵢⱼ αⱼ (zᵢ − zⱼ)(vᵢ − vⱼ) for each v = ∂z/∂theta, multiplied out."""

    def points(rows: Rows, part: slice) -> tuple[Matrix, Matrix]:
        jacobian = rows.jacobian(by)
        return rows.transformed(by)[part][:, jacobian.coordinates], jacobian.dZ_dtheta[part]

    (z, v), (zs, vs) = points(tile.left, tile.rows), points(tile.right, tile.columns)
    M = M * alpha[tile.columns]
    if by in tile.near:  # they add next to nothing, and would cancel away the digits of the rest
        M[tile.near[by]] = 0.0
    sums: Matrix = z * (v * M.sum(axis=1)[:, None] - M @ vs) - v * (M @ zs) + M @ (zs * vs)
    return 2 * sums
