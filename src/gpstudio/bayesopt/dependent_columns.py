"""Columns whose value a category decides, as a solvent decides its boiling point."""

from collections.abc import Collection

import pandas as pd

from gpstudio.tables.table import kind_of

_EVIDENCE = 10  # rows that could have disagreed with their category's first, and did not


def find_dependent_columns(frame: pd.DataFrame, free: Collection[str]) -> dict[str, str]:
    """Each such column, and the one that it follows. Chosen apart, they could not be run.

    The `free` columns follow nothing, and so lead where either of two could.
    """
    categories = [name for name, values in frame.items() if kind_of(values) == "category"]
    dependents: dict[str, str] = {}
    for leader in sorted(categories, key=lambda name: (name not in free, -frame[name].nunique())):
        if leader in dependents:
            continue
        groups = frame.groupby(leader)
        counts = groups.count()
        tied = (groups.nunique().max() == 1) & (counts.min() > 0)
        tied &= counts.sum() - len(counts) >= _EVIDENCE
        for name in tied.index[tied]:
            if name not in free and name not in dependents.values():
                dependents.setdefault(name, leader)
    return dependents


def with_dependent_columns(
    settings: pd.DataFrame, frame: pd.DataFrame, dependents: dict[str, str]
) -> pd.DataFrame:
    """Add each follower's value, and put the columns in the table's order."""
    settings = settings.copy()
    for name, leader in dependents.items():
        settings[name] = settings[leader].map(frame.groupby(leader)[name].first())
    return settings[[name for name in frame if name in settings]]
