"""Values that may inform the target, and which of them a fit on some of the rows may see."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from gpstudio.gp.summary import JointSummary
from gpstudio.selection.thresholds import FEWEST_ROWS
from gpstudio.study.result import Flags, Floats, Integers, Quantity


@dataclass(frozen=True, eq=False)
class RelatedRows:
    """Other targets and cheaper levels, at the study's n rows and then at the table's others.

    Methods take `rows`, the positions of the study's rows that a fit learns from. Any other row
    of the study counts as held out. A row without the target is never scored, so no split places
    it: it goes where the study's rows that it is tied to go.
    """

    quantities: tuple[Quantity, ...]
    X: pd.DataFrame  # (m, inputs)
    values: Floats  # (m, quantities) NaN where not measured
    studied: int  # n
    design_points: Integers  # (m,) equal where the inputs are equal
    tested: Flags  # (m,) on the test side of the user's own split
    twins: Integers | None = None  # (m,) equal for copies, near-copies and one sample's repeats
    groups: tuple[Integers, ...] = ()  # each (m,): the user's groups, or the levels of a grid
    times: Integers | None = None  # (m,) ranks

    @property
    def cheap(self) -> Flags:
        """(m,) the rows of a cheaper level."""
        levels = [each.level is not None for each in self.quantities]
        return np.asarray(~np.isnan(self.values[:, levels]).all(axis=1))

    def can_move(self, joint: JointSummary | None) -> bool:
        """Whether they move such a model's predictions of held-out rows, made from their inputs."""
        if joint is None or not joint.uses_measured:
            return False
        return joint.used or self.studied + len(self.apart) < len(self.X)

    @property
    def apart(self) -> Integers:
        """The rows whose inputs none of the study's rows has."""
        return np.flatnonzero(~np.isin(self.design_points, self.design_points[: self.studied]))

    def sampled(self, most: int, random: np.random.Generator) -> Self:
        """With the values of at most so many of the rows that lie `apart`."""
        values = self.values.copy()
        values[random.permutation(self.apart)[most:]] = np.nan
        return replace(self, values=values)

    def admitted(self, rows: Integers) -> Flags:
        """(m,) the rows whose values such a fit may see."""
        held = np.setdiff1d(np.arange(self.studied), rows)
        seen = ~self.tested | (len(held) == 0)
        if self.twins is not None:
            seen &= ~np.isin(self.twins, self.twins[held])
        for labels in self.groups:
            # The learning curve thins a group without holding it out.
            seen &= ~np.isin(labels, np.setdiff1d(labels[held], labels[rows]))
        if self.times is not None:
            latest, others = self.times[rows].max(), self.times[held]
            horizon = others[others >= latest].min(initial=self.times.max() + 1)
            seen &= (self.times <= latest) | (self.times < horizon)
        seen[held], seen[rows] = False, True
        return np.asarray(seen)

    def for_fit(self, rows: Integers) -> dict[str, tuple[pd.DataFrame, Floats]]:
        """The regressor's `related` argument."""
        seen, found = self.admitted(rows), {}
        for quantity, values in zip(self.quantities, self.values.T, strict=True):
            known = seen & ~np.isnan(values)
            if is_informative(values[known]):
                found[quantity.name] = self.X[known], values[known]
        return found

    def measured(self, rows: Integers) -> pd.DataFrame:
        """These rows' own values of the other targets: the regressor's `measured` argument."""
        return pd.DataFrame(self.values[rows], columns=[each.name for each in self.quantities])

    def paired(self, rows: Integers, held: Integers) -> Flags:
        """For each of the `held` rows, whether the fit saw a cheaper level at the same inputs."""
        known = self.admitted(rows) & self.cheap
        return np.isin(self.design_points[held], self.design_points[known])


def is_informative(values: Floats) -> bool:
    return len(values) >= FEWEST_ROWS and bool(np.ptp(values) > 0)
