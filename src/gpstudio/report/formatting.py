"""Numbers and users' text, made fit to show."""

import math
import re
import unicodedata
from collections.abc import Iterable
from datetime import datetime, time
from functools import lru_cache
from itertools import zip_longest

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from gpstudio.report.blocks import Table

DASH = "–"  # stands for a value that does not exist
SIGNIFICANT = 4
_BELOW_ONE = 0.99  # a score that reaches 1 keeps the decimals of those that do not

_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_BREAKS = re.compile(r"[\t\n\r\u2028\u2029]+")
# XML forbids these, and no font draws them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def printable(value: object) -> str:
    """The text on one line, with control characters spelled out as `\\x07`."""
    one_line = _BREAKS.sub(" ", str(value))
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], one_line)


def width(text: str) -> int:
    """Length in Latin letters; a Chinese character takes two."""
    if text.isascii():
        return len(text)
    return sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in text)


def shorten(value: object, limit: int) -> str:
    """Cut from the middle, as long names tend to differ at one end or the other."""
    text = printable(value)
    if width(text) <= limit:
        return text
    tail = _prefix(text[::-1], (limit - 2) // 2)[::-1]
    return f"{_prefix(text, limit - 2 - width(tail))}…{tail}"


def shorten_all(values: Iterable[object], limit: int) -> list[str]:
    """Names that would become alike lose their common start instead, so that they still differ."""
    names = [printable(value) for value in values]
    alike: dict[str, list[str]] = {}
    for name in names:
        alike.setdefault(shorten(name, limit), []).append(name)
    labels: dict[str, str] = {}
    for short, group in alike.items():
        shared = _first_difference(group) - 2 if limit > 8 else 0
        if shared > 0:
            rests = shorten_all((name[shared:] for name in group), limit - 2)
            labels.update(zip(group, (f"…{rest}" for rest in rests), strict=True))
        else:
            labels.update(dict.fromkeys(group, short))
    return [labels[name] for name in names]


def _first_difference(names: list[str]) -> int:
    columns = enumerate(zip_longest(*names))
    return next((place for place, letters in columns if len(set(letters)) > 1), 0)


def wrap(value: object, limit: int) -> str:
    """At most two lines of about `limit` letters."""
    text = shorten(value, 2 * limit)
    if width(text) <= limit:
        return text
    middle = len(_prefix(text, (width(text) + 1) // 2))
    gaps = [match.start() for match in re.finditer(r"(?<=[ _/，、）])|(?=[(（])", text)]
    fitting = [gap for gap in gaps if max(width(text[:gap]), width(text[gap:])) <= limit + 2]
    cut = min(fitting, key=lambda gap: abs(gap - middle), default=middle)
    return f"{text[:cut].rstrip()}\n{text[cut:].lstrip()}"


def _prefix(text: str, limit: int) -> str:
    text = text[:limit]
    while width(text) > limit:
        text = text[:-1]
    return text


def decimals(size: float) -> int | None:
    """Decimal places for a number of this size, or None where it needs an exponent."""
    size = abs(size)
    if size == 0 or not math.isfinite(size):
        return SIGNIFICANT
    if not 1e-3 <= size < 1e9:
        return None
    if size < 0.01:
        return SIGNIFICANT + 1
    return min(max(SIGNIFICANT - 1 - math.floor(math.log10(size)), 0), SIGNIFICANT)


def typical_size(values: ArrayLike) -> float:
    """The size that sets the decimals of a row or column of a table."""
    numbers = np.asarray(values, dtype=float)
    finite = numbers[np.isfinite(numbers)]
    if not finite.any():
        return 0.0
    largest = float(np.abs(finite).max())
    usual = min(largest, 3 * float(np.median(np.abs(finite))))
    size = max(usual, largest / 30, min(largest, 0.01))
    if size <= 1:
        return min(size, _BELOW_ONE)
    # More decimals where they alone tell the values apart, as in 1000.01 and 1000.02.
    spread = float(np.ptp(finite))
    return min(size, max(10 * spread, _BELOW_ONE)) if spread > 1e-9 * largest else size


def sizes(table: Table, values: pd.Series) -> list[float | None]:
    """For each cell of one column, the size that rounds it; None where that is its own."""
    if table.rounding == "row":
        return _row_sizes(table)
    alike = table.rounding == "column" and values.dtype.kind == "f"
    return [typical_size(values) if alike else None] * len(values)


@lru_cache(maxsize=1)  # each column asks in turn
def _row_sizes(table: Table) -> list[float | None]:
    rows = table.frame.itertuples(index=False)
    return [typical_size([cell for cell in row if isinstance(cell, float)]) for row in rows]


def number(value: float | None, size: float | None = None) -> str:
    """About four significant digits, or the decimals of `size` to line up with a column."""
    if value is None or math.isnan(value):
        return DASH
    places = decimals(value if size is None else size)
    if places is not None:
        return f"{value:z.{places}f}".replace("-", "−")
    digits, _, power = f"{value:.{SIGNIFICANT - 1}e}".partition("e")
    tail = f"×10{str(int(power)).translate(_RAISED)}" if power and value else ""
    return digits.replace("-", "−") + tail


def brief(value: float, digits: int = SIGNIFICANT) -> str:
    """As `number`, but without padding: 140, not 140.0."""
    if value and decimals(value) is None:
        return number(value)
    digits = max(digits, len(f"{abs(value):.0f}"))
    return np.format_float_positional(value, digits, fractional=False, trim="-").replace("-", "−")


def p_value(value: float | None) -> str:
    return (
        DASH
        if value is None or math.isnan(value)
        else f"{value:.3f}"
        if value >= 1e-3
        else "<0.001"
    )


def percent(share: float | None, places: int = 1) -> str:
    if share is None or math.isnan(share):
        return DASH
    return f"{share:z.{places}%}".replace("-", "−")


def cell_text(value: object, size: float | None = None) -> str:
    """Any cell of a table, as a page or a document shows it."""
    if pd.isna(value):
        return DASH
    if isinstance(value, float | np.floating):
        return number(float(value), size)
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return printable(value)
