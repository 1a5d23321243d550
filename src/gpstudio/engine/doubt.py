"""What the doubt about the hyperparameters adds to a prediction, to first order.

If theta has covariance Σ and moves the mean at a row by g, that row's variance grows by gᵀΣg
(Kackar & Harville 1984).
"""

import numpy as np

from gpstudio.engine import tiles
from gpstudio.engine.arrays import Matrix, Vector
from gpstudio.engine.devices import Placed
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
            precision = inverse.diagonal()
            del inverse  # before the factor takes as much room
            # How the weights move along each column. The inverse would lose more digits.
            self.weights = -posterior.device.solve(posterior.factor, pull)
        # About what it adds to each observation's leave-one-out variance.
        self.left_out: Vector = np.vecdot(self.weights, self.weights) / precision**2

    def variance(self, X: Matrix) -> Vector:
        moves = self.moves(X)
        variance: Vector = np.vecdot(moves, moves)
        return variance

    def moves(self, X: Matrix) -> Matrix:
        """Of the mean at each row, along each column of the root."""
        posterior, device = self.posterior, self.posterior.device
        training, xp = Rows(posterior.data.X, posterior.theta, device), device.xp
        alpha, weights, root = map(device.put, (posterior.weights, self.weights, self.root))
        new, moves = training.beside(X), device.zeros((len(X), self.root.shape[1]))
        with one_blas_thread():
            for tile in tiles.covering(new, training, upper=False):
                values, derivatives = posterior.term.evaluate(tile)
                values = xp.broadcast_to(device.put(values), tile.shape)
                moves[tile.rows] += values @ weights[tile.columns]
                for derivative in derivatives():
                    M, by = derivative.product(tile.shape, device), derivative.by
                    if isinstance(by, int):
                        change = (M @ alpha[tile.columns])[:, None] * root[by]
                    else:
                        places = device.put(training.jacobian(by).parameters)
                        change = _through_distances(tile, by, M, alpha) @ root[places]
                    moves[tile.rows] += derivative.scale * change
        return device.get(moves)


def _through_distances(tile: tiles.Tile, by: InputTransform, M: Placed, alpha: Placed) -> Placed:
    """Σⱼ 2 Mᵢⱼ αⱼ (zᵢ − zⱼ)(vᵢ − vⱼ) for each v = ∂z/∂theta, multiplied out."""

    def points(rows: Rows, part: slice) -> tuple[Placed, Placed]:
        Z, jacobian, put = rows.transformed(by), rows.jacobian(by), rows.device.put
        return put(Z[part][:, jacobian.coordinates]), put(jacobian.dZ_dtheta[part])

    (z, v), (zs, vs) = points(tile.left, tile.rows), points(tile.right, tile.columns)
    M = M * alpha[tile.columns]
    if by in tile.near:  # they add next to nothing, and would cancel away the digits of the rest
        M[tile.near[by]] = 0.0
    sums = z * (v * M.sum(axis=1)[:, None] - M @ vs) - v * (M @ zs) + M @ (zs * vs)
    return 2 * sums
