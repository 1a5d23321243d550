"""Finding the setting of highest score, with every step taken for many points at once."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.stats import qmc

from gpstudio.bayesopt.feasibility import nearest_settings
from gpstudio.bayesopt.space import DesignSpace
from gpstudio.engine.arrays import Indices, Mask, Matrix, Vector

Score = Callable[[Matrix], Vector]  # of some points; higher is better

_POOL = 512
_THIN = 32  # with fewer settings than this in the pool, more are sought by the exact solver
_BLOCK = 1024
_MOVES = 96  # in each round, shared among the climbers
_CLIMBERS = (12, 12, 8, 8, 6, 4, 3, 2, 2, 1)  # in each stage; the rest have fallen behind
_FIRST_RADIUS = 0.08  # of each range


def _best_new(space: DesignSpace, points: Matrix, values: Vector, taken: Matrix) -> int | None:
    """The place of the best point that repeats none of `taken`."""
    order = np.argsort(-values, kind="stable")
    for block in np.split(order, range(16, len(order), 256)):
        for place in block[space.is_new(points[block], taken)]:
            return int(place)
    return None


def scatter(space: DesignSpace, rng: np.random.Generator) -> Matrix:
    """Settings from all over the space, or an error that names the constraints in conflict."""
    shares = qmc.Sobol(len(space.variables), rng=rng).random(_POOL)
    starts = space.low + shares * (space.width + space.step) - space.step / 2
    points, valid = space.repair(starts)
    points = points[valid]
    if not space.constraints:
        return np.asarray(points)
    if len(np.unique(points, axis=0)) < _THIN:
        points = np.vstack([points, nearest_settings(space, starts[:_THIN])])
    # Repairs end on the boundary, and blends of them fill the inside.
    first, second = points[rng.integers(len(points), size=(2, _POOL))]
    blends = first + rng.random((_POOL, 1)) * (second - first)
    blends[:, space.categories] = first[:, space.categories]
    blends, valid = space.repair(blends)
    return np.asarray(rng.permutation(np.unique(np.vstack([points, blends[valid]]), axis=0)))


class Ranking:
    """The best of a fixed list, for scores that only fall as the batch grows.

    A value from an earlier round is then an upper bound, so most need no refreshing.
    """

    def __init__(self, space: DesignSpace, listed: Matrix) -> None:
        self._space, self._listed = space, listed
        self._values = np.full(len(listed), np.inf)

    def best(self, score: Score, taken: Matrix) -> Vector | None:
        values, point, value = self._values, None, -np.inf
        order = np.argsort(-values, kind="stable")
        for block in np.split(order, range(_BLOCK, len(order), _BLOCK)):
            if values[block[0]] <= value:
                break
            points = self._listed[block]
            values[block] = score(points)
            place = _best_new(self._space, points, values[block], taken)
            if place is not None and values[block[place]] > value:
                point, value = points[place], values[block[place]]
        return point


@dataclass
class Search:
    """Random local search from the best points of a pool, which grows with what it finds."""

    space: DesignSpace
    pool: Matrix
    rng: np.random.Generator

    def add_neighbours(self, points: Matrix, count: int) -> None:
        """Gains are often in a narrow place beside a good run, which a scatter would miss."""
        if not len(points):
            return
        origins = np.nan_to_num(points[np.arange(count) % len(points)])
        moved, valid, _ = self.moved(origins, np.full(count, _FIRST_RADIUS))
        self.pool = np.vstack([self.pool, moved[valid]])

    def best(self, score: Score, taken: Matrix) -> Vector | None:
        pool_values = score(self.pool)
        points, values = self.pool, pool_values
        radii = np.full(len(points), _FIRST_RADIUS)
        trail = []
        rounds = 1 + np.count_nonzero(self.space.width) // 8
        for count in np.repeat(_CLIMBERS, rounds):
            ahead = self._ahead(points, values, count)
            points, values, radii = self._climb(score, points[ahead], values[ahead], radii[ahead])
            trail.append(points)
        found = np.vstack(trail)
        finalists = self.space.tidy(found)
        place = _best_new(self.space, finalists, score(finalists), taken)
        if place is None:  # on a coarse grid, every climber can end on a setting that is taken
            finalists = self.space.tidy(self.pool)
            place = _best_new(self.space, finalists, pool_values, taken)
        self.pool = np.vstack([self.pool[: 3 * _POOL], found])
        return None if place is None else finalists[place]

    def _ahead(self, points: Matrix, values: Vector, count: int) -> Indices:
        """The best points, passing over those that stand beside a better one."""
        order = np.argsort(-values, kind="stable")[: 8 * count]
        shares = points[order] / np.where(self.space.width > 0, self.space.width, 1.0)
        close = np.abs(shares[:, None] - shares).max(axis=2) < _FIRST_RADIUS
        shadowed = np.tril(close, -1).any(axis=1)
        return np.asarray(order[np.argsort(shadowed, kind="stable")[:count]])

    def _climb(
        self, score: Score, points: Matrix, values: Vector, radii: Vector
    ) -> tuple[Matrix, Vector, Vector]:
        """Each climber takes its best move, whose size is the guide for its next."""
        each = _MOVES // len(points)
        moved, valid, sizes = self.moved(points.repeat(each, axis=0), radii.repeat(each))
        gains = np.where(valid, score(moved), -np.inf)
        picks = gains.reshape(-1, each).argmax(axis=1) + each * np.arange(len(points))
        better = gains[picks] > values
        return (
            np.where(better[:, None], moved[picks], points),
            np.where(better, gains[picks], values),
            np.where(better, np.sqrt(radii * sizes[picks]), radii / 3),
        )

    def moved(self, points: Matrix, radii: Vector) -> tuple[Matrix, Mask, Vector]:
        """A random neighbour of each point, whether it keeps the rules, and the move's size."""
        space, rng, (count, d) = self.space, self.rng, points.shape
        sizes = np.minimum(radii * np.exp(rng.standard_normal(count)), 1.0)
        jumps = sizes[:, None] * space.width * rng.standard_normal((count, d))
        if space.step.any():  # however small the radius, the next step stays within reach
            jumps += space.step * rng.uniform(-0.8, 0.8, (count, d))
            jumps[:, space.categories] = 0.0
        # Moving only some variables lets a point slide along the bounds that hold the others.
        lots = rng.random((count, d))
        chosen = lots <= np.maximum(rng.random((count, 1)) * 1.5, lots.min(axis=1, keepdims=True))
        moved = points + chosen * jumps
        for j in space.categories:
            swap = rng.random(count) < 0.25 / len(space.categories)
            moved[swap, j] = rng.integers(int(space.high[j]) + 1, size=np.count_nonzero(swap))
        return *space.repair(moved), sizes
