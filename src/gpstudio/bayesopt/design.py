"""Settings that fill a design space, for as long as there are too few results to model.

A Latin hypercube spreads each input evenly and balances the categories. Swaps between its runs
then push the closest apart, by the criterion of Morris & Mitchell (1995).
"""

import numpy as np
from scipy.sparse.csgraph import connected_components

from gpstudio.bayesopt.space import DesignSpace
from gpstudio.engine.arrays import Array, Indices, Matrix

_SWAPS, _BLOCKS_TRIED = 8, 4  # for each run; in each swap
_MOST_WORK = 4e7  # distances tried in all
_PASSES, _EXCHANGES = 3, 256


def space_filling(
    space: DesignSpace, pool: Matrix, size: int, taken: Matrix, rng: np.random.Generator
) -> Matrix | None:
    """`size` settings, far from each other and from `taken`. None if they would repeat one."""
    strata = rng.permuted(np.tile(np.arange(size), (len(space.variables), 1)), axis=1).T
    # A first design reaches the ends of each range.
    ends = strata / (size - 1) if size > 1 and not len(taken) else (strata + 0.5) / size
    counts = np.rint(space.width / np.where(space.step > 0, space.step, 1.0)) + 1
    levels = np.floor((strata + 0.5) / size * counts)
    balanced = (space.step > 0) & (counts <= size)
    points = space.low + np.where(balanced, levels * space.step, ends * space.width)
    points, valid = space.repair(points)
    blocks = _blocks(space)
    if space.constraints:
        points[~valid] = pool[rng.integers(len(pool), size=np.count_nonzero(~valid))]
        _exchange(space, points, pool, taken, rng)
    _swap(space, points, taken, blocks, rng)
    points = space.tidy(points)
    fresh = (space.is_new(points[[k]], np.vstack([taken, points[:k]]))[0] for k in range(size))
    return points if all(fresh) else None


def farthest(space: DesignSpace, pool: Matrix, size: int, taken: Matrix) -> Matrix:
    """Up to `size` rows of `pool`, each the least crowded by those before it and by `taken`."""
    crowding, open_ = np.zeros(len(pool)), np.ones(len(pool), dtype=bool)
    uses, chosen = np.zeros(len(pool)), []
    for k in range(len(taken) + size):
        if k < len(taken):
            point = taken[[k]]
        elif open_.any():
            least_used = open_ & (uses <= uses[open_].min())  # keeps the categories balanced
            point = pool[[np.where(least_used, crowding, np.inf).argmin()]]
            chosen.append(point)
        else:
            break
        crowding += _closeness(_gaps(space, pool, point).sum(axis=2))[:, 0]
        uses += (pool == point)[:, space.categories].sum(axis=1)
        open_ &= space.is_new(pool, point)
    return np.vstack([pool[:0], *chosen])


def _gaps(space: DesignSpace, first: Matrix, second: Matrix) -> Array:
    """(first, second, variables): squared distances, as shares of each range."""
    gaps = ((first[:, None] - second) / np.where(space.width > 0, space.width, np.inf)) ** 2
    # At full weight, a category would leave the numbers free to coincide between its levels.
    gaps[..., space.categories] = 0.25 * (gaps[..., space.categories] > 0)
    return np.asarray(np.nan_to_num(gaps, copy=False))


def _closeness(squares: Array) -> Array:
    """Distance to the power −16, so that the closest pairs all but decide any sum."""
    closeness: Array = 1 / np.maximum(squares, 1e-12)
    for _ in range(3):  # far quicker than a general power
        closeness *= closeness
    return closeness


def _blocks(space: DesignSpace) -> Matrix:
    """(variables, blocks): those that a rule ties together can be swapped only together."""
    links = [np.flatnonzero(row).tolist() for row in space.weights] + [
        s.variables for s in space.switches
    ]
    joined = np.eye(len(space.variables), dtype=bool)
    for link in links:
        joined[np.ix_(link, link)] = True
    count, labels = connected_components(joined)
    blocks = labels[:, None] == np.arange(count)
    return np.asarray(blocks[:, space.width @ blocks > 0], dtype=float)


def _exchange(
    space: DesignSpace, points: Matrix, pool: Matrix, taken: Matrix, rng: np.random.Generator
) -> None:
    """Spread the variables under linear constraints, which a repair leaves on the boundary."""
    tied = space.weights.any(axis=0)
    for k in np.tile(np.arange(len(points)), _PASSES if len(points) <= 100 else 1):
        trials = np.where(tied, pool[rng.integers(len(pool), size=_EXCHANGES)], points[k])
        trials = np.vstack([points[k], trials[space.contains(trials)]])
        others = np.vstack([np.delete(points, k, axis=0), taken])
        crowding = _closeness(_gaps(space, trials, others)[..., tied].sum(axis=2)).sum(axis=1)
        points[k] = trials[crowding.argmin()]


def _swap(
    space: DesignSpace, points: Matrix, taken: Matrix, blocks: Matrix, rng: np.random.Generator
) -> None:
    """Each step gives a crowded run its best swap of one block with any other run."""
    n, everyone = len(points), np.vstack([points, taken])
    tried = min(blocks.shape[1], _BLOCKS_TRIED)
    if n < 2 or blocks.shape[1] < 2:
        return
    parts = np.stack([(_gaps(space, row[None], everyone)[0] @ blocks).T for row in points], axis=1)
    total, own = parts.sum(axis=0), np.arange(n)
    total[own, own] = np.inf
    for _ in range(int(min(_SWAPS * n, _MOST_WORK / (tried * total.size)))):
        closeness = _closeness(total)
        crowding = closeness.sum(axis=1)
        i = rng.choice(n, p=crowding**0.5 / np.sum(crowding**0.5))
        some: Indices = rng.permutation(blocks.shape[1])[:tried]
        change = parts[some] - parts[some, i][:, None]  # to i's distances, after a swap with j
        change[:, :, i] = change[:, own, own] = 0.0
        after = _closeness(total[i] + change) + _closeness(total - change)
        gains = crowding[i] + crowding - after.sum(axis=2)
        place, j = np.unravel_index(gains.argmax(), gains.shape)
        if gains[place, j] > 0:
            part, pair = parts[some[place]], np.array([i, j])
            moved = np.flatnonzero(blocks[:, some[place]])
            points[np.ix_(pair, moved)] = points[np.ix_(pair[::-1], moved)]
            total -= part
            part[pair] = part[pair[::-1]]
            part[:, pair] = part[:, pair[::-1]]
            total += part
