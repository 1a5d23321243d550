"""Finding the header among titles, export details, group names and units."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from gpstudio.errors import GPStudioError
from gpstudio.locales import Message, message
from gpstudio.tables.cells import as_text
from gpstudio.tables.grid import Row
from gpstudio.tables.head import (
    Head,
    is_group_row,
    is_names_row,
    is_units_row,
    replicate_columns,
    spread_right,
)
from gpstudio.tables.names import some
from gpstudio.tables.numbers import loose_value
from gpstudio.tables.units import is_unit

_PREAMBLE_ROWS = 100
_STACKED_ROWS = 3


@dataclass(frozen=True)
class Header:
    row: int | None  # from 0; None where the data start at once
    start: int  # the first row of data
    names: tuple[str, ...]  # by position; "" where a column has none
    units: dict[int, str]  # from a units row, by position
    numeric: frozenset[int]  # the positions of columns that hold mostly numbers or dates
    data_rows: int  # in the head
    notes: tuple[Message, ...]


def find_header(
    rows: Sequence[Row], keys: Collection[str], header_row: int | None
) -> Header | None:
    """The header, or None if there is not one filled cell. `keys` are of names it may hold."""
    head = Head(rows) if rows and len(rows[0]) else None
    if head is None or not head.used:
        return None
    if header_row is None:
        row = _first_table_row(head, keys)
        if not head.holds(row, keys) and _is_data(head, row):
            return _without_header(head, row)
        return _with_header(head, _stack_around(head, row), keys, fixed=None)
    if header_row == 0:
        return _without_header(head, head.used[0])
    if header_row - 1 not in head.used:
        raise GPStudioError("tables.option.header-row", row=header_row)
    stack = [row for row in _stack_around(head, header_row - 1) if row >= header_row - 1]
    return _with_header(head, stack, keys, fixed=header_row - 1)


def _first_table_row(head: Head, keys: Collection[str]) -> int:
    rows = head.wide[:_PREAMBLE_ROWS] or head.used
    best = rows[0]
    for row in rows[1:]:
        if _replaces(head, row, best, keys):
            best = row
    return best


def _replaces(head: Head, row: int, earlier: int, keys: Collection[str]) -> bool:
    """Whether everything from `earlier` up to `row` is preamble, such as "Operator, Li"."""
    numeric = head.numeric_below(row)
    if 2 * head.text[row, numeric].sum() < numeric.sum() or head.texts(row) == head.texts(earlier):
        return False
    named = head.holds(row, keys) > head.holds(earlier, keys)
    after_gap = not head.counts[row - 1]
    if head.counts[row] > head.counts[:row].max():
        return head.words_over_numbers(row) or after_gap or named
    above, below = sum(r < row for r in head.wide), sum(r > row for r in head.wide)
    settled = head.holds(earlier, keys) and head.words_over_numbers(earlier) and not named
    if settled or not head.words_over_numbers(row) or row == earlier + 1:
        return False
    labelled = as_text(head.rows[earlier][0]).endswith((":", "："))
    return named or ((after_gap or labelled) and above < below and head.counts[row] <= 3)


def _is_data(head: Head, row: int) -> bool:
    """Whether the table's first row is data already, and not names."""
    numeric = head.numeric_below(row)
    if head.text[row, numeric].any() or not head.value[row, numeric].any():
        return False
    numbers, following = (_numbers(head, r, numeric) for r in (row, head.used[-1]))
    if (np.isnan(numbers) & head.value[row, numeric] & ~np.isnan(following)).any():
        return False  # bands such as 10-19 over counts
    # Wavelengths, years or positions can be names too, but then they run in order.
    numbers = numbers[~np.isnan(numbers)]
    if not _in_order(numbers):
        return True
    own_word = any(
        all(later[column] != head.rows[row][column] for later in head.rows[row + 1 :])
        for column in np.flatnonzero(head.text[row]).tolist()
    )
    steps = np.diff(numbers)
    return not (
        np.array_equal(numbers, np.arange(len(numeric)))
        or (len(numbers) > 3 and np.allclose(steps, steps[0], rtol=0.05))
        or (len(numbers) > 5 and not _in_order(following))
        or (own_word and (len(numbers) > 4 or (numbers % 1 == 0).all()))
    )


