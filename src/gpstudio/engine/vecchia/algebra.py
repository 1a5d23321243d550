"""Compiled algebra on many small matrices at once.

Every array is (groups, ..., LANES), with one block of rows per lane. A symmetric or triangular
matrix holds only its entries below the diagonal, row after row: (a, b) is at a(a − 1)/2 + b.
"""

from gpstudio.engine.arrays import Array, Indices, Matrix
from gpstudio.engine.vecchia.simd import (
    below,
    compiled,
    inlined,
    load,
    load_rows,
    root,
    spread,
    store,
)

_SMALLEST_PIVOT = 1e-13  # of the row's variance; anything less is rounding


@compiled
def gather(members: Indices, table: Matrix, last_table: Matrix, out: Array) -> None:
    """out[g, column, a] = table[members[g, a], column]; the last member has its own table."""
    groups, size, _ = members.shape
    for g in range(groups):
        for a in range(size):
            source = last_table if a == size - 1 else table
            for column in range(table.shape[1]):
                store(out, (g, column, a), load_rows(members, (g, a), source, column))


@compiled
def pair_up(points: Array, distances: bool, out: Array) -> None:
    """Squared distances, or else inner products, between the points of each block."""
    groups, width, size, _ = points.shape
    for g in range(groups):
        pair = 0
        for a in range(size):
            for b in range(a):
                total = spread(0.0)
                for column in range(width):
                    first, second = load(points, (g, column, a)), load(points, (g, column, b))
                    if distances:
                        first = second = first - second
                    total = total + first * second
                store(out, (g, pair), total)
                pair += 1


@compiled
def factorize(K: Array, variances: Array, L: Array, scales: Array, failed: Indices) -> None:
    """Cholesky factors, with 1 / diagonal in `scales`. A lane that fails sets its bit in `failed`.

    An infinite variance gives a scale of zero, which takes that row out of its block.
    """
    groups, size, _ = variances.shape
    for g in range(groups):
        failed[g] = 0
        for top in range(0, size, 4):
            last = min(top + 3, size - 1)
            rows = (top, min(top + 1, last), min(top + 2, last), last)
            for b in range(0, top, 2):
                _eliminate(K, L, scales, g, rows, b)
            for a in range(top, last + 1):
                row, variance = a * (a - 1) // 2, load(variances, (g, a))
                for b in range(top, a + 1):
                    rest = variance if b == a else load(K, (g, row + b))
                    earlier = b * (b - 1) // 2
                    for c in range(b):
                        rest = rest - load(L, (g, row + c)) * load(L, (g, earlier + c))
                    if b < a:
                        store(L, (g, row + b), rest * load(scales, (g, b)))
                    else:
                        failed[g] |= below(rest, variance * spread(_SMALLEST_PIVOT))
                        store(scales, (g, a), spread(1.0) / root(rest))


@inlined
def _eliminate(K: Array, L: Array, scales: Array, g: int, rows: tuple[int, ...], b: int) -> None:
    """Columns b and b + 1 of four rows: eight sums that stay in registers and share six loads."""
    r0, r1 = rows[0] * (rows[0] - 1) // 2, rows[1] * (rows[1] - 1) // 2
    r2, r3 = rows[2] * (rows[2] - 1) // 2, rows[3] * (rows[3] - 1) // 2
    first = b * (b - 1) // 2
    s0 = s1 = s2 = s3 = t0 = t1 = t2 = t3 = spread(0.0)
    for c in range(b):
        x, y = load(L, (g, first + c)), load(L, (g, first + b + c))
        e0, e1 = load(L, (g, r0 + c)), load(L, (g, r1 + c))
        e2, e3 = load(L, (g, r2 + c)), load(L, (g, r3 + c))
        s0, s1, s2, s3 = s0 + x * e0, s1 + x * e1, s2 + x * e2, s3 + x * e3
        t0, t1, t2, t3 = t0 + y * e0, t1 + y * e1, t2 + y * e2, t3 + y * e3
    between = load(L, (g, first + 2 * b))
    for row, s, t in ((r0, s0, t0), (r1, s1, t1), (r2, s2, t2), (r3, s3, t3)):
        entry = (load(K, (g, row + b)) - s) * load(scales, (g, b))
        rest = load(K, (g, row + b + 1)) - t - entry * between
        store(L, (g, row + b), entry)
        store(L, (g, row + b + 1), rest * load(scales, (g, b + 1)))


