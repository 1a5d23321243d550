"""Near-copies: a few rows that lie far closer to each other than to any other row.

A row is *tight* if its k nearest neighbours are many times nearer than the next one. Chance does
that most often along a line, where a gap of R times has a probability of R⁻ᵏ. A table has
near-copies if it has far more tight rows than that.
"""

import math

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from scipy.special import bdtrc

from gpstudio.engine.arrays import Indices, Matrix, Vector, sample_rows

_MOST_REPEATS = 24  # more rows than this, or than there are groups, are a cluster
_MOST_LEVELS = 30  # a column with few, shared values is stepped: its steps are never jitter
# The gap R, the least k, and how many times narrower than the table a group must be. Smaller gaps
# need more on both counts, so that clusters do not pass. A regular lattice has a gap of 2.
_TESTS = ((2.5, 2, 20), (5, 1, 8), (10, 1, 10), (30, 1, 30), (100, 1, 100))
_ABOVE_CHANCE = 1.5  # skewed and rounded columns make more gaps than a uniform line does
_FEWEST_TIGHT = 0.1  # a smaller share of the rows hardly moves a score
_SIGNIFICANCE = 1e-3
_BALL, _MOST_BALLS = 400, 6  # a large table is judged by the rows around a few of its rows


def connected(count: int, one: Indices, other: Indices) -> Indices:
    """(count,) the component of each node, in order of appearance, given the edges' ends."""
    edges = coo_array((np.ones(len(one), bool), (one, other)), shape=(count, count))
    return np.asarray(connected_components(edges, directed=False)[1], dtype=np.intp)


def near_copies(Z: Matrix) -> Indices | None:
    """(n,) the group of each of these distinct rows, or None if the table has no near-copies."""
    sample = Z[sample_rows(len(Z), _BALL)]
    ordered = np.sort(sample, axis=0)
    counts = 1 + (ordered[1:] > ordered[:-1]).sum(axis=0)
    stepped = counts <= max(2, min(_MOST_LEVELS, len(sample) // 2))
    if stepped.all():
        return None
    low = ordered[0]
    span = np.where(counts > 1, ordered[-1] - low, np.inf)
    steps = {j: np.unique(ordered[:, j]) for j in np.flatnonzero(stepped & (counts > 2))}

    def in_unit_box(rows: Matrix) -> Matrix:
        U: Matrix = (rows - low) / span
        for j, levels in steps.items():  # evenly spaced, so that doses of 0.01 and 0.1 differ
            U[:, j] = np.interp(rows[:, j], levels, np.linspace(0, 1, len(levels)))
        return U

    # Rows of another category are always far away, so a group must be narrow beside this too.
    smooth = in_unit_box(sample)[:, ~stepped]
    apart = np.linalg.norm(smooth - np.random.default_rng(0).permutation(smooth), axis=1)
    usual = np.sort(apart)[int(0.6 * len(apart))]
    most = min(_MOST_REPEATS, math.isqrt(len(Z)))
    if most < 2 or not usual:
        return None
    balls = _balls(Z, sample, span)
    _, once = np.unique(np.concatenate(balls), return_index=True)
    nearest = np.vstack([_nearest(in_unit_box(Z[rows]), most) for rows in balls])[once]
    if (found := _tight(nearest, usual)) is None:
        return None
    return _linked(in_unit_box(Z), *found)


def _balls(Z: Matrix, sample: Matrix, span: Vector) -> list[Indices]:
    """Unlike a random sample, these hold each row's neighbours too."""
    if len(Z) <= _BALL:
        return [np.arange(len(Z))]
    count = min(_MOST_BALLS, math.ceil(len(Z) / _BALL))
    distances = cdist(sample[:: _BALL // count][:count], Z, "sqeuclidean", w=span**-2.0)
    return [np.argpartition(row, _BALL)[:_BALL] for row in distances]


def _nearest(U: Matrix, count: int) -> Matrix:
    """(n, count) each row's distances to its nearest others, rising."""
    U = U - U.mean(axis=0)
    squares = (U * U).sum(axis=1)[:, None]
    ones = np.ones_like(squares)
    D = (np.hstack([U, squares, ones]) @ np.hstack([-2 * U, ones, squares]).T).astype(np.float32)
    D.sort(axis=1)
    rounding = 1e-13 * squares.max()
    return np.asarray(np.sqrt(np.maximum(D[:, 1 : count + 1], rounding)), dtype=np.float64)


def _tight(nearest: Matrix, usual: float) -> tuple[float, int] | None:
    """The usual width and size of the tight groups, if there are more than chance would give."""
    ratios = nearest[:, 1:] / nearest[:, :-1]
    for gap, least, narrower in _TESTS:
        rows, places = np.nonzero((ratios >= gap) & (nearest[:, :-1] <= usual / narrower))
        k = np.zeros(len(ratios), np.intp)
        k[rows] = places + 1  # the last gap counts, as two rows of a group may be close by chance
        rows = np.flatnonzero(k >= least)
        if len(rows) < max(2, _FEWEST_TIGHT * len(k)):
            continue
        # A group's rows are tight together, so each group is one trial.
        groups = math.ceil((1 / (k[rows] + 1)).sum())
        trials = groups + (len(k) - len(rows)) // (least + 1)
        chance = _ABOVE_CHANCE * gap ** (1.0 - least) / (gap - 1)
        if bdtrc(groups - 1, trials, chance) < _SIGNIFICANCE:
            width, size = np.quantile([nearest[rows, k[rows] - 1], k[rows] + 1], 0.9, axis=1)
            return float(width), math.ceil(size)
    return None


def _linked(U: Matrix, width: float, size: int) -> Indices:
    """Link rows within twice the width. Where the table is dense and they chain, within less."""
    radius = 2 * width
    tree = KDTree(U, balanced_tree=False)
    lengths, others = tree.query(U, k=size + 1, distance_upper_bound=radius)
    rows, places = np.nonzero(np.isfinite(lengths))
    lengths, others = lengths[rows, places], others[rows, places]
    while True:
        labels = connected(len(U), rows, others)
        chained = (np.bincount(labels) > 3 * size)[labels[rows]]
        if not (chained & (lengths > 0)).any():
            return labels
        radius /= 1.5
        kept = ~chained | (lengths < radius)
        rows, others, lengths = rows[kept], others[kept], lengths[kept]