def _numbers(head: Head, row: int, columns: NDArray[np.bool_]) -> NDArray[np.float64]:
    return np.array([loose_value(cell) for cell in compress(head.rows[row], columns)])


def _in_order(numbers: NDArray[np.float64]) -> bool:
    return len(numbers) > 1 and bool(
        (numbers[1:] > numbers[:-1]).all() or (numbers[1:] < numbers[:-1]).all()
    )


def _stack_around(head: Head, row: int) -> list[int]:
    """The adjoining rows that may together make up the header."""
    stack = [row]
    while (
        len(stack) < _STACKED_ROWS and stack[0] > 0 and is_group_row(head, stack[0] - 1, stack[0])
    ):
        stack.insert(0, stack[0] - 1)
    for below in range(row + 1, min(row + _STACKED_ROWS, len(head.rows))):
        if not (is_units_row(head, below) or is_names_row(head, below, above=below - 1)):
            break
        stack.append(below)
    return stack


def _with_header(head: Head, stack: list[int], keys: Collection[str], fixed: int | None) -> Header:
    units = [row for row in stack[1:] if row != fixed and is_units_row(head, row)]
    levels = [row for row in stack if row not in units]
    main = fixed if fixed is not None else _main_level(head, levels, keys)
    names = head.texts(main)
    for level in sorted(levels, key=lambda row: abs(row - main)):
        pairs = zip(names, head.texts(level), head.core, strict=True)
        names = [name or (other if in_table else "") for name, other, in_table in pairs]
    for level in reversed([row for row in levels if row < main]):
        names = _qualify(names, spread_right(head.texts(level)), "{1} {0}")
    measures: dict[int, str] = {}
    for row in units:
        texts = [text.strip("()[]（）") for text in head.texts(row)]
        spread, replicates = spread_right(names), replicate_columns(texts)
        names = [spread[p] if p in replicates else name for p, name in enumerate(names)]
        names = _qualify(names, texts, "{0} ({1})")
        # Numbers under a % are not fractions, as those with a % of their own are.
        measures |= {p: text for p, text in enumerate(texts) if is_unit(text) and text not in "%‰"}
    notes = _skipped(head, stack[0])
    if len(levels) > 1:
        notes.append(message("tables.note.stacked", rows=[row + 1 for row in levels], row=main + 1))
    for row in units:
        listed = some(filter(None, head.texts(row)))
        notes.append(message("tables.note.units-row", row=row + 1, units=listed))
    return replace(_header(head, main, stack[-1] + 1, names, notes), units=measures)


def _main_level(head: Head, levels: list[int], keys: Collection[str]) -> int:
    """The row with the most distinct names; of equals, the one with those wanted, or the first."""

    def merit(row: int) -> tuple[int, int]:
        return len(set(filter(None, head.texts(row)))), head.holds(row, keys)

    best = max(levels, key=merit)
    # Names that repeat under their groups (mean, sd, mean, sd) are still the names.
    gaps = head.core & ~head.filled[best]
    return max((row for row in levels if row > best and head.filled[row, gaps].any()), default=best)


def _qualify(names: list[str], details: list[str], pattern: str) -> list[str]:
    counts = Counter(names)
    return [
        pattern.format(name, detail)
        if name and detail not in ("", name) and counts[name] > 1
        else name
        for name, detail in zip(names, details, strict=True)
    ]


def _without_header(head: Head, start: int) -> Header:
    notes = [*_skipped(head, start), message("tables.note.no-header")]
    return _header(head, None, start, [""] * len(head.core), notes)


def _header(
    head: Head, row: int | None, start: int, names: list[str], notes: list[Message]
) -> Header:
    numeric = frozenset(np.flatnonzero(head.numeric_below(start - 1)).tolist())
    return Header(
        row, start, tuple(names), {}, numeric, sum(r >= start for r in head.used), tuple(notes)
    )


def _skipped(head: Head, first: int) -> list[Message]:
    rows = [row + 1 for row in head.used if row < first]
    return [message("tables.note.above", rows=some(rows))] if rows else []