@compiled
def solve_lower(L: Array, scales: Array, vectors: Array) -> None:
    """Overwrite each of a block's vectors v with L⁻¹v."""
    groups, count, size, _ = vectors.shape
    for g in range(groups):
        for a in range(size):
            row = a * (a - 1) // 2
            for k in range(count):
                rest = load(vectors, (g, k, a))
                for b in range(a):
                    rest = rest - load(L, (g, row + b)) * load(vectors, (g, k, b))
                store(vectors, (g, k, a), rest * load(scales, (g, a)))


@compiled
def solve_upper(L: Array, scales: Array, vectors: Array) -> None:
    """Overwrite each of a block's vectors v with L⁻ᵀv."""
    groups, count, size, _ = vectors.shape
    for g in range(groups):
        for a in range(size - 1, -1, -1):
            row = a * (a - 1) // 2
            for k in range(count):
                solved = load(vectors, (g, k, a)) * load(scales, (g, a))
                store(vectors, (g, k, a), solved)
                for b in range(a):
                    rest = load(vectors, (g, k, b)) - load(L, (g, row + b)) * solved
                    store(vectors, (g, k, b), rest)


@compiled
def add_derivative(M: Array, scale: float, u: Array, at: int, dK_alpha: Array) -> None:
    """Add ∂K u to dK_alpha[:, at], where ∂K is scale · M off the diagonal."""
    groups, size, _ = u.shape
    for g in range(groups):
        for a in range(size):
            row, own, total = a * (a - 1) // 2, spread(scale) * load(u, (g, a)), spread(0.0)
            for b in range(a):
                change = load(M, (g, row + b))
                total = total + change * load(u, (g, b))
                store(dK_alpha, (g, at, b), load(dK_alpha, (g, at, b)) + change * own)
            store(dK_alpha, (g, at, a), load(dK_alpha, (g, at, a)) + total * spread(scale))


@compiled
def add_distance_derivatives(
    M: Array,
    scale: float,
    u: Array,
    points: Array,
    dZ_dtheta: Array,
    coordinates: Indices,
    parameters: Indices,
    dK_alpha: Array,
) -> None:
    """The same for each v = ∂z/∂theta: ∂Kₐᵦ = 2 · scale · Mₐᵦ (zₐ − zᵦ)(vₐ − vᵦ)."""
    groups, size, _ = u.shape
    twice = spread(2 * scale)
    for g in range(groups):
        for k in range(len(parameters)):
            column, at = coordinates[k], parameters[k]
            for a in range(size):
                z, v = load(points, (g, column, a)), load(dZ_dtheta, (g, k, a))
                row, own, total = a * (a - 1) // 2, twice * load(u, (g, a)), spread(0.0)
                for b in range(a):
                    gaps = (z - load(points, (g, column, b))) * (v - load(dZ_dtheta, (g, k, b)))
                    change = gaps * load(M, (g, row + b))
                    total = total + change * load(u, (g, b))
                    store(dK_alpha, (g, at, b), load(dK_alpha, (g, at, b)) + change * own)
                store(dK_alpha, (g, at, a), load(dK_alpha, (g, at, a)) + total * twice)


@compiled
def dot_each(first: Array, second: Array, out: Array) -> None:
    """out[j, k, g] is the inner product of first[g, j] and second[g, k]."""
    groups, count, size, _ = first.shape
    for g in range(groups):
        for j in range(count):
            for k in range(second.shape[1]):
                total = spread(0.0)
                for a in range(size):
                    total = total + load(first, (g, j, a)) * load(second, (g, k, a))
                store(out, (j, k, g), total)
