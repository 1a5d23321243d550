"""Rows of totals, means and the like. A name suggests one; only its numbers prove it."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress, filterfalse

import numpy as np
from numpy.typing import NDArray

from gpstudio.tables.arithmetic import (
    TAIL,
    are_statistics,
    are_totals,
    exceeds,
    rounds_to,
    statistics_at_ends,
    subtotals,
)
from gpstudio.tables.cells import (
    Cells,
    CellType,
    Mask,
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

Rows = NDArray[np.intp]

_NEVER_A_LABEL = re.compile(r"合计|总计|小计|共计|总和|grandtotal|(mean|平?均值)±.*")
_TOTAL = re.compile(
    r"totals?|sub-?total|sum|summe|gesamt|somme|suma|totale|汇总|求和|全部|全[国省市]"
)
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
_ENDS = 500  # rows
_KEPT_BY_HAND = 5_000  # rows; longer tables are searched for the known words only


@dataclass(frozen=True)
class Summaries:
    proven: Rows
    doubtful: Rows  # named and placed like summaries, with numbers that do not add up


@np.errstate(over="ignore")  # the square of 1e200 is no statistic of anything
def find_summaries(columns: Sequence[Cells], numeric: Sequence[bool], rows: Rows) -> Summaries:
    """Those of `rows` that sum up the others."""
    if len(rows) < 3 or not any(numeric):
        return Summaries(rows[:0], rows[:0])
    rows, analysis = np.split(rows, [_range_analysis_start(columns[0], rows)])
    words = _summary_words(columns[:_LEADING], rows)
    found = np.zeros(len(rows), dtype=bool)
    found[-1] = not words and _is_bare_sum(columns, numeric, rows)
    by_hand, doubtful = len(rows) <= _KEPT_BY_HAND, []
    if words or by_hand:
        numbers = np.column_stack([_floats(cells[rows]) for cells in compress(columns, numeric)])
        hinted = np.isin(np.arange(len(rows)), list(words))
        for cells in columns[:_LEADING] if by_hand else ():
            hinted |= among(cells, list(filter(_HINT.search, set(texts_in(cells)))))[rows]
        found |= subtotals(numbers, hinted)
        found |= _named_at_ends(numbers, words, found)
        if by_hand and (~found).sum() > 2:
            found[~found] = statistics_at_ends(numbers[~found])
        # In a column of numbers, no such word can be a label.
        misplaced = _summary_words(columns[:1], rows) if words and numeric[0] else {}
        doubtful = sorted(
            {*_doubtful(numbers, words, found), *(i for i in misplaced if not found[i])}
        )
    return Summaries(np.append(rows[found], analysis), rows[doubtful])


def _range_analysis_start(first: Cells, rows: Rows) -> int:
    """Under an orthogonal design, K1, K2, ..., R follow the last run's number."""
    labels = [name_key(as_text(cell)) for cell in first[rows[-TAIL:]].tolist()]
    for index in range(1, len(labels)):
        if labels[index - 1].isdigit() and _LEVEL_SUMS.match("\n".join(labels[index:])):
            return len(rows) - len(labels) + index
    return len(rows)


def _summary_words(columns: Sequence[Cells], rows: Rows) -> dict[int, str]:
    """By index into `rows`, the word such as "Total" that the row starts with."""
    found: dict[int, str] = {}
    for position, cells in enumerate(columns):
        if cells.dtype.kind != "O":
            continue
        # Subtotals, if there are any, also show near the ends of a long table.
        ends = cells[np.r_[rows[:_ENDS], rows[-_ENDS:]]] if len(rows) > _KEPT_BY_HAND else cells
        texts = set(filterfalse(_DIGIT.search, texts_in(ends)))
        words = {text: word for text in texts if (word := _summary_word(text))}
        for index in np.flatnonzero(among(cells, list(words))[rows]).tolist():
            row = rows[index]
            word = words[cells[row]]
            # After a sample's name or number, a word is one of its values, as in "S7, Average".
            before = {cell_type(left[row]) for left in columns[:position]}
            if before <= {CellType.EMPTY, CellType.MARK} or _NEVER_A_LABEL.fullmatch(word):
                found.setdefault(index, word)
    return found


def _summary_word(cell: str) -> str | None:
    if len(cell) > _LONGEST_WORD:
        return None
    word = name_key(cell).replace(".", "").rstrip(":")
    patterns = (_NEVER_A_LABEL, _TOTAL, _MEAN, _STATISTIC)
    return word if any(pattern.fullmatch(word) for pattern in patterns) else None


def _named_at_ends(numbers: Matrix, words: dict[int, str], found: Mask) -> Mask:
    """The first row, or a block at the bottom, if the other rows bear its name out.

    A word that recurs, such as "total" beside "partial", is a label.
    """
    uses = Counter(word for index, word in words.items() if not found[index])
    once = {index for index, word in words.items() if uses[word] == 1 and not found[index]}
    proven = np.zeros(len(numbers), dtype=bool)
    end = len(numbers)
    while end > 2 and (end - 1 in once or found[end - 1]):
        end -= 1
    for start in sorted(once.intersection(range(end, len(numbers)))):
        if _is_borne_out(numbers[start], numbers[:start][~found[:start]], words[start]):
            proven[start:] = True
            break
    if 0 in once:
        proven[0] = _is_borne_out(numbers[0], numbers[1:][~(found | proven)[1:]], words[0])
    return proven


def _is_borne_out(row: Vector, data: Matrix, word: str) -> bool:
    if _TOTAL.fullmatch(word) or _NEVER_A_LABEL.fullmatch(word):
        # With no number in it, such a row holds nothing that could be lost.
        empty = bool(np.isnan(row).all())
        return empty or are_totals(row, data) or are_statistics(row, data, means=True)
    return are_statistics(row, data, means=bool(_MEAN.fullmatch(word)))


def _doubtful(numbers: Matrix, words: dict[int, str], found: Mask) -> list[int]:
    """Unproven rows under a word that is no label, or called totals and far above the rest."""
    doubtful = []
    for word in set(words.values()):
        named = [index for index, each in words.items() if each == word and not found[index]]
        if _TOTAL.fullmatch(word) and named:
            others = np.delete(numbers, [*words, *np.flatnonzero(found)], axis=0)
            large = [exceeds(numbers[index], others) for index in named[:TAIL]]
            doubtful += named if 2 * sum(large) > len(large) else []
        elif _NEVER_A_LABEL.fullmatch(word):
            doubtful += named
    return doubtful


def _is_bare_sum(columns: Sequence[Cells], numeric: Sequence[bool], rows: Rows) -> bool:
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


def _floats(cells: Cells) -> Vector:
    stored = as_floats(cells)
    return np.array([*map(loose_value, cells.tolist())], dtype=float) if stored is None else stored


def _values(cells: Cells) -> Vector:
    numbers = _floats(cells)
    return numbers[np.isfinite(numbers)]
