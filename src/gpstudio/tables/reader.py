"""The one way in for every table."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from gpstudio.tables.table import DateOrder, DecimalMark, Kind, Table


def read_table(
    path: str | os.PathLike[str],
    *,
    target: str | Sequence[str] | None = None,
    sheet: str | int | None = None,
    header_row: int | None = None,
    encoding: str | None = None,
    sep: str | None = None,
    decimal: DecimalMark | None = None,
    date_order: DateOrder | None = None,
    missing: str | float | Sequence[str | float] | None = None,
    categorical: Sequence[str] = (),
    kinds: Mapping[str, Kind] | None = None,
    labels: Mapping[str, Sequence[object]] | None = None,
    strict: bool = True,
) -> Table:
    if Path(path).suffix in (".csv", ".tsv", ".txt"):
        frame = pd.read_csv(path, sep=sep or ",", encoding=encoding)
    else:
        frame = pd.read_excel(path, sheet_name=sheet or 0, engine="calamine")
    return Table(frame, np.arange(len(frame)) + 2, header_row=1)


def table_from_frame(
    frame: pd.DataFrame,
    *,
    decimal: DecimalMark | None = None,
    date_order: DateOrder | None = None,
    missing: str | float | Sequence[str | float] | None = None,
    categorical: Sequence[str] = (),
    kinds: Mapping[str, Kind] | None = None,
    labels: Mapping[str, Sequence[object]] | None = None,
    strict: bool = True,
) -> Table:
    return Table(frame.rename(columns=str).reset_index(drop=True), np.arange(len(frame)) + 1)
