"""Pareto fronts and the volume that they dominate. Every objective is maximised."""

from dataclasses import dataclass

import numpy as np

from gpstudio.engine.arrays import Array, Indices, Mask, Matrix, Vector

_MARGIN = 0.3


def pareto_front(merits: Matrix) -> Indices:
    """The rows that no other equals or beats in every column. Of equal rows, the first."""
    left, front = np.lexsort(-merits.T), []
    while len(left):
        front.append(left[0])
        left = left[(merits[left] > merits[left[0]]).any(axis=1)]
    return np.array(front, dtype=int)


def dominated(merits: Matrix, others: Matrix) -> Mask:
    """Whether some row of `others` equals or beats each row in every column."""
    beaten = np.zeros(len(merits), dtype=bool)
    for other in others[pareto_front(others)]:
        beaten |= (merits <= other).all(axis=1)
    return beaten


@dataclass(frozen=True)
class Boxes:
    """For each of several fronts, disjoint boxes that tile what it leaves undominated."""

    low: Matrix  # (boxes, objectives)
    high: Matrix  # (boxes, objectives), infinite where a box is open
    owner: Indices  # (boxes,) each one's front
    volume: Vector  # (fronts,) what each dominates, above the reference point

    @classmethod
    def of(cls, merits: Array, reference: Vector) -> "Boxes":
        """`merits` is (points, fronts, objectives)."""
        fronts = merits.shape[1]
        low = np.tile(reference, (fronts, 1))
        boxes = cls(low, np.full(low.shape, np.inf), np.arange(fronts), np.zeros(fronts))
        # In falling order of one objective, no point splits boxes that a later one covers.
        order = np.argsort(-merits[..., 0], axis=0)
        for points in np.take_along_axis(merits, order[..., None], axis=0):
            boxes = boxes.without(points)
        return boxes

    def without(self, points: Matrix) -> "Boxes":
        """Less what one further point on each front dominates."""
        hit = (self.low < points[self.owner]).all(axis=1)
        if not hit.any():
            return self
        low, high, owner = self.low[hit], self.high[hit], self.owner[hit]
        corner, pieces = points[owner], [(self.low[~hit], self.high[~hit], self.owner[~hit])]
        for j in range(low.shape[1]):  # cut off the slab above the corner, and go on below it
            above, raised = high[:, j] > corner[:, j], low.copy()
            raised[:, j] = corner[:, j]
            pieces.append((raised[above], high[above], owner[above]))
            high[:, j] = np.minimum(high[:, j], corner[:, j])
        gained = np.bincount(owner, (high - low).prod(axis=1), len(self.volume))
        low, high, owner = map(np.concatenate, zip(*pieces, strict=True))
        return Boxes(low, high, owner, self.volume + gained)

    def improvement(self, merits: Matrix) -> Vector:
        """The volume that each row would add, summed over the fronts."""
        sides = np.minimum(merits[:, None], self.high) - self.low
        return np.asarray(sides.clip(0).prod(axis=2).sum(axis=1))


def reference_point(merits: Matrix) -> Vector:
    """Where volume starts to count: a margin below the worst of the front.

    Merits have about unit variance, which gives a front of one point its margin.
    """
    front = merits[pareto_front(merits)]
    return np.asarray(front.min(axis=0) - _MARGIN * np.maximum(np.ptp(front, axis=0), 1.0))


def hypervolume(merits: Matrix, reference: Vector) -> float:
    return float(Boxes.of(merits[pareto_front(merits), None], reference).volume[0])


def thin_front(merits: Matrix, reference: Vector, count: int) -> Indices:
    """Up to `count` rows, each of which adds the most volume to those before it."""
    front = pareto_front(merits)
    chosen: list[int] = []
    boxes = Boxes.of(merits[:0, None], reference)
    while len(front) and len(chosen) < count:
        gains = boxes.improvement(merits[front])
        if chosen and gains.max() <= 1e-4 * boxes.volume[0]:
            break
        chosen.append(front[gains.argmax()])
        boxes, front = boxes.without(merits[chosen[-1:]]), np.delete(front, gains.argmax())
    return np.array(chosen, dtype=int)
