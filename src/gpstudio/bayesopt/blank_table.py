"""The table of a campaign that has no runs yet: its columns are those that the options name."""

import re

import numpy as np
import pandas as pd

from gpstudio.bayesopt.constraints import naming_the_line
from gpstudio.bayesopt.expressions import unquoted
from gpstudio.bayesopt.options import SuggestOptions
from gpstudio.errors import GPStudioError
from gpstudio.tables import Table
from gpstudio.tables.names import matching
from gpstudio.tables.numbers import parse_number

_RELATION = re.compile("[<>＜＞≤≥≦≧][=＝]?")


def blank_table(options: SuggestOptions) -> Table:
    kinds: dict[str, type] = {}
    percent = []
    for option in ("bounds", "levels", "fix", "target", "limit"):
        lines = getattr(options, option)
        for line in lines:
            with naming_the_line(option, lines, line):
                name, value = (line, "") if option == "target" else _split(line, option)
            if option in ("fix", "limit"):  # the others define columns, and T is not t
                name = next(iter(matching(kinds, name)), name)
            worded = option == "levels" or (option == "fix" and not parse_number(value))
            kinds.setdefault(name, object if worded else float)
            # Under a header such as "resin (%)", people write bare numbers.
            if option == "bounds" and "%" in value and "%" not in name:
                percent.append(name)
    frame = pd.DataFrame({name: pd.Series(dtype=kind) for name, kind in kinds.items()})
    return Table(frame, np.empty(0, dtype=int), units=dict.fromkeys(percent, "%"))


def _split(line: str, option: str) -> tuple[str, str]:
    """The column's name, and the rest."""
    parts = _RELATION.split(unquoted(line)) if option in ("bounds", "limit") else [line]
    names = [part for part in parts if not parse_number(part.strip())]
    if len(parts) == 1:
        parts = re.split("[=＝]", line, maxsplit=1)
        names = parts[:1]
    if len(parts) < 2 or len(names) != 1 or not names[0].strip():
        raise GPStudioError(f"experiments.form.{option}")
    return unquoted(names[0]), "".join(part for part in parts if part is not names[0]).strip()
