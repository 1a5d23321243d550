"""The one CSV writer."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from gpstudio.tables.numbers import PLAIN_NUMBER

# A spreadsheet runs a cell that starts with one of these. An apostrophe in front keeps it text.
# Apostrophes already there count as part of the start, so that the reader can undo just ours.
_FORMULA = re.compile(r"'*\s*[=+\-@＝＋－＠]")


def write_csv(frame: pd.DataFrame | Iterable[pd.DataFrame], file: str | os.PathLike[str]) -> None:
    """Write a table, or its blocks one after another, so that Excel opens it and runs nothing."""
    blocks = [frame] if isinstance(frame, pd.DataFrame) else frame
    # Without the byte-order mark, Excel reads UTF-8 in the system's code page.
    with Path(file).open("w", encoding="utf-8-sig", newline="") as stream:
        for position, block in enumerate(blocks):
            header = [_guard(name) for name in block.columns] if position == 0 else False
            _guarded(block).to_csv(stream, header=header, index=False, lineterminator="\r\n")


def unguard(text: str) -> str:
    """The text that `write_csv` was given."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def _guard(cell: object) -> object:
    runs = isinstance(cell, str) and _FORMULA.match(cell) and not PLAIN_NUMBER.fullmatch(cell)
    return f"'{cell}" if runs else cell


def _guarded(block: pd.DataFrame) -> pd.DataFrame:
    block = block.copy(deep=False)
    for position, dtype in enumerate(block.dtypes):
        if dtype.kind in "OU":
            cells = [*map(_guard, block.iloc[:, position].tolist())]
            block.isetitem(position, pd.Series(cells, block.index, dtype=object))
    return block
