"""Dense covariance matrices, built in tiles on the device of their rows."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from gpstudio.engine.arrays import Array, Indices, Matrix, Values, Vector
from gpstudio.engine.devices import Placed
from gpstudio.engine.pairs import Diagonal, Evaluation, Rows, Term
from gpstudio.engine.transforms import InputTransform

# r² by expansion is off by about ε·‖z‖². Beyond this ‖z‖², or for a rough family, that matters
# for near pairs, whose r² is under this share of their ‖z‖²: they take direct differences.
_SAFE_NORM = 500.0
_NEAR_SHARE = 1e-4


@dataclass(frozen=True, eq=False)
class Tile:
    left: Rows
    right: Rows
    rows: slice
    columns: slice
    near: dict[InputTransform, tuple[Indices, ...]] = field(default_factory=dict, init=False)

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows.stop - self.rows.start, self.columns.stop - self.columns.start

    def squared_distances(self, transform: InputTransform, rough: bool) -> Array:
        left_Z, left, _, left_norm = _expansion(self.left, transform)
        right_Z, _, right, right_norm = _expansion(self.right, transform)
        r2: Array = left[self.rows] @ right[:, self.columns]
        device, largest = self.left.device, max(left_norm, right_norm)
        if not rough and largest < _SAFE_NORM:
            device.xp.abs(r2, out=r2)
            return r2
        limit = _NEAR_SHARE * (left[self.rows, -2:-1] + 1)
        i, j = self.near[transform] = device.true_entries(r2 <= limit)
        gaps = left_Z[self.rows][i]
        gaps -= right_Z[self.columns][j]
        r2[i, j] = device.xp.einsum("ij,ij->i", gaps, gaps)
        return r2

    def inner_products(self, columns: Indices) -> Array:
        left, right = self.left.X[self.rows, columns], self.right.X[self.columns, columns]
        put = self.left.device.put
        products: Array = put(left) @ put(right).T
        return products

    def between_outputs(self, table: Matrix, column: int) -> Array:
        left, right = self.left.outputs(column)[self.rows], self.right.outputs(column)[self.columns]
        put = self.left.device.put
        entries: Array = put(table[left]) @ put(np.eye(len(table))[:, right])
        return entries

    def pick(self, matrix: Matrix) -> Array:
        return matrix[self.rows, self.columns]


def _expansion(rows: Rows, transform: InputTransform) -> tuple[Placed, Placed, Placed, float]:
    """z; [z, ‖z‖², 1] and [−2z, 1, ‖z‖²]ᵀ, whose product is r²; and the largest ‖z‖²."""

    def expand() -> tuple[Placed, Placed, Placed, float]:
        Z, put = rows.transformed(transform), rows.device.put
        n, q = Z.shape
        left, right = np.ones((n, q + 2)), np.ones((q + 2, n))
        left[:, :q] = Z
        np.multiply(Z.T, -2.0, out=right[:q])
        left[:, q] = right[q + 1] = norms = np.einsum("ij,ij->i", Z, Z)
        return put(Z), put(left), put(right), float(norms.max())

    return rows.keep((transform, "expansion"), expand)


def covering(left: Rows, right: Rows, upper: bool) -> Iterator[Tile]:
    m, n = len(left), len(right)
    least, entries = left.device.tile_height, left.device.tile_entries
    height = least if upper else max(least, entries // n)
    for top in range(0, m, height):
        rows = slice(top, min(top + height, m))
        first = top if upper else 0
        pieces = -((first - n) * (rows.stop - top) // entries)
        width = max(-((first - n) // pieces), height * upper)  # the first holds a whole square
        for start in range(first, n, width):
            yield Tile(left, right, rows, slice(start, min(start + width, n)))


def upper_triangle(term: Term, rows: Rows) -> Iterator[tuple[Tile, Evaluation]]:
    """Tiles that cover the pairs i < j. Those on the diagonal hold some other pairs too."""
    for tile in covering(rows, rows, upper=True):
        yield tile, term.evaluate(tile)


def diagonal(term: Term, rows: Rows, noise_scale: Values) -> Vector:
    return np.full(len(rows), term.evaluate(Diagonal(rows, noise_scale)).values)


def cross(term: Term, left: Rows, right: Rows) -> Matrix:
    """The covariance between two sets of rows, without noise."""
    K: Matrix = left.device.empty((len(left), len(right)))
    for tile in covering(left, right, upper=False):
        K[tile.rows, tile.columns] = term.evaluate(tile).values
    return K


def symmetric(term: Term, rows: Rows, noise_scale: Values) -> Matrix:
    """The covariance of rows among themselves, both triangles."""
    upper = rows.device.xp.triu(cross(term, rows, rows), k=1)
    K: Matrix = upper + upper.T
    rows.device.set_diagonal(K, diagonal(term, rows, noise_scale))
    return K


def jacobian(term: Term, rows: Rows) -> Array:
    """∂K/∂theta as an (n, n, p) array, which is for callers who ask: inference never needs it."""
    n = len(rows)
    result = np.zeros((n, n, len(rows.theta)))
    for derivative in term.evaluate(Tile(rows, rows, slice(0, n), slice(0, n))).derivatives():
        values = derivative.scale * derivative.product((n, n))
        if isinstance(derivative.by, int):
            result[..., derivative.by] += values
            continue
        Z, jacobian = rows.transformed(derivative.by), rows.jacobian(derivative.by)
        for c, at, v in zip(
            jacobian.coordinates, jacobian.parameters, jacobian.dZ_dtheta.T, strict=True
        ):
            result[..., at] += 2 * np.subtract.outer(Z[:, c], Z[:, c]) * (v[:, None] - v) * values
    each = np.arange(n)
    result[each, each] = 0.0
    for derivative in term.evaluate(Diagonal(rows, 1.0)).derivatives():
        assert isinstance(derivative.by, int)
        result[each, each, derivative.by] += derivative.scale * derivative.product((n,))
    return result
