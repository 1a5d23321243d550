"""The values along which a curve over one input is drawn."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpstudio.tables.table import kind_of

_MOST_CATEGORIES = 20


def grid_of(values: pd.Series, points: int, *, smooth: bool = False) -> pd.Series:
    """Values that span a column: its own if they are few, unless a `smooth` line is wanted."""
    seen = values.dropna()
    if kind_of(values) == "category":
        commonest = seen.value_counts().index[:_MOST_CATEGORIES]
        return pd.Series(sorted(commonest, key=str), dtype=values.dtype)
    if not smooth and seen.nunique() <= 5:
        return seen.drop_duplicates().sort_values(ignore_index=True)
    if kind_of(values) == "date":
        return pd.Series(pd.date_range(seen.min(), seen.max(), periods=points))
    return pd.Series(np.linspace(seen.min(), seen.max(), points))


def as_array(grid: pd.Series) -> NDArray[Any]:
    return np.asarray(grid.astype(str) if kind_of(grid) == "category" else grid)
