"""Rows of totals, means and the like, which must not be taken for observations."""

import math
import re
from collections.abc import Sequence
from itertools import compress, filterfalse

import numpy as np
from numpy.typing import NDArray

from gpstudio.tables.cells import Cells, Sort, among, as_floats, as_text, sort_of, texts_in
from gpstudio.tables.names import name_key
from gpstudio.tables.numbers import last_digit, loose_value

Vector = NDArray[np.float64]

_CERTAIN = re.compile(r"合计|总计|小计|共计|总和|grandtotal|sub-?total|(mean|平?均值)±.*")
_TOTAL = re.compile(r"totals?|sum|summe|gesamt|somme|suma|totale|汇总|求和|全部|全[国省市]")
_STATISTIC = re.compile(
    r"mean|average|avg|median|sd|std|stdev|stddev|standarddeviation|variance|min|max|minimum|maximum"
    r"|mittel(wert)?|stabw|standardabweichung|moyenne|écart-?type|media|promedio"
    r"|count|rsd|cv|平均[值数]?|均值|中位数|标准偏?差|方差|最[大小]值|变异系数|计数"
)
_LEVEL_SUMS = re.compile(r"(k\W?|均值)1\n(k\W?|均值)2\n(.*\n)*(r|极差.*)$", re.MULTILINE)
_LONGEST_WORD = 24
_DIGIT = re.compile(r"\d")
_TAIL = 20  # rows in which a block of statistics may start
_TYPED_BY_HAND = 5_000  # rows; longer tables are searched for the known words only
_COINCIDENCE = 1e-4


def summary_rows(
    columns: Sequence[Cells], numeric: Sequence[bool], rows: NDArray[np.intp]
) -> NDArray[np.intp]:
    """Those of `rows` that sum up the others."""
    if len(rows) < 3 or not any(numeric):
        return rows[:0]
    first, end = _extent_of_data(columns, numeric, rows)
    return np.hstack([rows[:first], _named_rows(columns, numeric, rows[first:end]), rows[end:]])


def _extent_of_data(
    columns: Sequence[Cells], numeric: Sequence[bool], rows: NDArray[np.intp]
) -> tuple[int, int]:
    """The slice of `rows` between a total on top and statistics below, whatever their names."""
    if len(rows) > _TYPED_BY_HAND:
        return 0, len(rows)
    labels = [as_text(cell) for cell in columns[0][rows].tolist()]
    tail = range(max(4, len(rows) - _TAIL), len(rows))
    for index in tail:
        # The range analysis under an orthogonal design: K1, K2, ..., R after the last run.
        if labels[index - 1].isdigit() and _LEVEL_SUMS.match(
            "\n".join(map(name_key, labels[index:]))
        ):
            return 0, index
    lone = [i for i in (0, *tail) if labels.count(labels[i]) == 1 and _is_wording(labels[i])]
    if not lone:
        return 0, len(rows)
    numbers = np.column_stack([_numbers(cells[rows]) for cells in compress(columns, numeric)])
    end = next((i for i in lone if i and _sums_up(numbers[i], numbers[:i])), len(rows))
    return int(lone[0] == 0 and _sums_up(numbers[0], numbers[1:end])), end


def _is_wording(label: str) -> bool:
    return bool(label) and not any(map(str.isdigit, label))


def _sums_up(row: Vector, data: NDArray[np.float64]) -> bool:
    """Whether most of the row's numbers are sums or means, to more digits than luck gives."""
    chances = []
    for stated, column in zip(row.tolist(), data.T, strict=True):
        values = column[np.isfinite(column)]
        if np.isfinite(stated) and len(values) > 3 and (spread := values.std()):
            agrees = _rounds_to(values.sum(), stated) or _rounds_to(values.mean(), stated)
            chances.append(min(1, 3 * last_digit(np.array([stated])) / spread) if agrees else None)
    agreed = [chance for chance in chances if chance is not None]
    return 2 * len(agreed) > len(chances) and math.prod(agreed) < _COINCIDENCE


def _named_rows(
    columns: Sequence[Cells], numeric: Sequence[bool], rows: NDArray[np.intp]
) -> NDArray[np.intp]:
    """Rows with a word such as "Total" in front, or a last row of sums with none."""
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
                sort_of(left[row]) in (Sort.EMPTY, Sort.MARK) for left in columns[:position]
            )
            if leads or _CERTAIN.fullmatch(word):
                found.setdefault(index, (position, word))
    return found


def _summary_word(cell: str) -> str | None:
    if len(cell) > _LONGEST_WORD:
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
    above = [(_values(cells[rows[:-1]]), stated) for cells, stated in filled]
    # Columns in proportion, as on a calibration line, agree by one coincidence.
    if len(above) > 1 and len({tuple((v[:5] / stated).round(6)) for v, stated in above}) == 1:
        return False
    return all(stated > v.max(initial=0) and _rounds_to(v.sum(), stated) for v, stated in above)


def _numbers(cells: Cells) -> Vector:
    stored = as_floats(cells)
    return np.array([*map(loose_value, cells.tolist())], dtype=float) if stored is None else stored


def _values(cells: Cells) -> Vector:
    numbers = _numbers(cells)
    return numbers[np.isfinite(numbers)]


def _rounds_to(exact: float, stated: float) -> bool:
    return bool(np.isclose(exact, stated, rtol=1e-9)) or any(
        abs(exact - stated) <= 0.51 * 10.0**-digits and abs(exact - stated) < 0.05 * abs(exact)
        for digits in range(7)
        if round(stated, digits) == stated
    )
