"""Columns that affect the results but are not chosen, such as the batch or the humidity."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gpstudio.bayesopt.expressions import Vocabulary
from gpstudio.bayesopt.roles import is_batch
from gpstudio.bayesopt.variables import find_levels
from gpstudio.engine.arrays import Vector
from gpstudio.errors import GPStudioError
from gpstudio.locales import Message, message
from gpstudio.tables.table import kind_of


@dataclass(frozen=True)
class Context:
    column: str
    value: object  # in the suggestions; None for a date, which the experimenter fills in
    so_far: Vector  # (rows,) as numbers
    coming: float  # `value` as a number
    sequence: bool  # a batch or a date: it shifts the results, and favours no setting
    category: bool = False

    @classmethod
    def of(cls, cells: pd.Series, fixed: str | None, words: Vocabulary) -> "Context":
        """A sequence goes on to its next value. Anything else keeps its last, unless `fixed`."""
        name, kind = str(cells.name), kind_of(cells)
        if not cells.count():
            raise GPStudioError("experiments.option.empty-context", column=name)
        sequence = kind == "date" or is_batch(cells)
        cells = cells.ffill().bfill() if sequence else cells
        known = cells.dropna().unique().tolist()
        value = None if kind == "date" else _next(cells) if sequence else cells.dropna().iloc[-1]
        if fixed is not None and kind != "date":
            value = (
                words.number(fixed, name) if kind == "number" else next(find_levels(fixed, known))
            )
        if kind == "number" and not sequence:
            return cls(name, value, cells.to_numpy(float), float(str(value)), sequence)
        order = {each: k for k, each in enumerate(known if kind == "category" else sorted(known))}
        so_far = np.array([order.get(cell, np.nan) for cell in cells.tolist()], dtype=float)
        return cls(name, value, so_far, order.get(value, len(order)), sequence, not sequence)

    @property
    def note(self) -> Message:
        key = "date" if self.value is None else "context"
        return message(f"experiments.note.{key}", column=self.column, value=self.value)


def _next(cells: pd.Series) -> object:
    """4 after 3, and B04 after B03. A name with no number cannot be continued."""
    if kind_of(cells) == "number":
        return int(cells.max()) + 1
    if not (parts := re.fullmatch(r"(.*?)(\d{1,9})(\D*)", str(cells.unique()[-1]))):
        return None
    return f"{parts[1]}{int(parts[2]) + 1:0{len(parts[2])}}{parts[3]}"
