"""Which columns a model should learn from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from gpstudio.locales import Message, message
from gpstudio.tables.names import find_column
from gpstudio.tables.table import Table

Reason = Literal["excluded", "row-number", "identifier", "free-text", "constant"]


@dataclass(frozen=True)
class LeftOut:
    name: str
    reason: Reason
    message: Message


@dataclass(frozen=True)
class Inputs:
    names: tuple[str, ...]
    left_out: tuple[LeftOut, ...]
    targets: tuple[str, ...]  # as the table spells them


def choose_inputs(
    table: Table,
    targets: str | Sequence[str],
    *,
    features: Sequence[str] | None = None,
    exclude: Sequence[str] = (),
    categorical: Sequence[str] = (),
) -> Inputs:
    names = list(table.frame.columns)
    outputs = [find_column(names, t) for t in ([targets] if isinstance(targets, str) else targets)]
    excluded = [find_column(names, name) for name in exclude]
    offered = [find_column(names, name) for name in features] if features else names
    left_out = [
        LeftOut(n, "excluded", message("tables.left-out.excluded", column=n)) for n in excluded
    ]
    return Inputs(
        tuple(n for n in offered if n not in outputs + excluded), tuple(left_out), tuple(outputs)
    )
