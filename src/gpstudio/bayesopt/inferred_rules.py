"""Rules that a table shows without being told: mixtures, conditions and dependent columns."""

import re
from collections.abc import Collection, Iterator, Sequence

import numpy as np
import pandas as pd

from gpstudio.bayesopt.constraints import Conditional
from gpstudio.bayesopt.expressions import Linear, shown
from gpstudio.bayesopt.options import level_list
from gpstudio.tables.mixtures import adds_up, find_mixtures
from gpstudio.tables.names import name_key
from gpstudio.tables.table import kind_of

_EVIDENCE = 10  # rows that could have disagreed with their category's first, and did not
_CHANCE = 0.2  # that some level of a category would have only zeros by accident
_NOTHING = re.compile(r"none|no|nil|without|blank|control|false|off|无|没有|不加|未加|空白|对照|否")


def find_totals(frame: pd.DataFrame, relations: Sequence[Linear]) -> list[Linear]:
    """The constant sums among these columns, but for those that the user has a rule for."""
    names = [name for name, values in frame.items() if kind_of(values) == "number"]
    if not names or frame.empty:
        return []
    found = []
    for mixture in find_mixtures(frame[names].to_numpy(float, na_value=np.nan)):
        parts = [names[j] for j in mixture.columns]
        text = f"{' + '.join(parts)} = {shown(mixture.total)}"
        found.append(Linear(text, dict.fromkeys(parts, 1.0), mixture.total, mixture.total))
    return not_restated(found, relations)


def not_restated(totals: Sequence[Linear], relations: Sequence[Linear]) -> list[Linear]:
    """A relation restates a total alone, or as an equation that has further components."""

    def restates(relation: Linear, parts: Collection[str]) -> bool:
        weights = {relation.weights.get(name, 0.0) for name in parts}
        if len(weights) > 1 or 0 in weights:
            return False
        return relation.low == relation.high or len(relation.weights) == len(parts)

    return [each for each in totals if not any(restates(r, each.weights) for r in relations)]


def without_gaps(frame: pd.DataFrame, totals: Sequence[Linear]) -> pd.DataFrame:
    """Where the other components make up the total, a blank one is zero and not unknown."""
    for total in totals:
        parts = frame[list(total.weights)]
        whole = adds_up(parts.sum(axis=1).to_numpy(float), total.low)
        frame = frame.copy()
        frame[parts.columns] = parts.mask(parts.isna() & whole[:, None], 0.0)
    return frame


def find_conditions(frame: pd.DataFrame) -> Iterator[Conditional]:
    """The amounts that are zero or blank just where a category has some level."""
    categories = [name for name, values in frame.items() if kind_of(values) == "category"]
    for column, amounts in frame.items():
        if kind_of(amounts) != "number" or amounts[amounts != 0].nunique() < 2:
            continue
        off = amounts.fillna(0) == 0
        for leader in categories if off.any() else ():
            rows = off.groupby(frame[leader]).agg(["all", "any", "size"])
            only_there = (rows["all"] == rows["any"]).all()
            levels = [
                level
                for level, count in rows["size"][rows["all"]].items()
                if _NOTHING.fullmatch(name_key(level))
                or (only_there and count > 1 and off.mean() ** count < _CHANCE / len(rows))
            ]
            if levels and len(levels) < len(rows):
                yield Conditional(column, "0", leader, level_list(levels))
                break


def find_dependent_columns(frame: pd.DataFrame, free: Collection[str]) -> dict[str, str]:
    """Each column that a category decides, as a solvent does its boiling point, and that category.

    The `free` columns follow nothing, and so lead where either of two could.
    """
    categories = [name for name, values in frame.items() if kind_of(values) == "category"]
    follows: dict[str, str] = {}
    for leader in sorted(categories, key=lambda name: (name not in free, -frame[name].nunique())):
        if leader in follows or frame[leader].count() - frame[leader].nunique() < _EVIDENCE:
            continue
        groups = frame.groupby(leader)
        counts = groups.count()
        tied = (groups.nunique().max() == 1) & (counts.min() > 0)
        tied &= counts.sum() - len(counts) >= _EVIDENCE
        for name in tied.index[tied]:
            if name not in free and name not in follows.values():
                follows.setdefault(name, leader)
    return follows
