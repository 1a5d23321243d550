"""Numbers such as -999 that stand for a missing value."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd
from numpy.typing import NDArray

_USUAL = re.compile(
    r"99+(\.9+)?|99+[78]|888+|-(99+(\.9+)?|9|99+[78]|888+|777+|32767|32768)|3276[67]|65535"
)
_MOST_CODES = 3  # -999 for "not measured", -888 for "not applicable", ...
_MANY_VALUES = 10
_SAMPLE = 200


def missing_code(values: NDArray[np.float64], known: Collection[float] = ()) -> float | None:
    """A code far outside the column's other values. `known` are codes seen in other columns."""
    low, high = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
    # A high code lies farther from the other values than they spread, so few are in the upper half.
    sample = values[:_SAMPLE]
    top = _could_be_code(high) and len(set(sample[sample > low / 2 + high / 2])) <= _MOST_CODES
    if not (top or (_could_be_code(low) and not 0 < low < 99)):
        return None
    distinct = np.sort(pd.unique(values))
    distinct = distinct[~np.isnan(distinct)]
    for ordered in (distinct, distinct[::-1]):
        for count in range(1, min(_MOST_CODES, len(distinct) - 1) + 1):
            codes, others = ordered[:count].tolist(), ordered[count:]
            if not _could_be_code(codes[-1]):
                break
            if all(_stands_apart(code, others, values, code in known) for code in codes):
                return float(codes[0])
    return None


def _could_be_code(value: float) -> bool:
    return value != 0 and (value.is_integer() or _is_usual(value))


def _is_usual(value: float) -> bool:
    return bool(_USUAL.fullmatch(f"{value:.10g}"))


def _stands_apart(
    code: float, others: NDArray[np.float64], values: NDArray[np.float64], known: bool
) -> bool:
    """`others` are the distinct values, from the nearest to the farthest."""
    gap, spread = abs(float(others[0]) - code), abs(float(others[-1]) - float(others[0]))
    usual, many = known or _is_usual(code), len(others) >= _MANY_VALUES
    if len(others) < 2:
        return known or (usual and code <= -999)
    if code < 0 <= min(others[0], others[-1]) and (usual or (many and code <= -50)):
        # In a column that is otherwise never negative, the nearest values set the scale.
        far = gap > (5 if many else 3) * float(np.median(np.diff(others[: _MANY_VALUES + 1])))
    elif usual:
        far = gap > (1 if many else 3) * spread and gap > 0.1 * abs(code)
    elif code < 0:
        far = many and gap > 2 * spread
    else:
        # A few levels, such as 1, 10, 100, 1000, are a design.
        far = many and code > others[0] and gap > (10 if code % 100 == 0 else 100) * spread
    # 99 can be one odd reading; -999 is a code even where it stands alone.
    repeats = 1 if usual and (known or code >= 888 or code <= -99) else 2
    return bool(far and np.count_nonzero(values == code) >= repeats)
