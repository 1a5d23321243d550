"""Rows of totals, means and the like, which must not be taken for observations."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from gpstudio.tables.cells import Cells, Sort, among, as_floats, distinct, sort_of
from gpstudio.tables.names import name_key
from gpstudio.tables.numbers import loose_value

Vector = NDArray[np.float64]

_CERTAIN = re.compile(r"合计|总计|小计|共计|总和|grandtotal|sub-?total")
_TOTAL = re.compile(r"totals?|sum|summe|gesamt|汇总|求和|全部")
_STATISTIC = re.compile(
    r"mean|average|avg|median|sd|std|stdev|stddev|standarddeviation|variance|min|max|minimum|maximum"
    r"|count|rsd|cv|平均[值数]?|均值|中位数|标准偏?差|方差|最[大小]值|变异系数|计数"
)
_LONGEST_WORD = 24


def summary_rows(
    columns: Sequence[Cells], numeric: Sequence[bool], rows: NDArray[np.intp]
) -> NDArray[np.intp]:
    """Those of `rows` that sum up the others."""
    if len(rows) < 3 or not any(numeric):
        return rows[:0]
    words = _summary_words(columns[:3], rows)
    # "Average" and "Max" can be real labels: in a text column the numbers must bear them out.
    certain = {
        index
        for index, (position, word) in words.items()
        if _CERTAIN.fullmatch(word) or numeric[position]
    }
    end = len(rows)
    while end - 1 in words and end > 2:
        end -= 1
    elsewhere = {word for index, (_, word) in words.items() if index < end}
    measured = [cells for cells, is_numeric in zip(columns, numeric, strict=True) if is_numeric]
    tail = [index for index in range(end, len(rows)) if words[index][1] not in elsewhere]
    data = np.delete(rows[:end], [index for index in certain if index < end]) if tail else rows
    if any(i in certain or _borne_out(measured, data, rows[i], words[i][1]) for i in tail):
        certain.update(tail)
    elif not certain and _is_bare_sum(columns, numeric, rows):
        certain.add(len(rows) - 1)
    return rows[sorted(certain)]


def _summary_words(columns: Sequence[Cells], rows: NDArray[np.intp]) -> dict[int, tuple[int, str]]:
    """By index into `rows`: the column that holds such a word, and the word."""
    found: dict[int, tuple[int, str]] = {}
    for position, cells in enumerate(columns):
        if cells.dtype.kind != "O":
            continue
        words = {text: word for text in distinct(cells) if (word := _summary_word(text))}
        for index in np.flatnonzero(among(cells, list(words))[rows]).tolist():
            row = rows[index]
            word = words[cells[row]]
            # After a sample's name or number, a word is one of its values, as in "S7, Average".
            leads = all(
                sort_of(left[row]) in (Sort.EMPTY, Sort.MARK) for left in columns[:position]
            )
            if leads or _CERTAIN.fullmatch(word):
                found.setdefault(index, (position, word))
    return found


def _summary_word(cell: object) -> str | None:
    if not isinstance(cell, str) or len(cell) > _LONGEST_WORD or cell[-1:].isdigit():
        return None
    word = name_key(cell).replace(".", "").rstrip(":")
    return word if any(p.fullmatch(word) for p in (_CERTAIN, _TOTAL, _STATISTIC)) else None


def _borne_out(measured: Sequence[Cells], data: NDArray[np.intp], row: int, word: str) -> bool:
    agree = []
    for cells in measured:
        stated, values = loose_value(cells[row]), _values(cells[data])
        if np.isnan(stated) or len(values) < 2:
            continue
        if _TOTAL.fullmatch(word) and (stated > values.max() or _rounds_to(values.sum(), stated)):
            return True
        agree.append(any(_rounds_to(exact, stated) for exact in _statistics(values)))
    return 2 * sum(agree) > len(agree)


def _statistics(values: Vector) -> list[float]:
    spreads = [values.std(), values.std(ddof=1), values.var(ddof=1)]
    return [len(values), values.sum(), values.mean(), *np.quantile(values, [0, 0.5, 1]), *spreads]


def _is_bare_sum(columns: Sequence[Cells], numeric: Sequence[bool], rows: NDArray[np.intp]) -> bool:
    """A last row with no label, in which every number is the sum of its column."""
    filled = [
        (cells, loose_value(cells[rows[-1]]) if is_numeric else np.nan)
        for cells, is_numeric in zip(columns, numeric, strict=True)
        if sort_of(cells[rows[-1]]) is not Sort.EMPTY
    ]
    # One number alone may be a coincidence, unless it stands where a label has been left out.
    if len(rows) < 5 or (len(filled) < 2 and sort_of(columns[0][rows[-1]]) is not Sort.EMPTY):
        return False
    # Nearly every real row fails on the few rows above it, without a pass over the whole table.
    if not all(stated > _values(cells[rows[-5:-1]]).max(initial=0) for cells, stated in filled):
        return False
    above = ((_values(cells[rows[:-1]]), stated) for cells, stated in filled)
    return all(stated > v.max(initial=0) and _rounds_to(v.sum(), stated) for v, stated in above)


def _values(cells: Cells) -> Vector:
    values = as_floats(cells)
    if values is None:
        values = np.array([loose_value(cell) for cell in cells.tolist()], dtype=float)
    return values[np.isfinite(values)]


def _rounds_to(exact: float, stated: float) -> bool:
    return bool(np.isclose(exact, stated, rtol=1e-9)) or any(
        abs(exact - stated) <= 0.51 * 10.0**-digits and abs(exact - stated) < 0.05 * abs(exact)
        for digits in range(7)
        if round(stated, digits) == stated
    )
