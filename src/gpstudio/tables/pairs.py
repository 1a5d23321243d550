"""Columns with two numbers in each cell, such as a blood pressure of 180/90."""

import re

import numpy as np

from gpstudio.tables.cells import halfwidth
from gpstudio.tables.dates import date_parts
from gpstudio.tables.factorized import FactorizedColumn
from gpstudio.tables.inputs import is_id_name

_AMOUNT = r"((?:0|[1-9][0-9]{0,5})(?:[.,][0-9]+)?)"
_PAIR = re.compile(rf"{_AMOUNT} ?/ ?{_AMOUNT}(?: ?[A-Za-z]{{1,5}})?")
_FEW_LEVELS = 8  # so few, such as the ratios 70/30 and 50/50, serve as categories
_SAMPLE = 300


def part_names(name: str) -> tuple[str, str]:
    return f"{name}_1", f"{name}_2"


def holds_pairs(column: FactorizedColumn) -> bool:
    texts = [text for text in column.texts[:_SAMPLE] if text not in column.blanks]
    if not any("/" in halfwidth(text) for text in texts[:5]) or is_id_name(column.name):
        return False
    pairs = sum(bool(_PAIR.fullmatch(halfwidth(t))) for t in texts)
    never_repeat = 3 < len(texts) <= _FEW_LEVELS and column.counts[column.filled].max() == 1
    is_month = any(map(date_parts, texts))
    return pairs >= 0.9 * len(texts) and (len(texts) > _FEW_LEVELS or never_repeat) and not is_month


def split_pairs(column: FactorizedColumn) -> list[FactorizedColumn]:
    """A cell that is no pair goes to both columns, where it is a blank or is named as a stray."""
    texts, codes = column.all_as_text
    found = [_PAIR.fullmatch(halfwidth(text)) for text in texts]
    halves = [
        pair.groups() if pair else (text, text) if text in column.blanks else (f"{text} (?/?)",) * 2
        for text, pair in zip(texts, found, strict=True)
    ]
    cells = np.array([*halves, (None, None)], dtype=object)[codes]
    return [column.with_cells(name, cells[:, k]) for k, name in enumerate(part_names(column.name))]
