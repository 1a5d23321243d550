"""From settings to a kernel's inputs."""

from dataclasses import dataclass

import numpy as np

from gpstudio.bayesopt.problem import Problem
from gpstudio.engine.arrays import Indices, Mask, Matrix, Vector

_WIDEST = 4.0  # times the range of the data


@dataclass(frozen=True)
class Encoding:
    """A number spans about 0 to 1, and two levels of a category lie 1 apart.

    The factors are the modelled variables and then the context, which new points all share.
    """

    variables: Indices
    coming: Vector  # (context,)
    sequences: Mask  # (factors,) which are batches or dates
    categories: Mask  # (factors,)
    factor: Indices  # (q,) of each kernel input
    level: Vector  # (q,) the level that it marks, in a category
    centre: Vector  # (factors,)
    span: Vector  # (factors,)
    rows: Matrix  # (rows of the table, factors)

    @classmethod
    def of(cls, problem: Problem, rows: Mask, context: bool = True) -> "Encoding":
        """Scaled by the design space and by these rows of the table."""
        space, own = problem.space, problem.modelled
        varied = [each for each in problem.context if len(np.unique(each.so_far[rows])) > 1]
        varied = varied if context else []
        coming = np.array([each.coming for each in varied])
        table = np.column_stack([problem.points[:, own], *(each.so_far for each in varied)])
        ends = np.column_stack([np.array([space.low, space.high])[:, own], [coming, coming]])
        seen, every = table[rows], np.vstack([table[rows], ends])
        measured, whole = (np.fmax.reduce(a) - np.fmin.reduce(a) for a in (seen, every))
        span = np.where(measured > 0, np.minimum(whole, _WIDEST * measured), whole)
        categories = np.array([*np.isin(own, space.categories), *(c.category for c in varied)])
        sequences = np.array([False] * len(own) + [each.sequence for each in varied])
        levels = np.fmax.reduce(np.vstack([table, ends])) + 1
        counts = np.where(categories, levels, 1).astype(int)
        return cls(
            own,
            coming,
            sequences,
            categories,
            np.repeat(np.arange(len(counts)), counts),
            np.concatenate([np.arange(count) for count in counts]),
            np.nanmedian(every, axis=0),
            np.where(span > 0, span, 1.0),
            table,
        )

    def __call__(self, points: Matrix) -> Matrix:
        coming = np.broadcast_to(self.coming, (len(points), len(self.coming)))
        return self.of_factors(np.hstack([points[:, self.variables], coming]))

    def of_factors(self, values: Matrix) -> Matrix:
        """A blank number takes the median, and a blank category no level."""
        numbers: Matrix = (values - self.centre) / self.span
        numbers[np.isnan(numbers)] = 0.0
        if not self.categories.any():
            return numbers
        marks = (values[:, self.factor] == self.level) * np.sqrt(0.5)
        return np.where(self.categories[self.factor], marks, numbers[:, self.factor])
