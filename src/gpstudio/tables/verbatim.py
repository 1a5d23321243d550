"""A table's cells as the file wrote them, for writing back beside new columns."""

import re
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from gpstudio.tables.cells import UNSAVED, Cells, as_text, texts_in
from gpstudio.tables.numbers import PLAIN_NUMBER
from gpstudio.tables.table import Table
from gpstudio.tables.writing import unguard

_WITH_COMMA = re.compile(r"\s*[-+<>≤≥]?\s*\d[\d.]*(,\d+)?([eE][-+]?\d+)?\s*[^\d,]{0,16}")
_SWAP_MARKS = str.maketrans(",.", ".,")


def verbatim_frame(table: Table, columns: Sequence[Cells]) -> pd.DataFrame:
    """Only the decimal mark changes, to the point of the numbers that will stand beside them."""
    return pd.DataFrame(
        {
            name: _verbatim(cells, comma=table.decimal == ",")
            for name, cells in zip(table.frame.columns, columns, strict=False)
        },
        copy=False,
    )


def _verbatim(cells: Cells, *, comma: bool) -> pd.Series:
    if cells.dtype.kind == "f":
        whole = np.nan_to_num(cells) == np.nan_to_num(cells).round().clip(-1e15, 1e15)
        return pd.Series(cells, dtype="Int64" if whole.all() else float)
    values = np.asarray(cells, dtype=object)
    texts = texts_in(values)
    # Dates and versions have points too, but no comma.
    swap = comma and any("," in text and _WITH_COMMA.fullmatch(text) for text in texts)
    together = "".join(texts)
    if swap or "'" in together or UNSAVED in together or len(texts) < len(values):
        return pd.Series([_restored(cell, swap) for cell in values.tolist()], dtype=object)
    return pd.Series(values, dtype=object, copy=False)


def _restored(cell: object, swap: bool) -> object:
    if isinstance(cell, float):
        return int(cell) if cell.is_integer() and abs(cell) < 1e15 else cell
    if not isinstance(cell, str):
        return cell
    if swap and _WITH_COMMA.fullmatch(cell):
        return cell.translate(_SWAP_MARKS)
    return None if cell == UNSAVED else unguard(cell)


def with_numbers(written: pd.DataFrame, amounts: Collection[str]) -> pd.DataFrame:
    """Text becomes numbers, for a workbook: in `amounts`, and in columns where no digit is lost."""
    frame = written.copy(deep=False)
    for name, values in written.items():
        cells = values.tolist()
        texts = {c for c in cells if isinstance(c, str) and PLAIN_NUMBER.fullmatch(c)}
        exact = (text.removesuffix(".0") == as_text(float(text)) for text in texts)
        if texts and (name in amounts or all(exact)):
            frame[name] = pd.Series([float(c) if c in texts else c for c in cells], values.index)
    return frame
