"""Cutting the table out of its sheet: which columns and rows below the header are data."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain, compress

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpstudio.errors import GPStudioError
from gpstudio.locales import Message, message
from gpstudio.tables.cells import (
    Cells,
    CellType,
    Mask,
    among,
    as_text,
    cell_type,
    column_letters,
    texts_in,
)
from gpstudio.tables.fill_down import fill_down
from gpstudio.tables.grid import Body, RawColumn
from gpstudio.tables.header import Header
from gpstudio.tables.names import name_key, some, tidy_name, unique_names
from gpstudio.tables.options import ParseOptions
from gpstudio.tables.summary_rows import find_summaries
from gpstudio.tables.table import SummaryRows

_NOTE = re.compile(
    r"[*#※`](?!\d)|\D{1,30}\d?(: |:$|：| = | =$)|(备?注|说明|notes?|sources?):", re.I
)
_FOOTER_ROWS = 200
_LONGEST_LABEL = 40


@dataclass(frozen=True)
class Region:
    columns: list[RawColumn]
    source_rows: NDArray[np.int64]
    notes: tuple[Message, ...]
    problems: Mapping[str, Message] = field(default_factory=dict)
    fill_down: Mapping[str, bool] = field(default_factory=dict)


def extract_table(body: Body, header: Header, options: ParseOptions) -> Region:
    """The table's own cells. A target, or a column of the first file, is always part of it."""
    names = [*header.names, *[""] * (len(body.columns) - len(header.names))]
    keys = options.wanted_keys
    needed = {position for position, name in enumerate(names) if name_key(name) in keys}
    filled = [_filled(cells) for cells in body.columns]
    kept, notes = _table_columns(names, filled, needed, headed=header.row is not None)
    columns = [body.columns[position] for position in kept]
    numeric = [position in header.numeric for position in kept]
    counts = np.zeros(len(filled[0]), dtype=np.int16)
    for position in kept:
        counts += filled[position]
    if not np.any(counts):
        raise GPStudioError("tables.file.no-rows")

    keep = counts > 0
    others = _other_rows(columns, [names[p] for p in kept], numeric, counts, keep)
    for key, rows in chain(others, _totals(columns, numeric, keep, header, options.summary_rows)):
        if len(rows):
            keep[rows] = False
            notes.append(
                message(f"tables.note.{key}", rows=some((rows + header.start + 1).tolist()))
            )
    if not keep.any():
        raise GPStudioError("tables.file.no-rows")
    notes.extend(_check_fields(body, header, kept, filled, keep))

    final, renamed = unique_names([names[p] or f"column_{p + 1}" for p in kept])
    data = slice(None) if keep.all() else keep
    units = header.units | dict.fromkeys(body.percent, "%")
    raw = [
        RawColumn(name, body.columns[p][data], p, tuple(body.parsed.get(p, ())), units.get(p, ""))
        for name, p in zip(final, kept, strict=True)
    ]
    if merged := [name for name, p in zip(final, kept, strict=True) if p in body.merged]:
        notes.append(message("tables.note.merged", columns=some(merged)))
    done = fill_down(raw, options)
    source_rows = np.flatnonzero(keep) + header.start + 1
    notes = [*header.notes, *notes, *done.notes, *renamed]
    return Region(done.columns, source_rows, tuple(notes), done.questions, done.answers)


def _filled(cells: Cells) -> Mask:
    filled = ~pd.isna(cells)
    if cells.dtype.kind == "O":
        texts = texts_in(cells)
        spaces = [*filter(str.isspace, texts), *([] if all(texts) else [""])]
        filled &= ~among(cells, spaces)
    return np.asarray(filled)


def _table_columns(
    names: list[str], filled: list[Mask], needed: set[int], *, headed: bool
) -> tuple[list[int], list[Message]]:
    counts = [int(np.count_nonzero(mask)) for mask in filled]
    blocks: list[list[int]] = [[]]
    for position, name in enumerate(names):
        if name or counts[position]:
            blocks[-1].append(position)
        elif blocks[-1]:
            blocks.append([])
    main = max(blocks, key=lambda block: sum(counts[position] for position in block))
    height = max((counts[position] for position in main), default=0)

    # A legend is often headed by the very column that it explains.
    in_main = {names[position] for position in main}
    needed = {p for p in needed if names[p] not in in_main and names.index(names[p]) == p}

    def is_legend(block: list[int]) -> bool:
        return not needed.intersection(block) and all(3 * counts[p] <= 2 * height for p in block)

    beside = [p for block in blocks if block is not main and is_legend(block) for p in block]
    beside += [p for p in main if headed and not names[p] and 2 * counts[p] < height]
    kept = sorted({position for block in blocks for position in block}.difference(beside))
    letters = [column_letters(position) for position in sorted(beside)]
    return kept, [message("tables.note.beside", columns=some(letters))] if beside else []


