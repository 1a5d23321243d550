"""Exact nearest neighbours, from a k-d tree with eight branches to a node.

One vector operation measures the distance to all eight branches, or to eight points of a leaf.
Unlike SciPy's tree, it can also keep to the rows that come earlier in an ordering.
"""

import numpy as np

from gpstudio.engine.arrays import Array, Indices, Matrix, Vector
from gpstudio.engine.threads import parallel_map
from gpstudio.engine.vecchia import lanes
from gpstudio.engine.vecchia.lanes import (
    LANES,
    below,
    compiled,
    larger,
    load,
    lowest_bit,
    spread,
    store,
)

_LEAF = 4 * LANES
_QUERIES_PER_TASK = 256
_SPREAD_SAMPLE = 64

# A candidate is one integer: its distance's leading bits, then its row. So distances that differ
# by rounding alone are ties, and ties go to the same row on every machine.
_ROW_BITS = 2**32 - 1
_HALF = 2**31
_NOBODY = 0x7FE00000 << 32 | _ROW_BITS


class Tree:
    """Each point has a rank, by which a search can be limited."""

    def __init__(self, points: Matrix, ranks: Vector) -> None:
        self.order = _spatial_order(points)  # rows that are near in it are near in space
        table = np.column_stack([points, ranks])[self.order]
        leaves = _in_lanes(table, _LEAF).reshape(-1, _LEAF // LANES, LANES, table.shape[1])
        self._leaves = _aligned(leaves.transpose(0, 3, 1, 2))
        # Level by level from the leaves up: the corners of every branch's box.
        low = np.fmin.reduce(self._leaves, axis=(2, 3))
        high = np.fmax.reduce(self._leaves, axis=(2, 3))
        levels: list[Array] = []
        while not levels or len(low) > 1:
            boxes = np.stack([_in_lanes(low, LANES), _in_lanes(high, LANES)])
            levels.append(boxes.transpose(1, 3, 0, 2))
            low, high = np.fmin.reduce(boxes[0], axis=1), np.fmax.reduce(boxes[1], axis=1)
        self._boxes = _aligned(np.concatenate(levels))
        starts = np.cumsum([len(self._leaves), *map(len, levels)])
        # Nodes are numbered after the leaves, and the root comes last.
        self._first_branch = np.concatenate(
            [
                start + LANES * np.arange(len(level))
                for start, level in zip([0, *starts], levels, strict=False)
            ]
        )

    def nearest(self, queries: Matrix, count: int, before: Vector | None = None) -> Indices:
        """Rows, nearest first, of rank below `before`; −1 where there are too few."""
        queries = np.ascontiguousarray(queries)
        limits = np.full(len(queries), np.inf) if before is None else before.astype(float)
        found = np.empty((len(queries), count), np.int32)

        def search(first: int) -> None:
            part = slice(first, first + _QUERIES_PER_TASK)
            tree = self._leaves, self._boxes, self._first_branch, self.order
            scratch = lanes.empty(_LEAF // LANES), np.empty(count, np.int64)
            stack = np.empty(32 * LANES, np.int64), np.empty(32 * LANES)
            _search(*tree, queries[part], limits[part], *scratch, *stack, found[part])

        if count:
            parallel_map(search, range(0, len(queries), _QUERIES_PER_TASK))
        return found


def _spatial_order(points: Matrix) -> Indices:
    """Halve every cell along its widest column, until the cells are leaves."""
    n, width = points.shape
    order, size = np.arange(n), _LEAF << ((n - 1) // _LEAF).bit_length()
    while size > _LEAF:
        whole = n // size * size
        for cells in (order[:whole].reshape(-1, size), order[None, whole:]):
            if len(cells) and cells.shape[1] > size // 2:
                sample = points[cells[:, :: max(2, size // _SPREAD_SAMPLE)].T]
                sample -= sample.mean(axis=0)
                widest = np.einsum("scj,scj->cj", sample, sample).argmax(axis=1)
                values = points.take(cells * width + widest[:, None])
                cells[:] = np.take_along_axis(cells, values.argpartition(size // 2), axis=1)
        size //= 2
    return order


def _in_lanes(table: Matrix, size: int) -> Array:
    """(groups, size, columns), filled up with NaN, which fails every comparison."""
    filler = np.full((-len(table) % size, table.shape[1]), np.nan)
    return np.concatenate([table, filler]).reshape(-1, size, table.shape[1])


def _aligned(array: Array) -> Array:
    copy = lanes.empty(*array.shape[:-1])
    copy[:] = array
    return copy


@compiled
def _search(
    leaves: Array,
    boxes: Array,
    first_branch: Indices,
    order: Indices,
    queries: Matrix,
    limits: Vector,
    measured: Matrix,
    best: Indices,
    waiting: Indices,
    gaps: Vector,
    found: Indices,
) -> None:
    """Depth first and nearest branch first. `waiting` is the stack, with distances in `gaps`."""
    width, last, zero = queries.shape[1], len(best) - 1, spread(0.0)
    for i in range(len(queries)):
        for k in range(len(best)):
            best[k] = _NOBODY
        limit, reach = spread(limits[i]), np.inf
        waiting[0], gaps[0], top = len(leaves) + len(boxes) - 1, 0.0, 1
        while top:
            top -= 1
            node = waiting[top]
            if gaps[top] >= reach:
                continue
            if node >= len(leaves):
                node -= len(leaves)
                total = zero
                for j in range(width):
                    x = spread(queries[i, j])
                    gap = larger(load(boxes, (node, j, 0)) - x, x - load(boxes, (node, j, 1)))
                    gap = larger(gap, zero)
                    total = total + gap * gap
                store(measured, (0,), total)
                near = below(total, spread(reach)) & below(load(boxes, (node, width, 0)), limit)
                bottom = top
                while near:
                    lane = lowest_bit(near)
                    near &= near - 1
                    k, top = top, top + 1
                    while k > bottom and gaps[k - 1] < measured[0, lane]:
                        waiting[k], gaps[k] = waiting[k - 1], gaps[k - 1]
                        k -= 1
                    waiting[k], gaps[k] = first_branch[node] + lane, measured[0, lane]
                continue
            near = 0
            for part in range(_LEAF // LANES):
                total = zero
                for j in range(width):
                    gap = load(leaves, (node, j, part)) - spread(queries[i, j])
                    total = total + gap * gap
                store(measured, (part,), total)
                early = below(load(leaves, (node, width, part)), limit)
                near |= (below(total, spread(reach)) & early) << LANES * part
            while near:
                place = lowest_bit(near)
                near &= near - 1
                bits = np.float64(measured[place // LANES, place % LANES]).view(np.int64)
                key = (bits + _HALF) & ~_ROW_BITS | order[node * _LEAF + place]
                if key < best[last]:
                    k = last
                    while k and best[k - 1] > key:
                        best[k] = best[k - 1]
                        k -= 1
                    best[k] = key
            if best[last] <= _ROW_BITS:  # copies of the query: no other row can be nearer
                break
            reach = np.int64((best[last] & ~_ROW_BITS) + _HALF).view(np.float64)
        for k in range(len(best)):
            found[i, k] = -1 if best[k] == _NOBODY else best[k] & _ROW_BITS
