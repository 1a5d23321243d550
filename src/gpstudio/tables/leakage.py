"""Columns that are outputs themselves. As inputs they would give the answer away."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from gpstudio.errors import GPStudioError
from gpstudio.locales import Message, message
from gpstudio.tables.mixtures import find_mixtures
from gpstudio.tables.names import name_key, some
from gpstudio.tables.numbers import last_digit
from gpstudio.tables.table import kind_of

_NUMBER = re.compile(r"\d+(\.\d+)?")
# "y (2)" and "y.1" are copies of "y"; but NO2 is not a second NO.
_COPY = re.compile(r"(\(\d+\)|[._]\d+|(?:(?<=^y)|(?<=target)|(?<=output))\d+)$")
_UNIT = re.compile(r"\(.*\)$|[/_][^/_]*$")
_ROWS = 2_000
_MOST_SHARES = 200


def refuse_other_outputs(
    frame: pd.DataFrame, targets: Sequence[str], inputs: Sequence[str]
) -> None:
    for target in targets:
        siblings = [name for name in inputs if _are_siblings(name, target)]
        # Where all columns are numbered alike, as V1 to V9, the names tell nothing.
        if siblings and len(siblings) < len(inputs):
            raise GPStudioError("tables.inputs.sibling", columns=some(siblings), target=target)
        if len(inputs) > 1 and kind_of(frame[target]) == "number":
            for name in _numeric(frame, inputs):
                if _is_converted(frame[name], frame[target]):
                    raise GPStudioError("tables.inputs.converted", column=name, target=target)


def shares_of_a_whole(frame: pd.DataFrame, target: str, inputs: Sequence[str]) -> Message | None:
    """The message for where the target and some inputs add up to a constant, as percentages do."""
    names = _numeric(frame, inputs)
    if kind_of(frame[target]) != "number" or not 2 <= len(names) <= _MOST_SHARES:
        return None
    rows = frame[[*names, target]].head(_ROWS).dropna().to_numpy(float)
    if len(rows) < 2 * len(names) + 5:
        return None
    for mixture in find_mixtures(rows):
        *parts, last = mixture.columns
        # Shares that are measured apart add up only roughly, and do not give each other away.
        misses = np.abs(rows[:, mixture.columns].sum(axis=1) - mixture.total)
        is_whole = mixture.total in (1, 100) and np.median(misses) < 1e-4 * mixture.total
        if last == len(names) and len(parts) >= 2 and is_whole:
            columns, total = some(names[index] for index in parts), int(mixture.total)
            return message("tables.inputs.shares", target=target, columns=columns, total=total)
    return None


def _numeric(frame: pd.DataFrame, names: Sequence[str]) -> list[str]:
    return [name for name in names if kind_of(frame[name]) == "number"]


def _are_siblings(name: str, target: str) -> bool:
    first, second = name_key(name), name_key(target)
    if first == second or first.startswith("column_"):
        return False
    same_but_numbers = _NUMBER.sub("0", first) == _NUMBER.sub("0", second)
    return same_but_numbers or second == _COPY.sub("", first) or first == _COPY.sub("", second)


def _is_converted(column: pd.Series, target: pd.Series) -> bool:
    """Whether one is a straight line in the other, to within the rounding of the two."""
    step = max(1, len(target) // _ROWS)
    x, y = column.to_numpy(float)[::step], target.to_numpy(float)[::step]
    both = ~np.isnan(x + y)
    x, y = x[both], y[both]
    if min(len(np.unique(x)), len(np.unique(y))) < 5:
        return False
    u, v = (x - x.mean()) / np.ptp(x), (y - y.mean()) / np.ptp(y)
    residuals = v - (u @ v) / (u @ u) * u
    unexplained = (residuals @ residuals) / (v @ v)
    if unexplained > 0.01:
        return False
    if _UNIT.sub("", name_key(column.name)) == _UNIT.sub("", name_key(target.name)):
        return True
    rounding = last_digit(x) / np.ptp(x) + last_digit(y) / np.ptp(y)
    return bool(unexplained < 1e-3 and np.abs(residuals).max() <= 0.75 * rounding + 1e-5)
