"""Batches of small covariance matrices, each over one row's neighbours and then the row itself."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from gpstudio.engine.arrays import Array, Indices, Matrix, Vector
from gpstudio.engine.dense import NotPositiveDefiniteError
from gpstudio.engine.pairs import Evaluation, Rows, Term
from gpstudio.engine.threads import parallel_map
from gpstudio.engine.transforms import InputTransform
from gpstudio.engine.vecchia import algebra, simd
from gpstudio.engine.vecchia.simd import LANES

Result = TypeVar("Result")

_BATCH_ENTRIES = 2**16
_LARGE_BLOCK = 31 * 2**20
_RELATIVE_JITTERS = 10.0 ** np.arange(-12, 1)


def in_batches(work: Callable[[slice], Result], rows: int, neighbours: int) -> list[Result]:
    """Batches depend on the sizes alone, so no result depends on the number of threads."""
    # Once glibc has freed a block this large, it keeps a batch's memory for the next one instead
    # of handing it back to the system, which would cost a third of the time in page faults.
    np.empty(_LARGE_BLOCK, np.uint8)
    size = LANES * max(1, _BATCH_ENTRIES // (LANES * (neighbours + 1) ** 2 // 2))
    return parallel_map(work, (slice(i, min(i + size, rows)) for i in range(0, rows, size)))


class Blocks:
    """The pairs within each block. Neighbours are rows of `left`, and −1 stands for none."""

    def __init__(self, left: Rows, neighbours: Indices, right: Rows, own: Indices) -> None:
        self.left, self.right, self.count = left, right, len(own)
        self.groups, self.size = -(-self.count // LANES), neighbours.shape[1] + 1
        members = np.empty((self.groups * LANES, self.size), np.int32)
        members[: self.count, :-1], members[: self.count, -1] = neighbours, own
        members[self.count :] = members[0]
        self.members = members.reshape(-1, LANES, self.size).transpose(0, 2, 1).copy()
        self.shape = (self.groups, self.size * (self.size - 1) // 2, LANES)
        self._points: dict[InputTransform, Array] = {}
        self._output_pairs: Indices | None = None

    def gather(self, table: Matrix, own_table: Matrix | None = None) -> Array:
        """(groups, columns, size, LANES), from tables with a line per row."""
        table = np.ascontiguousarray(table, float)
        own_table = table if own_table is None else np.ascontiguousarray(own_table, float)
        out = simd.empty(self.groups, table.shape[1], self.size)
        algebra.gather(self.members, table, own_table, out)
        return out

    def per_row(self, values: Array) -> Array:
        """From (groups, ..., LANES) to (rows, ...)."""
        by_row = np.moveaxis(values, -1, 1)
        return by_row.reshape(self.groups * LANES, *by_row.shape[2:])[: self.count]

    def points(self, transform: InputTransform) -> Array:
        if transform not in self._points:
            tables = self.left.transformed(transform), self.right.transformed(transform)
            self._points[transform] = self.gather(*tables)
        return self._points[transform]

    def squared_distances(self, transform: InputTransform, rough: bool) -> Array:
        return self._pair_up(self.points(transform), distances=True)

    def inner_products(self, columns: Indices) -> Array:
        points = self.gather(self.left.X, self.right.X).take(columns, axis=1)
        return self._pair_up(points, distances=False)

    def between_outputs(self, table: Matrix, column: int) -> Array:
        if self._output_pairs is None:
            own = self.right.outputs(column)[self.members[:, -1:]]
            outputs = np.hstack([self.left.outputs(column)[self.members[:, :-1]], own])
            later, earlier = np.tril_indices(self.size, -1)
            self._output_pairs = outputs[:, later] * len(table) + outputs[:, earlier]
        return table.take(self._output_pairs)

    def pick(self, matrix: Matrix) -> Array:
        later, earlier = np.tril_indices(self.size, -1)
        return matrix[self.members[:, later], self.members[:, earlier]]

    def _pair_up(self, points: Array, distances: bool) -> Array:
        out = simd.empty(*self.shape[:-1])
        algebra.pair_up(points, distances, out)
        return out


class Factors:
    """Each block's Cholesky factor. A block gets the jitter that it needs, whatever its batch."""

    def __init__(
        self, term: Term, blocks: Blocks, variances: Vector, own_variances: Vector | None = None
    ) -> None:
        self.evaluation: Evaluation = term.evaluate(blocks)
        K = self.evaluation.values
        if not isinstance(K, np.ndarray):
            K = np.full(blocks.shape, K)
        own = None if own_variances is None else own_variances[:, None]
        diagonal = blocks.gather(variances[:, None], own)[:, 0]
        diagonal[blocks.members < 0] = np.inf
        self.L, self.scales = simd.empty(*K.shape[:-1]), simd.empty(blocks.groups, blocks.size)
        self.jitter, failed, raised = 0.0, np.empty(blocks.groups, np.int64), diagonal
        for share in _RELATIVE_JITTERS:
            algebra.factorize(K, raised, self.L, self.scales, failed)
            if not failed.any():
                break
            failing = (failed[:, None, None] >> np.arange(LANES) & 1) > 0
            raised = np.where(failing, diagonal * (1 + share), raised)
            self.jitter = share * float(diagonal[np.isfinite(diagonal)].max())
        if failed.any() or not np.isfinite(self.scales.sum()):
            raise NotPositiveDefiniteError("The kernel does not give a positive definite matrix.")

    def whiten(self, vectors: Array) -> Array:
        algebra.solve_lower(self.L, self.scales, vectors)
        return vectors

    def unwhiten(self, vectors: Array) -> Array:
        """After `whiten`, this completes K⁻¹v."""
        algebra.solve_upper(self.L, self.scales, vectors)
        return vectors

    @property
    def last_row(self) -> Array:
        """L⁻¹k, for the covariances k between a block's own row and its neighbours."""
        return self.L[:, self.L.shape[1] - self.scales.shape[1] + 1 :]
