"""Rows of totals, means and the like, which must not be taken for observations."""

import re
from collections.abc import Sequence
from itertools import compress, filterfalse

import numpy as np
from numpy.typing import NDArray

from gpstudio.tables.arithmetic import (
    TAIL,
    are_statistics,
    could_be_totals,
    rounds_to,
    worked_out,
)
from gpstudio.tables.cells import (
    Cells,
    CellType,
    Matrix,
    Vector,
    among,
    as_floats,
    as_text,
    cell_type,
    texts_in,
)
from gpstudio.tables.names import name_key
from gpstudio.tables.numbers import loose_value

_CERTAIN = re.compile(r"合计|总计|小计|共计|总和|grandtotal|sub-?total|(mean|平?均值)±.*")
_TOTAL = re.compile(r"totals?|sum|summe|gesamt|somme|suma|totale|汇总|求和|全部|全[国省市]")
_MEAN = re.compile(r"mean|average|avg|mittel(wert)?|moyenne|promedio|平均[值数]?|均值")
_STATISTIC = re.compile(
    r"median|sd|std|stdev|stddev|standarddeviation|variance|min|max|minimum|maximum"
    r"|stabw|standardabweichung|écart-?type"
    r"|count|rsd|cv|中位数|标准偏?差|方差|最[大小]值|变异系数|计数"
)
_HINT = re.compile(r"汇总|[合小总]计|平均|均值|total|sum|mean|average|avg|mittel|ergebnis", re.I)
_LEVEL_SUMS = re.compile(r"(k\W?|均值)1\n(k\W?|均值)2\n(.*\n)*(r|极差.*)$", re.MULTILINE)
_LONGEST_WORD = 24
_DIGIT = re.compile(r"\d")
_LEADING = 3  # columns that may hold such a word
_KEPT_BY_HAND = 5_000  # rows; longer tables are searched for the known words only


@np.errstate(over="ignore")  # the square of 1e200 is no statistic of anything
def summary_rows(
    columns: Sequence[Cells], numeric: Sequence[bool], rows: NDArray[np.intp]
) -> NDArray[np.intp]:
    """Those of `rows` that sum up the others."""
    if len(rows) < 3 or not any(numeric):
        return rows[:0]
    skipped = np.zeros(len(rows), dtype=bool)
    skipped[_range_analysis_start(columns[0], rows) :] = True
    skipped |= np.isin(rows, _named_rows(columns, numeric, rows[~skipped]))
    if 2 < len(rest := rows[~skipped]) <= _KEPT_BY_HAND:
        hinted = np.zeros(len(rest), dtype=bool)
        for cells in columns[:_LEADING]:
            hinted |= among(cells, list(filter(_HINT.search, set(texts_in(cells)))))[rest]
        skipped[~skipped] = worked_out(_numbers(list(compress(columns, numeric)), rest), hinted)
    return rows[skipped]


def _range_analysis_start(first: Cells, rows: NDArray[np.intp]) -> int:
    """Under an orthogonal design, K1, K2, ..., R follow the last run's number."""
    labels = [name_key(as_text(cell)) for cell in first[rows[-TAIL:]].tolist()]
    for index in range(1, len(labels)):
        if labels[index - 1].isdigit() and _LEVEL_SUMS.match("\n".join(labels[index:])):
            return len(rows) - len(labels) + index
    return len(rows)


def _named_rows(
    columns: Sequence[Cells], numeric: Sequence[bool], rows: NDArray[np.intp]
) -> NDArray[np.intp]:
    """Rows with a word such as "Total" in front, or a last row of sums with none."""
    words = _summary_words(columns[:_LEADING], rows)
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
    measured = list(compress(columns, numeric))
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
        texts = set(filterfalse(_DIGIT.search, texts_in(cells)))
        words = {text: word for text in texts if (word := _summary_word(text))}
        for index in np.flatnonzero(among(cells, list(words))[rows]).tolist():
            row = rows[index]
            word = words[cells[row]]
            # After a sample's name or number, a word is one of its values, as in "S7, Average".
            leads = all(
                cell_type(left[row]) in (CellType.EMPTY, CellType.MARK)
                for left in columns[:position]
            )
            if leads or _CERTAIN.fullmatch(word):
                found.setdefault(index, (position, word))
    return found


def _summary_word(cell: str) -> str | None:
    if len(cell) > _LONGEST_WORD:
        return None
    word = name_key(cell).replace(".", "").rstrip(":")
    return word if any(p.fullmatch(word) for p in (_CERTAIN, _TOTAL, _MEAN, _STATISTIC)) else None


def _borne_out(measured: Sequence[Cells], data: NDArray[np.intp], row: int, word: str) -> bool:
    stated, values = _numbers(measured, np.array([row]))[0], _numbers(measured, data)
    is_total = _TOTAL.fullmatch(word) and could_be_totals(stated, values)
    return bool(is_total) or are_statistics(stated, values, means=bool(_MEAN.fullmatch(word)))


def _is_bare_sum(columns: Sequence[Cells], numeric: Sequence[bool], rows: NDArray[np.intp]) -> bool:
    """A last row with no label, in which every number is the sum of its column."""
    filled = [
        (cells, loose_value(cells[rows[-1]]) if is_numeric else np.nan)
        for cells, is_numeric in zip(columns, numeric, strict=True)
        if cell_type(cells[rows[-1]]) is not CellType.EMPTY
    ]
    # One number alone may be a coincidence, unless it stands where a label has been left out.
    if len(rows) < 5 or (len(filled) < 2 and cell_type(columns[0][rows[-1]]) is not CellType.EMPTY):
        return False
    # Nearly every real row fails on the few rows above it, without a pass over the whole table.
    if not all(stated > _values(cells[rows[-5:-1]]).max(initial=0) for cells, stated in filled):
        return False
    above = [(_values(cells[rows[:-1]]), stated) for cells, stated in filled]
    # Columns in proportion, as on a calibration line, agree by one coincidence.
    if len(above) > 1 and len({tuple((v[:5] / stated).round(6)) for v, stated in above}) == 1:
        return False
    return all(stated > v.max(initial=0) and rounds_to(v.sum(), stated) for v, stated in above)


def _numbers(columns: Sequence[Cells], rows: NDArray[np.intp]) -> Matrix:
    return np.column_stack([_floats(cells[rows]) for cells in columns])


def _floats(cells: Cells) -> Vector:
    stored = as_floats(cells)
    return np.array([*map(loose_value, cells.tolist())], dtype=float) if stored is None else stored


def _values(cells: Cells) -> Vector:
    numbers = _floats(cells)
    return numbers[np.isfinite(numbers)]
