"""The user's own list of settings to choose from."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from gpstudio.engine.arrays import Indices, Matrix
from gpstudio.errors import GPStudioError
from gpstudio.experiments.brief import Brief
from gpstudio.experiments.space import DesignSpace
from gpstudio.tables.names import matching

MOST_CANDIDATES = 100_000


@dataclass(frozen=True, eq=False)
class Candidates:
    settings: pd.DataFrame
    labels: pd.DataFrame  # their names and remarks, where the main table has such columns too

    @classmethod
    def of(cls, listed: pd.DataFrame, known: pd.DataFrame, brief: Brief) -> "Candidates":
        """A constant that the list does not give keeps its value."""
        if len(listed) > MOST_CANDIDATES:
            raise GPStudioError(
                "experiments.too-many-candidates", rows=len(listed), most=MOST_CANDIDATES
            )

        def given(names: tuple[str, ...]) -> dict[str, pd.Series]:
            return {name: listed[own] for name in names for own in matching(listed, name)[:1]}

        constants = {name: known[name].dropna().iloc[0] for name in brief.settings}
        settings = pd.DataFrame(constants | given(brief.settings))
        return cls(settings, pd.DataFrame(given(brief.labels), index=listed.index))

    def admitted(self, space: DesignSpace, brief: Brief) -> tuple[Matrix, Indices]:
        """Those that are complete and keep every rule that the user gave, and their rows."""
        points = space.encode(self.settings)
        points = np.where(held_constants(space, brief), space.low, points)
        rows = np.flatnonzero(np.isfinite(points).all(axis=1))
        rows = rows[space.contains(points[rows])]
        if not len(rows):
            raise GPStudioError("experiments.no-candidates", rules=space.rules)
        return points[rows], rows


def held_constants(space: DesignSpace, brief: Brief) -> list[bool]:
    """The variables that have one value, and that the models know nothing of."""
    return [each.name not in brief.inputs and not each.width for each in space.variables]
