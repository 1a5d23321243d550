"""The user's own list of settings to choose from."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from gpstudio.bayesopt.problem import Problem
from gpstudio.bayesopt.space import DesignSpace
from gpstudio.engine.arrays import Indices, Matrix
from gpstudio.errors import GPStudioError
from gpstudio.tables.names import matching

MOST_CANDIDATES = 100_000


@dataclass(frozen=True, eq=False)
class Candidates:
    settings: pd.DataFrame
    labels: pd.DataFrame  # their names and remarks, where the main table has such columns too

    @classmethod
    def of(cls, listed: pd.DataFrame, known: pd.DataFrame, problem: Problem) -> "Candidates":
        """A constant that the list does not give keeps its value."""
        if len(listed) > MOST_CANDIDATES:
            raise GPStudioError(
                "experiments.too-many-candidates", rows=len(listed), most=MOST_CANDIDATES
            )

        def given(names: tuple[str, ...]) -> dict[str, pd.Series]:
            return {name: listed[own] for name in names for own in matching(listed, name)[:1]}

        constants = {name: known[name].dropna().iloc[0] for name in problem.settings}
        settings = pd.DataFrame(constants | given(problem.settings))
        return cls(settings, pd.DataFrame(given(problem.labels), index=listed.index))

    def admitted(self, space: DesignSpace, problem: Problem) -> tuple[Matrix, Indices]:
        """Those that are complete and keep every rule that the user gave, and their rows."""
        points = space.encode(self.settings)
        points = np.where(held_constants(space, problem), space.low, points)
        rows = np.flatnonzero(np.isfinite(points).all(axis=1))
        rows = rows[space.contains(points[rows])]
        if not len(rows):
            raise GPStudioError("experiments.no-candidates", rules=space.rules)
        return points[rows], rows


def held_constants(space: DesignSpace, problem: Problem) -> list[bool]:
    """The variables that have one value, and that the models know nothing of."""
    return [each.name not in problem.inputs and not each.width for each in space.variables]
