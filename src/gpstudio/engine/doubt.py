"""What the doubt about the hyperparameters adds to a prediction, to first order.

If theta has covariance Σ and moves the mean at a row by g, that row's variance grows by gᵀΣg
(Kackar & Harville 1984).
"""

import numpy as np

from gpstudio.engine import linalg, tiles
from gpstudio.engine.arrays import Matrix, Vector
from gpstudio.engine.pairs import Rows
from gpstudio.engine.posterior import DensePosterior
from gpstudio.engine.threads import one_blas_thread
from gpstudio.engine.transforms import InputTransform


class Doubt:
    def __init__(self, posterior: DensePosterior, root: Matrix) -> None:
        """Σ = root @ root.T."""
        self.posterior, self.root, alpha = posterior, root, posterior.weights
        with one_blas_thread():
            inverse = posterior.covariance().invert()
            pull = inverse.sensitivity(alpha[:, None], alpha).dK_alpha @ root
            # How the weights move along each column. The inverse would lose more digits.
            self.weights = -linalg.solve(posterior.factor, pull)
        # About what it adds to each observation's leave-one-out variance.
        self.left_out: Vector = np.vecdot(self.weights, self.weights) / inverse.diagonal() ** 2

    def variance(self, X: Matrix) -> Vector:
        posterior = self.posterior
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
