"""Values that are written once for several rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from gpstudio.locales import Message, message
from gpstudio.tables.cells import CellType, Mask, among, cell_type, rarely_repeat
from gpstudio.tables.grid import RawColumn
from gpstudio.tables.names import find_column, is_remarks_name, name_key, some, split_names
from gpstudio.tables.options import ParseOptions

_DITTO = ["同上", "〃", "ditto", "Ditto"]
_LEADING = 3  # columns that may name a group


@dataclass(frozen=True)
class FilledDown:
    columns: list[RawColumn]
    notes: list[Message]
    answers: dict[str, bool]  # by column, whether its blanks mean the value above
    questions: dict[str, Message]  # for the columns where that is not known


def fill_down(columns: list[RawColumn], options: ParseOptions) -> FilledDown:
    """Fill in ditto marks, and the blanks of the columns that the user or a first file names.

    A sparse column may name groups on their first row, or hold a rare event, so it is a question.
    """
    texts = (c for c in columns if c.cells.dtype.kind == "O" and not rarely_repeat(c.cells))
    dittos = {column.name: among(column.cells, _DITTO) for column in texts}
    dittos = {name: found for name, found in dittos.items() if found.any()}
    columns = [_repeated(c, ~dittos[c.name]) if c.name in dittos else c for c in columns]
    sparse = list(_group_columns(columns, options.target_keys))
    answers = _answers([column.name for column in columns], sparse, options)
    filled = [c.name for c in columns if answers.get(c.name) and pd.isna(c.cells).any()]
    columns = [_repeated(c, ~pd.isna(c.cells)) if c.name in filled else c for c in columns]
    changed = {"ditto": list(dittos), "filled-down": filled}
    notes = [message(f"tables.note.{key}", columns=some(n)) for key, n in changed.items() if n]
    unknown = [name for name in sparse if name not in answers]
    flags = " ".join(f'"{name}"' for name in unknown)
    question = message("tables.problem.fill-down", columns=unknown, names=flags)
    return FilledDown(columns, notes, answers, dict.fromkeys(unknown, question))


def _answers(names: list[str], sparse: list[str], options: ParseOptions) -> dict[str, bool]:
    asked = [name for name in split_names(names, options.fill_down) if name != "none"]
    if options.like is None:
        asked = [find_column(names, name) for name in asked]
    before = {name_key(name): column.fill_down for name, column in (options.like or {}).items()}
    if options.fill_down:
        before = dict.fromkeys(map(name_key, sparse), False)
        before |= dict.fromkeys(map(name_key, asked), True)
    answers = {name: before.get(name_key(name)) for name in names} if before else {}
    return {name: answer for name, answer in answers.items() if answer is not None}


def _group_columns(columns: list[RawColumn], target_keys: set[str]) -> Iterator[str]:
    """The columns that look as if they were written only on each group's first row."""
    groups: list[Mask] = []  # the rows that start a group, in each such column
    for position, column in enumerate(columns[:-1]):
        if position >= _LEADING and not groups:
            break
        if column.marks or name_key(column.name) in target_keys or is_remarks_name(column.name):
            continue
        filled = np.asarray(~pd.isna(column.cells))
        outer = [starts for starts in groups if filled[starts].all()]
        if any(np.array_equal(starts, filled) for starts in outer) or (
            position < _LEADING and _names_groups(column, filled, bool(outer) or position == 0)
        ):
            groups.append(filled)
            yield column.name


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
