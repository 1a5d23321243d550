"""Which level of a fidelity column is the one that matters."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpstudio.errors import GPStudioError
from gpstudio.tables.cells import as_text
from gpstudio.tables.labels import match_known
from gpstudio.tables.names import name_key, some
from gpstudio.tables.table import Table

_MOST_LEVELS = 20
_GRADE = r"(-|_)?(fidelity|fi|accuracy|res|resolution)?"
_TOP = re.compile(
    rf"hf|(high|hi){_GRADE}|fine|accurate|exp|experiment(s|al)?|measured|measurements?|real"
    r"|高(保真度?|精度)?|精细|细网格|(实验|试验|实测)值?"
)
_LOWER = re.compile(
    rf"[lm]f\d*|(low|lo|medium|mid){_GRADE}\d*|coarse|cheap|sim|simulat(ed|ions?)|calc"
    r"|calculat(ed|ions?)|computed|dft|cfd|fe[am]"
    r"|[低中](保真度?|精度)?|粗(略|糙|网格)?|(模拟|仿真|计算)值?"
)
# Unlike high and low, or fine and coarse, these are never the settings of a factor.
_SOURCES = re.compile(r"[lm]f\d*|.*fidelity|.*保真度?|sim|simulat(ed|ions?)|dft|cfd|(模拟|仿真)值?")


def looks_like_levels(values: pd.Series) -> bool:
    """Whether a column of labels tells simulated or cheap results from real ones."""
    keys = {name_key(label) for label in values.dropna().unique()[:_MOST_LEVELS]}
    return any(map(_TOP.fullmatch, keys)) and any(map(_SOURCES.fullmatch, keys))


def top_level(values: Iterable[Any], given: str | None = None) -> Any:
    """The level that is predicted and scored, as `values` hold it. Blanks are passed over.

    It is the one `given`; or else the highest number, or the one whose name says so beside
    others whose names say that they are cheaper. Anything less clear is the user's to say.
    """
    levels: list[Any] = pd.Series(list(values), dtype=object).dropna().unique().tolist()
    listed = some(as_text(level) for level in levels)
    if not levels:
        raise GPStudioError("related.level.none")
    if given is not None:
        found = [level for level in levels if level == match_known([given], levels)[0]]
        found = found or [level for level in levels if name_key(level) == name_key(given)]
        if len(found) != 1:
            raise GPStudioError("related.level.no-rows", level=given, levels=listed)
        return found[0]
    if pd.Series(levels).dtype.kind in "iuf":
        return max(levels)
    top = [level for level in levels if not _LOWER.fullmatch(name_key(level))]
    if len(top) != 1 or not _TOP.fullmatch(name_key(top[0])):
        raise GPStudioError("related.level.unclear", levels=listed)
    return top[0]


def rows_at_level(table: Table, column: str, level: str, target: str) -> NDArray[np.bool_]:
    """Which rows are of this level: all, in a table without the column. A result needs a level."""
    if column not in table.frame:
        return np.ones(len(table.frame), dtype=bool)
    levels = table.frame[column]
    for row in table.source_rows[levels.isna() & table.frame[target].notna()]:
        raise GPStudioError("related.level.blank", column=column, row=int(row))
    return np.asarray(levels.map(as_text) == level)
