"""Exact nearest neighbours, from a k-d tree with eight branches to a node.

One vector operation measures the distance to all eight branches, or to eight points of a leaf.
Unlike SciPy's tree, it can also keep to the rows that come earlier in an ordering.
"""

from typing import Any

import numpy as np

from gpstudio.engine.arrays import Array, Indices, Matrix, Vector
from gpstudio.engine.threads import parallel_map
from gpstudio.engine.vecchia import simd
from gpstudio.engine.vecchia.simd import (
    LANES,
    below,
    compiled,
    inlined,
    larger,
    load,
    lowest_bit,
    shifted,
    smaller,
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
_LIFT = 2**52  # keeps a key from reading as a subnormal float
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
            scratch = simd.empty(_LEAF // LANES), simd.empty(-(-count // LANES))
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
    copy = simd.empty(*array.shape[:-1])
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
    best: Matrix,
    waiting: Indices,
    gaps: Vector,
    found: Indices,
) -> None:
    """Depth first and nearest branch first. `waiting` is the stack, with distances in `gaps`."""
    count, keys = found.shape[1], best.reshape(-1).view(np.int64)
    for i in range(len(queries)):
        for k in range(len(keys)):
            keys[k] = _NOBODY
        query, limit, reach = queries[i], spread(limits[i]), np.inf
        waiting[0], gaps[0], top = len(leaves) + len(boxes) - 1, 0.0, 1
        while top and keys[count - 1] > _LIFT + _ROW_BITS:  # none is nearer than a copy
            top -= 1
            node, branching = waiting[top], waiting[top] - len(leaves)
            if gaps[top] >= reach:
                continue
            if branching >= 0:
                near = _measure_boxes(boxes, branching, query, limit, reach, measured)
                top = _push(near, first_branch[branching], measured, waiting, gaps, top)
                continue
            near = _measure_leaf(leaves, node, query, limit, reach, measured)
            while near:
                place = lowest_bit(near)
                near &= near - 1
                bits = np.float64(measured[place // LANES, place % LANES]).view(np.int64)
                _insert(best, (bits + _LIFT + _HALF) & ~_ROW_BITS | order[node * _LEAF + place])
            bits = (keys[count - 1] & ~_ROW_BITS) - _LIFT + _HALF
            reach = float(np.int64(bits).view(np.float64))
        for k in range(count):
            found[i, k] = -1 if keys[k] == _NOBODY else keys[k] & _ROW_BITS


@inlined
def _measure_boxes(
    boxes: Array, node: int, query: Vector, limit: Any, reach: float, measured: Matrix
) -> Any:
    """One bit for each branch that is within reach and holds a rank below the limit."""
    total = spread(0.0)
    for j in range(len(query)):
        x = spread(query[j])
        gap = larger(load(boxes, (node, j, 0)) - x, x - load(boxes, (node, j, 1)))
        gap = larger(gap, spread(0.0))
        total = total + gap * gap
    store(measured, (0,), total)
    return below(total, spread(reach)) & below(load(boxes, (node, len(query), 0)), limit)


@inlined
def _measure_leaf(
    leaves: Array, leaf: int, query: Vector, limit: Any, reach: float, measured: Matrix
) -> Any:
    """The same for each point of a leaf."""
    near = 0
    for part in range(_LEAF // LANES):
        total = spread(0.0)
        for j in range(len(query)):
            gap = load(leaves, (leaf, j, part)) - spread(query[j])
            total = total + gap * gap
        store(measured, (part,), total)
        early = below(load(leaves, (leaf, len(query), part)), limit)
        near |= (below(total, spread(reach)) & early) << LANES * part
    return near


@inlined
def _push(near: int, first: int, measured: Matrix, waiting: Indices, gaps: Vector, top: int) -> int:
    """Stack the branches with the nearest on top."""
    bottom = top
    while near:
        lane = lowest_bit(near)
        near &= near - 1
        k, top = top, top + 1
        while k > bottom and gaps[k - 1] < measured[0, lane]:
            waiting[k], gaps[k] = waiting[k - 1], gaps[k - 1]
            k -= 1
        waiting[k], gaps[k] = first + lane, measured[0, lane]
    return top


@inlined
def _insert(best: Matrix, key: int) -> None:
    """Into the sorted keys, without a branch. Read as floats, they sort in the same order."""
    new, before = spread(np.int64(key).view(np.float64)), spread(0.0)
    for part in range(len(best)):
        held = load(best, (part,))
        store(best, (part,), smaller(held, larger(shifted(before, held), new)))
        before = held
