"""The one CSV writer."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from gpstudio.tables.cells import texts_in
from gpstudio.tables.numbers import PLAIN_NUMBER

# A spreadsheet runs a cell that starts with one of these. An apostrophe in front keeps it text.
# Apostrophes already there count as part of the start, so that the reader can undo just ours.
_FORMULA = re.compile(r"'*\s*[=+\-@＝＋－＠]")
# Among texts between NULs, the start of one that is such a formula, and not just a number.
_RUNS = re.compile(rf"\0(?={_FORMULA.pattern})(?!{PLAIN_NUMBER.pattern}\0)")


def write_csv(frame: pd.DataFrame | Iterable[pd.DataFrame], file: str | os.PathLike[str]) -> None:
    """Write a table, or its blocks one after another, so that Excel opens it and runs nothing."""
    blocks = [frame] if isinstance(frame, pd.DataFrame) else frame
    # Without the byte-order mark, Excel reads UTF-8 in the system's code page.
    with Path(file).open("w", encoding="utf-8", newline="") as stream:
        stream.write("\ufeff")  # the codec utf-8-sig would run Python code for every line
        for position, block in enumerate(blocks):
            header = [_guard(name) for name in block.columns] if position == 0 else False
            _guarded(block).to_csv(stream, header=header, index=False, lineterminator="\r\n")


def unguard(text: str) -> str:
    """The text that `write_csv` was given."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def _guard(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _RUNS.match(f"\0{cell}\0") else cell


def _guarded(block: pd.DataFrame) -> pd.DataFrame:
    block = block.copy(deep=False)
    for position, dtype in enumerate(block.dtypes):
        cells = np.asarray(block.iloc[:, position], dtype=object) if dtype.kind in "OU" else None
        if cells is not None and _RUNS.search("\0".join(["", *texts_in(cells), ""])):
            block.isetitem(position, pd.Series([*map(_guard, cells)], block.index, dtype=object))
    return block
