"""Reading a user's data, and finding a safe place for what is written beside it."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import pandas as pd

from gpstudio.atomic_write import check_writable
from gpstudio.errors import GPStudioError
from gpstudio.options import LAYOUT_FIELDS, ReadOptions
from gpstudio.preprocessing import as_pandas
from gpstudio.tables import Schema, Table, read_table, table_from_frame
from gpstudio.tables.names import COMMAS, split_names

Data: TypeAlias = str | os.PathLike[str] | pd.DataFrame
Settings = TypeVar("Settings", bound=ReadOptions)

_FILES_ONLY = (*LAYOUT_FIELDS, "fill_down", "summary_rows", "unmeasured")


def read_data(data: Data, options: ReadOptions, **hints: Any) -> Table:
    """Read a file or a DataFrame. A column that is unsafe to read stops only the work that uses it.

    `hints` are further keywords of `read_table`.
    """
    arguments: dict[str, Any] = options.for_reader() | hints | {"strict": False}
    if isinstance(data, str | os.PathLike):
        return read_table(data, **arguments)
    if not isinstance(frame := as_pandas(data), pd.DataFrame):
        raise GPStudioError("study.not-a-table", kind=type(data).__name__)
    return table_from_frame(frame, **{n: v for n, v in arguments.items() if n not in _FILES_ONLY})


def read_like(
    data: Data,
    schema: Schema,
    options: ReadOptions,
    *,
    optional: Schema | None = None,
    **hints: Any,
) -> Table:
    """Read a second table with the types, labels and units of the first.

    The `optional` columns may be absent. `options` are those given for the first file: its sheet
    says nothing about this one, and its other layout is dropped if it does not fit.
    """
    like = {name: replace(each, required=False) for name, each in (optional or {}).items()}
    like |= schema
    try:
        table = read_data(data, options, **{"sheet": None, **hints}, like=like)
    except GPStudioError:
        if not options.for_reader().keys() & set(LAYOUT_FIELDS):
            raise
        table = read_data(data, options, **dict.fromkeys(LAYOUT_FIELDS) | hints, like=like)
    table.require(like)
    return table


def without_commas(data: Data, options: Settings, fields: Iterable[str]) -> Settings:
    """In these lists of columns, take "a,b" as two names unless it is the name of a column."""
    lists = {field: getattr(options, field) for field in fields}
    if not any(COMMAS.search(name) for names in lists.values() for name in names):
        return options
    columns = read_data(data, options, target=dict(options)["target"]).frame.columns
    return options.changed(**{field: split_names(columns, names) for field, names in lists.items()})


def check_destination(out: Path, inputs: Iterable[Path]) -> None:
    if out.exists() and any(path.exists() and out.samefile(path) for path in inputs):
        raise GPStudioError("study.predict.is-input", path=out)
    check_writable(out.parent)


def unused_path(folder: Path, stem: str, suffixes: Sequence[str], first: int = 1) -> Path:
    """A name that is free with every one of these suffixes. It is returned with the first."""
    check_writable(folder)
    stems = (stem + (f"_{n}" if n > 1 else "") for n in count(first))
    free = (s for s in stems if not any(os.path.lexists(folder / (s + end)) for end in suffixes))
    return folder / (next(free) + suffixes[0])
