"""The arguments of `read_table` that the layout and the cells depend on, checked."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np

from gpstudio.errors import GPStudioError
from gpstudio.tables.cells import as_text
from gpstudio.tables.names import listed, name_key, split_at_commas
from gpstudio.tables.table import DateOrder, DecimalMark, Schema, SummaryRows

Names = str | Sequence[str] | None
Missing = str | float | Sequence[str | float] | None


@dataclass(frozen=True)
class ParseOptions:
    """What the user, or a first file, says about the table."""

    targets: tuple[str, ...]
    decimal: DecimalMark | None
    date_order: DateOrder | None
    missing: tuple[str, ...]
    codes_are_values: bool
    categorical: tuple[str, ...]
    like: Schema | None
    fill_down: tuple[str, ...] = ()
    summary_rows: SummaryRows | None = None

    def __post_init__(self) -> None:
        choices = {"decimal": DecimalMark, "date_order": DateOrder, "summary_rows": SummaryRows}
        for name, allowed in choices.items():
            if (value := getattr(self, name)) not in (None, *get_args(allowed)):
                raise GPStudioError(f"tables.option.{name.replace('_', '-')}", value=value)

    @property
    def target_keys(self) -> set[str]:
        """Until the columns are known, "a,b" may be one name or two."""
        parts = (part for name in self.targets for part in split_at_commas(name))
        return set(map(name_key, (*self.targets, *parts)))

    @property
    def wanted_keys(self) -> set[str]:
        """Of the names that the right sheet and header hold."""
        required = (name for name, column in (self.like or {}).items() if column.required)
        return self.target_keys | set(map(name_key, required))


def parse_options(
    target: Names,
    decimal: DecimalMark | None,
    date_order: DateOrder | None,
    missing: Missing,
    categorical: Names,
    like: Schema | None,
) -> ParseOptions:
    codes = [*map(as_text, np.ravel(np.array(() if missing is None else missing, object)))]
    return ParseOptions(
        tuple(listed(target)),
        decimal,
        date_order,
        missing=tuple(code for code in codes if code != "none"),
        codes_are_values="none" in codes,
        categorical=tuple(listed(categorical)),
        like=like,
    )
