"""A result's values at the levels that only inform, as further outputs of its model."""

from dataclasses import dataclass, replace

import numpy as np

from gpstudio.bayesopt.encoding import Encoding
from gpstudio.bayesopt.problem import Problem
from gpstudio.engine.arrays import Indices, Mask, Matrix, Observations, Vector
from gpstudio.gp.data import Data
from gpstudio.gp.target import TargetTransform
from gpstudio.selection.thresholds import FEWEST_ROWS


def informing_rows(problem: Problem, name: str) -> Mask:
    """The complete rows of the other levels at which this result has enough values, and varies."""
    values, levels = problem.table.frame[name].to_numpy(float), problem.fidelity.of_row
    rows = np.isfinite(values) & (levels > 0)
    rows &= np.isfinite(problem.points[:, problem.modelled]).all(axis=1)
    for level in np.unique(levels[rows]):
        own = values[rows & (levels == level)]
        rows &= (levels != level) | (len(own) >= FEWEST_ROWS and np.ptp(own) > 0)
    return np.asarray(rows)


@dataclass(frozen=True)
class OtherLevels:
    levels: Indices  # of the outputs from 1 on
    X: Matrix  # the kernel's inputs, whose last column is the output
    y: Vector  # in the user's units
    listed: bool  # whether the settings are candidates

    @classmethod
    def of(cls, problem: Problem, name: str, encoding: Encoding, rows: Mask) -> "OtherLevels":
        levels, outputs = np.unique(problem.fidelity.of_row[rows], return_inverse=True)
        X = np.column_stack([encoding.of_factors(encoding.rows[rows]), outputs + 1])
        return cls(
            levels,
            X,
            problem.table.frame[name].to_numpy(float)[rows],
            problem.candidates is not None,
        )

    def beside(
        self, data: Data, target: TargetTransform, same_unit: bool
    ) -> tuple[Data, TargetTransform, float]:
        """The data with these rows, its transform, and their log Jacobian.

        A few costly rows say little of their own spread. With the `same_unit`, all the rows set it.
        """
        if same_unit:
            every = np.append(data.y[~data.outliers], self.y)
            pooled = TargetTransform.of(every, target.function, np.ones(len(every), dtype=bool))
            target = replace(pooled, knee=max(pooled.knee, target.knee))
        values, log_jacobian = np.empty(len(self.y)), 0.0
        for rows in self.X[:, -1] == np.arange(len(self.levels))[:, None] + 1:
            own = target if same_unit else TargetTransform.of(self.y, target.function, rows)
            y = self.y[rows]
            values[rows] = own.forward(y)
            if target.function == "sqrt":  # a zero has no density, so take it at the next value
                y = np.maximum(y, y[y > 0].min())
            log_jacobian += float(own.log_slope(y).sum())
        return replace(data, related=Observations(self.X, values)), target, log_jacobian
