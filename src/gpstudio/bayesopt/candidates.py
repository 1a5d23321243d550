"""The user's own list of settings to choose from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gpstudio.bayesopt.constraints import Constraints
from gpstudio.bayesopt.space import DesignSpace
from gpstudio.engine.arrays import Indices, Matrix
from gpstudio.errors import GPStudioError
from gpstudio.locales import message
from gpstudio.tables.names import some
from gpstudio.tables.table import kind_of

MOST_CANDIDATES = 100_000


@dataclass(frozen=True, eq=False)
class Candidates:
    settings: pd.DataFrame
    labels: pd.DataFrame  # their names and remarks, where the main table has such columns too

    @classmethod
    def of(
        cls,
        listed: pd.DataFrame,
        known: pd.DataFrame,
        labels: Sequence[str],
        constraints: Constraints,
    ) -> "Candidates":
        """`known` holds the table's settings. One that the list lacks must be constant or fixed."""
        if len(listed) > MOST_CANDIDATES:
            raise GPStudioError(
                "experiments.too-many-candidates", rows=len(listed), most=MOST_CANDIDATES
            )
        given = [name for name in known if name in listed]
        fixed = [name for name, allowed in constraints.allowed.items() if allowed.fix is not None]
        lacking = (name for name in known if name not in (*given, *fixed))
        if absent := [name for name in lacking if known[name].nunique() != 1]:
            fault = message("tables.column.needed", names=some(absent), columns=some(listed))
            raise GPStudioError("experiments.in-candidates", fault=fault)
        return cls(listed[given], listed[[name for name in labels if name in listed]])

    def in_order(self) -> pd.DataFrame:
        """The settings, so that new levels are met in the same order however they were listed."""
        labels = [name for name, values in self.settings.items() if kind_of(values) == "category"]
        return self.settings.sort_values(labels, key=lambda values: values.astype(str))

    def admitted(self, space: DesignSpace) -> tuple[Matrix, Indices]:
        """Those that are complete and keep every rule, and their rows.

        They are sorted, so that the order of the list changes nothing.
        """
        points = np.tile(space.low, (len(self.settings), 1))
        for j, variable in enumerate(space.variables):
            if variable.name in self.settings:
                points[:, j] = variable.encode(self.settings[variable.name])
        rows = np.flatnonzero(np.isfinite(points).all(axis=1))
        rows = rows[space.contains(points[rows])]
        if not len(rows):
            raise GPStudioError("experiments.no-candidates", rules=space.rules)
        rows = rows[np.lexsort(points[rows].T)]
        return points[rows], rows
