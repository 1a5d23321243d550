"""Values that are written once for several rows."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from gpstudio.locales import Message, message
from gpstudio.tables.cells import CellType, Mask, among, cell_type
from gpstudio.tables.grid import RawColumn
from gpstudio.tables.names import is_remarks_name, name_key, some

_DITTO = ["同上", "〃", "ditto", "Ditto"]
_LEADING = 3  # columns that may name a group


def fill_down(columns: list[RawColumn], targets: Collection[str]) -> list[Message]:
    """Fill in, in place, ditto marks and what stands only on a group's first row."""
    filled = {"ditto": _fill_dittos(columns), "filled-down": _fill_groups(columns, targets)}
    return [
        message(f"tables.note.{key}", columns=some(names)) for key, names in filled.items() if names
    ]


def _fill_dittos(columns: list[RawColumn]) -> list[str]:
    names = []
    for position, column in enumerate(columns):
        if column.cells.dtype.kind == "O" and (ditto := among(column.cells, _DITTO)).any():
            columns[position] = _repeated(column, ~ditto)
            names.append(column.name)
    return names


def _fill_groups(columns: list[RawColumn], targets: Collection[str]) -> list[str]:
    keys = {name_key(name) for name in targets}
    groups: dict[str, Mask] = {}  # by column, the rows that start a group
    for position, column in enumerate(columns[:-1]):
        if position >= _LEADING and not groups:
            break
        if column.marks or name_key(column.name) in keys or is_remarks_name(column.name):
            continue
        filled = np.asarray(~pd.isna(column.cells))
        outer = [starts for starts in groups.values() if filled[starts].all()]
        if any(np.array_equal(starts, filled) for starts in outer) or (
            position < _LEADING and _names_groups(column, filled, bool(outer) or position == 0)
        ):
            columns[position] = _repeated(column, filled)
            groups[column.name] = filled
    return list(groups)


def _names_groups(column: RawColumn, filled: Mask, may_be_numbers: bool) -> bool:
    if not filled[0] or not 2 <= np.count_nonzero(filled) <= len(filled) / 2:
        return False
    starts = np.flatnonzero(filled)
    sizes = np.diff(starts, append=len(filled))
    regular = len(starts) > 2 and (sizes[:-1] == sizes[0]).all() and sizes[-1] <= sizes[0]
    cells = column.cells[starts].tolist()
    if any(cell_type(cell) is not CellType.TEXT for cell in cells):
        # Sparse numbers are more often measurements that were not taken.
        return bool(may_be_numbers and regular)
    return bool(regular or (len(set(cells)) >= 0.8 * len(cells) and (sizes > 1).mean() >= 0.75))


def _repeated(column: RawColumn, own: Mask) -> RawColumn:
    """Each row without a value of its own takes the nearest one above."""
    rows = np.maximum.accumulate(np.where(own, np.arange(len(own)), 0))
    return replace(column, cells=column.cells[rows])
