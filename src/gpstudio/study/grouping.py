"""Which rows a split keeps together, and which levels of a grid can be left out."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from gpstudio.locales import Message, message
from gpstudio.options import StudyOptions
from gpstudio.preprocessing import fit_preprocessor
from gpstudio.preprocessing.groups import RowGroups, distinct_rows, grid_levels, row_groups
from gpstudio.preprocessing.near_copies import connected
from gpstudio.study.result import Flags, Floats, Integers
from gpstudio.study.roles import RoleColumns

_FEWEST_LEVELS = 4  # without one of three levels, no model can see a curve
_MOST_FACTORS = 3  # each costs up to three fits


@dataclass(frozen=True)
class Grouping:
    design_points: Integers  # (n,) equal where the inputs are equal
    related: RowGroups  # copies, near-copies and one sample's repeats, whatever the options
    groups: Integers  # (n,) what every split keeps whole
    levels: dict[str, Integers]  # for the inputs of a grid, each row's level
    notes: tuple[Message, ...]


def group_rows(
    X: pd.DataFrame, others: pd.DataFrame, roles: RoleColumns, learned: Flags, options: StudyOptions
) -> Grouping:
    """`others` is searched for sample codes. The `learned` rows are grouped without the rest."""
    design_points = equal_inputs(X)
    Z, names = encoded(X)
    related = row_groups(Z, others)
    if "time" in roles.columns:
        return Grouping(design_points, related, roles.time_ranks(), {}, ())
    candidates = [related.labels, design_points, np.arange(len(X))]
    if not learned.all():
        Z, names = encoded(X[learned])
        candidates[0] = related.labels + len(X)
        candidates[0][learned] = row_groups(Z, others[learned]).labels
    candidates = candidates[("auto", "copies", "none").index(options.keep_together) :]
    grouping = Grouping(design_points, related, candidates[0], {}, ())
    if "group" in roles.columns:
        groups, notes = _joined(roles.groups(), candidates, learned)
        return replace(grouping, groups=groups, notes=notes)
    if options.keep_together != "auto":
        return grouping
    return replace(grouping, levels=_levels(Z, names, X, learned))


def equal_inputs(X: pd.DataFrame) -> Integers:
    codes = np.column_stack([pd.factorize(values)[0] for _, values in X.items()])
    return distinct_rows(codes.astype(float))[1]


def encoded(X: pd.DataFrame) -> tuple[Floats, tuple[str, ...]]:
    encoder = fit_preprocessor(X, None, None, classification=False)
    if not encoder.output_names:  # no input varies
        return np.zeros((len(X), 1)), ("",)
    return encoder.transform(X), tuple(encoder.output_names)


def _joined(
    groups: Integers, candidates: list[Integers], learned: Flags
) -> tuple[Integers, tuple[Message, ...]]:
    """The user's groups, joined by the first of `candidates` that does not chain them together.

    That happens when every subject is measured at the same doses. The last candidate joins none.
    """
    offset, before = groups.max() + 1, np.unique(groups[learned], return_counts=True)[1]
    for labels in candidates:
        ends = groups[learned], offset + labels[learned]
        joined = connected(offset + labels.max() + 1, *ends)[groups]
        after = np.unique(joined[learned], return_counts=True)[1]
        if after.max() <= max(learned.sum() / 2, before.max()) and 2 * len(after) >= len(before):
            break
    chained = len(candidates) > 1 and labels is candidates[-1]
    return joined, (message("study.note.groups-share-inputs"),) if chained else ()


def _levels(
    Z: Floats, names: tuple[str, ...], X: pd.DataFrame, learned: Flags
) -> dict[str, Integers]:
    """The grid's inputs with the most levels. Rows that are not learned from get the level −1."""
    found = {names[j]: own for j, own in grid_levels(Z).items() if own.max() + 1 >= _FEWEST_LEVELS}
    levels = {}
    for name in sorted(found, key=lambda name: -found[name].max())[:_MOST_FACTORS]:
        levels[name] = np.full(len(X), -1)
        levels[name][learned] = found[name]
    return levels