def _other_rows(
    columns: list[Cells],
    names: list[str],
    numeric: list[bool],
    counts: NDArray[np.int16],
    keep: Mask,
) -> Iterator[tuple[str, NDArray[np.intp]]]:
    """Rows that are not data, each kind looked for among the rows that `keep` still holds."""
    used = np.flatnonzero(keep)
    yield "empty-rows", used[0] + np.flatnonzero(~keep[used[0] : used[-1]])
    yield "repeated-header", _repeated_headers(columns, names, keep)
    yield "below", _footer(columns, numeric, counts, keep)


def _totals(
    columns: list[Cells],
    numeric: list[bool],
    keep: Mask,
    header: Header,
    answer: SummaryRows | None,
) -> Iterator[tuple[str, NDArray[np.intp]]]:
    if answer == "keep":
        return
    found = find_summaries(columns, numeric, np.flatnonzero(keep))
    if len(found.doubtful) and answer is None:
        first = found.doubtful[0]
        word = next(text for cells in columns if (text := as_text(cells[first])))
        rows = some((found.doubtful + header.start + 1).tolist())
        raise GPStudioError("tables.file.summary-row", rows=rows, word=word)
    yield "totals", np.union1d(found.proven, found.doubtful)


def _repeated_headers(columns: list[Cells], names: list[str], keep: Mask) -> NDArray[np.intp]:
    named = [(cells, name) for cells, name in zip(columns, names, strict=True) if name]
    if len(named) < 2 or any(cells.dtype.kind != "O" for cells, _ in named):
        return np.empty(0, dtype=np.intp)
    rows = np.flatnonzero(keep)
    for cells, name in named:
        rows = rows[[isinstance(c, str) and tidy_name(c) == name for c in cells[rows].tolist()]]
    return rows


def _footer(
    columns: list[Cells], numeric: list[bool], counts: NDArray[np.int16], keep: Mask
) -> NDArray[np.intp]:
    """Notes under the table: the first of them, and all that follows it."""
    used = np.flatnonzero(keep)
    usual = np.median(counts[used[:_FOOTER_ROWS]]) if len(used) else 0
    first = len(used)
    for index in range(len(used) - 1, max(len(used) - _FOOTER_ROWS, 0), -1):
        row = used[index]
        cells = [column[row] for column in columns]
        types = {cell_type(cell) for cell in compress(cells, numeric)}
        if _is_note(cells, types, after_gap=not counts[row - 1]):
            first = index
        elif counts[row] >= usual or (2 * counts[row] > usual and CellType.TEXT not in types):
            break
    return used[first:]


def _is_note(cells: list[object], in_numeric: set[CellType], *, after_gap: bool) -> bool:
    """`in_numeric` is what the row has in the columns of numbers."""
    texts = [text for cell in cells if (text := as_text(cell))]
    worded = bool(_NOTE.match(texts[0]))
    misplaced, has_values = CellType.TEXT in in_numeric, CellType.VALUE in in_numeric
    if len(cells) == 1:
        return worded and (after_gap or misplaced)
    if has_values:
        sparse = 2 * len(texts) <= len(cells)
        return (worded and misplaced) or (
            after_gap and len(texts) <= 2 and (worded or (misplaced and sparse))
        )
    if len(texts) == 1:
        return after_gap or worded or misplaced or len(texts[0]) > _LONGEST_LABEL
    return bool(in_numeric) and ((after_gap and misplaced) or (worded and (after_gap or misplaced)))


def _check_fields(
    body: Body, header: Header, kept: list[int], filled: list[Mask], keep: Mask
) -> list[Message]:
    """In a text file, a field too many or too few puts values under the wrong names."""
    named = max((p for p in kept if any(header.names[p : p + 1])), default=kept[-1])
    short = []
    for row, fields in body.uneven.items():
        if not keep[row]:
            continue
        if fields <= named:
            short.append(row + header.start + 1)
        elif fields > body.fields and any(mask[row] for mask in filled[body.fields : fields]):
            raise GPStudioError(
                "tables.file.extra-fields",
                row=row + header.start + 1,
                fields=fields,
                names=body.fields,
            )
    if body.cut_off and short == [len(keep) + header.start]:
        raise GPStudioError("tables.file.cut-off", row=short[0])
    return [message("tables.note.short-rows", rows=some(short))] if short else []
