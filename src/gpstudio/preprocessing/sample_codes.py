"""Columns that say which sample or patient a row was measured on.

A category is something that a new row may share with the training rows: a catalyst, a variety.
A code is not, so a model must be tested on codes that it has not seen.
"""

import re
from typing import Any

import numpy as np
import pandas as pd

from gpstudio.preprocessing.cells import Floats, Ints, RawTable, content_of, read_labels

_SUFFIX = r"id|no|nr|code|编号|编码|代码|序号"
_NAMED = rf" ?({_SUFFIX}|number|name|号|名|名称|姓名)?"
_SUBJECT = re.compile(
    r"(patient|subject|participant|person|individual|donor|animal|mouse|rat"
    rf"|患者|病人|病例|受试者|被试|个体){_NAMED}|姓名|住院号|病历号|学号"
)
_SAMPLE = re.compile(rf"(sample|specimen|样品|样本|试样|试件){_NAMED}")
_IDENTIFIER = re.compile(r"(.* )?(id|uid)|.+ (no|nr)|.*(编号|序号)|[^a-z]+id")
_FEWEST_SUBJECTS = 8
_MANY_LEVELS, _FEW_ROWS = 20, 10


def sample_codes(X: Any) -> dict[str, Ints]:
    """Each column of repeating codes, with the (n,) code of each row, or -1 for a blank."""
    table = RawTable.of(X)
    found = {}
    for j in range(table.source.shape[1]):
        name = f"x{j}" if table.names is None else table.names[j]
        words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name).strip().lower()
        subject, sample, identifier = (n.fullmatch(words) for n in (_SUBJECT, _SAMPLE, _IDENTIFIER))
        named = subject or sample or identifier
        if not named and (table.matrix is not None or not _is_text(table, j)):
            continue
        codes = _codes(table, j)
        sizes = np.bincount(codes[codes >= 0])
        if len(sizes) < _FEWEST_SUBJECTS or sizes.max() == 1 or _is_fractional(table, j):
            continue
        # A "sample" with a long series of rows is a material, and new rows may well be of it.
        few, many = sizes.mean() <= _FEW_ROWS, len(sizes) >= _MANY_LEVELS
        by_name = subject or (few and (sample or (many and identifier)))
        if by_name or (few and many and _repeats_samples(table, j, codes, sizes)):
            found[name] = codes
    return found


def _is_text(table: RawTable, position: int) -> bool:
    return content_of(table.cells(position), "") in ("text", "mixed")


def _is_fractional(table: RawTable, position: int) -> bool:
    cells = table.cells(position)
    return bool(cells.dtype.kind == "f" and (cells % 1 > 0).any())


def _codes(table: RawTable, position: int) -> Ints:
    codes, labels = read_labels(table.cells(position), "")
    spellings = pd.factorize(np.array([label or None for label in labels], dtype=object))[0]
    return np.asarray(spellings[codes])


def _repeats_samples(table: RawTable, position: int, codes: Ints, sizes: Ints) -> bool:
    """Whether many small levels, under a name that says nothing, are samples and no category.

    Samples are measured about equally often, or carry a number of their own, such as an age.
    A factor of a design has equal counts too, but meets the same few settings at every level.
    """
    if sizes.max() > len(codes) / 10:
        return False
    known = codes >= 0
    others = [j for j in range(table.source.shape[1]) if j != position]
    for j in others:
        if content_of(cells := table.cells(j), "") == "number":
            values = pd.Series(cells).to_numpy(np.float64, na_value=np.nan)
            if _is_constant_within(values[known], codes[known], sizes):
                return True
    if sizes.var() > sizes.mean() / 4 or sizes.mean() < 1.5:  # drawn at random, the two are equal
        return False
    return any(2 * len(pd.unique(table.cells(j))) > len(sizes) for j in others)


def _is_constant_within(values: Floats, codes: Ints, sizes: Ints) -> bool:
    within = values - (np.bincount(codes, values) / sizes)[codes]
    freedom = len(values) - len(sizes)
    return bool(freedom >= _FEW_ROWS and within @ within / freedom < 0.1 * values.var())
