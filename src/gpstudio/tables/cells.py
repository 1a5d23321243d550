"""Single cells: their addresses, their text, and what sort of thing each holds."""

import datetime as dt
import re
import unicodedata
from enum import Enum
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

# One column: an array of numbers with NaN for blanks; an array of objects of any type with None or
# NaN for blanks; or, for speed, a pandas Categorical of text.
Cells: TypeAlias = Any
Mask = NDArray[np.bool_]
Vector = NDArray[np.float64]
Matrix = NDArray[np.float64]

UNSAVED = "=?"  # stands for a formula that was saved without its value

_PADDING = "\u200b\u200e\u200f\ufeff"  # invisible, but not whitespace to str.strip
_HALFWIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans(
    "−–‐‑\u00a0\u2009\u202f\u3000’￥", "----    '¥"
)
_MARK = re.compile(
    r"NA|N\.A\.|n\.a\.|[Nn]/[Aa]|NaN|nan|NAN|NaT|<NA>|NULL|null|\\N|[-—―]+|/|\\|\?|\.|…|\.\.\.?"
    r"|无数据|缺失|缺测|#(?:N/[AD]|NV|DIV/0!|¡?[A-Z]{3,6}[!?])"
)
# Among labels these are labels: no additive, sodium.
_MARK_AMONG_VALUES = re.compile(
    r"none|na|nan|null|nil|missing|no data|n\.a|k\. ?a\.|无|空|暂无|未测|缺", re.I
)

# Among texts joined by NULs: the marks, and short texts that start with a full-width character.
# The first character is checked ahead, which rules out most texts at once.
_POSSIBLE_MARK = re.compile(
    r"\0(?=[^\w\0]|[NnMmKk无缺空暂未！-～])"
    rf"({_MARK.pattern}|(?i:{_MARK_AMONG_VALUES.pattern})"
    r"|[−–‐‑！-～][^\0]{0,8})(?=\0)"
)
_LONG = 10_000  # rows


class CellType(Enum):
    EMPTY = 0
    MARK = 1  # stands for a missing value
    VALUE = 2  # a number, a date or a time
    TEXT = 3


_VALUE = re.compile(
    r"[-+(<>≤≥≦≧=~$€£¥ ]*[.,]?\d[-+\d.,:/' eETZ±年月日^×⁻⁰¹²³⁴-⁹]*[%‰)$€£元 ]*"
    r"|\d{1,2}[- ][A-Za-z]{3,9}[- ]\d{2,4}|[A-Za-z]{3,9} \d{1,2}, \d{4}"
)


def cell_type(cell: object) -> CellType:
    if cell is None or cell != cell:
        return CellType.EMPTY
    if not isinstance(cell, str):
        return CellType.TEXT if isinstance(cell, bool) else CellType.VALUE
    text = halfwidth(cell)
    if not text:
        return CellType.EMPTY
    if _VALUE.fullmatch(text):
        return CellType.VALUE
    return CellType.MARK if is_missing_mark(text, among_values=True) else CellType.TEXT


def is_missing_mark(text: str, *, among_values: bool) -> bool:
    """Whether this is one of the usual ways to write "missing"."""
    text = halfwidth(text)
    return bool(_MARK.fullmatch(text) or (among_values and _MARK_AMONG_VALUES.fullmatch(text)))


def missing_marks(texts: list[str]) -> list[str]:
    """Those of the texts that may stand for a blank among numbers."""
    found = dict.fromkeys(_POSSIBLE_MARK.findall("\0".join(["", *texts, ""])))
    return [text for text in found if is_missing_mark(text, among_values=True)]


def halfwidth(text: str) -> str:
    """Unpadded, with ASCII for full-width digits and signs. NFKC would turn 10² into 102."""
    return text.strip() if text.isascii() else unpadded(text).translate(_HALFWIDTH)


def unpadded(text: str) -> str:
    if text.isascii():
        return text.strip()
    return unicodedata.normalize("NFC", text.strip().strip(_PADDING).strip().replace("\u00a0", " "))


def all_unpadded(texts: list[str]) -> list[str]:
    together = "".join(texts)
    plain = together.isascii() or (
        unicodedata.is_normalized("NFC", together)
        and not any(character in together for character in f"{_PADDING}\u00a0")
    )
    return list(map(str.strip if plain else unpadded, texts))


def rarely_repeat(cells: Cells) -> bool:
    """Whether this is a long column of mostly distinct cells, such as IDs or time stamps."""
    if len(cells) < _LONG or isinstance(cells, pd.Categorical):
        return False
    sample = cells[:: len(cells) // (_LONG // 2)]
    return bool(len(set(sample)) > 0.9 * len(sample))


def as_text(cell: object) -> str:
    """A cell as a person would type it."""
    if isinstance(cell, str):
        return unpadded(cell)
    if cell is None:
        return ""
    if isinstance(cell, float | np.floating):
        return str(cell).removesuffix(".0") if cell == cell else ""
    if isinstance(cell, dt.timedelta):
        minutes, seconds = divmod(cell.total_seconds(), 60)
        return f"{minutes // 60:02.0f}:{minutes % 60:02.0f}:{seconds:09.6f}".removesuffix(".000000")
    return str(cell).removesuffix(" 00:00:00")


def as_floats(cells: Cells) -> NDArray[np.float64] | None:
    """The column as numbers, if the file itself stores every cell as one."""
    stored = pd.api.types.infer_dtype(cells)
    if stored in ("floating", "integer", "mixed-integer-float", "decimal"):
        return np.asarray(cells, dtype=float)
    return None


def texts_in(cells: Cells) -> list[str]:
    """Every text in the column, once or more."""
    held = cells.categories if isinstance(cells, pd.Categorical) else cells
    every: list[Any] = held.tolist()
    if pd.api.types.infer_dtype(held, skipna=False) == "string":
        return every
    return [cell for cell in every if isinstance(cell, str)]


def among(cells: Cells, texts: list[str]) -> Mask:
    if not texts or (isinstance(cells, pd.Categorical) and not cells.categories.isin(texts).any()):
        return np.zeros(len(cells), dtype=bool)
    return np.asarray(pd.Series(cells, dtype=cells.dtype, copy=False).isin(texts))


def column_position(letters: str) -> int:
    """0 for A, 26 for AA."""
    return sum((ord(letter) - 64) * 26**place for place, letter in enumerate(letters[::-1])) - 1


def column_letters(position: int) -> str:
    """A, B, ..., Z, AA, ... for positions from 0."""
    above, letter = divmod(position, 26)
    return (column_letters(above - 1) if above else "") + chr(ord("A") + letter)
