"""Split points into compact clusters of equal size."""

from collections.abc import Iterator

import numpy as np

from gpstudio.engine.arrays import Indices, Matrix

_POWER_STEPS = 8  # a cut need only be roughly across the longest direction


def clusters(points: Matrix, size: int) -> list[Indices]:
    """As few as have at most `size` rows each. A cluster's rows are in rising order."""
    return list(_cut(points, np.arange(len(points)), -(-len(points) // size)))


def _cut(points: Matrix, rows: Indices, count: int) -> Iterator[Indices]:
    if count == 1:
        yield np.sort(rows)
        return
    centred = points[rows] - points[rows].mean(axis=0)
    along = centred[:, centred.var(axis=0).argmax()]
    for _ in range(_POWER_STEPS):
        direction = along @ centred
        along = centred @ (direction / (np.linalg.norm(direction) or 1.0))
    order, first = rows[along.argsort(kind="stable")], count // 2
    cut = len(rows) * first // count
    yield from _cut(points, order[:cut], first)
    yield from _cut(points, order[cut:], count - first)
