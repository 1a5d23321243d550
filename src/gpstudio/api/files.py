"""Reading a user's data, and finding a safe place for what is written beside it."""

import os
from collections.abc import Iterable, Sequence
from itertools import count
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import pandas as pd

from gpstudio.atomic_write import check_writable
from gpstudio.errors import GPStudioError
from gpstudio.options import LAYOUT_FIELDS, ReadOptions
from gpstudio.tables import Table, read_table, table_from_frame
from gpstudio.tables.names import COMMAS, listed, matching

Data: TypeAlias = str | os.PathLike[str] | pd.DataFrame
Settings = TypeVar("Settings", bound=ReadOptions)


def read_data(data: Data, options: ReadOptions, **hints: Any) -> Table:
    """A column that cannot be read safely stops the work only if it is used."""
    arguments: dict[str, Any] = options.for_reader() | hints | {"strict": False}
    if isinstance(data, str | os.PathLike):
        return read_table(data, **arguments)
    if not isinstance(data, pd.DataFrame):
        raise GPStudioError("study.not-a-table", kind=type(data).__name__)
    return table_from_frame(
        data, **{name: v for name, v in arguments.items() if name not in (*LAYOUT_FIELDS, "target")}
    )


def without_commas(data: Data, options: Settings, fields: Iterable[str]) -> Settings:
    """In these lists of columns, take "a,b" as two names unless it is the name of a column."""
    lists = {field: getattr(options, field) for field in fields}
    if not any(COMMAS.search(name) for names in lists.values() for name in names):
        return options
    targets = listed(dict(options)["target"])
    guesses = [*targets, *(part for name in targets for part in COMMAS.split(name))]
    columns = read_data(data, options, target=guesses).frame.columns

    def meant(name: str) -> list[str]:
        return [name] if matching(columns, name) else COMMAS.split(name)

    return options.changed(
        **{
            field: [part.strip() for name in names for part in meant(name) if part.strip()]
            for field, names in lists.items()
        }
    )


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
