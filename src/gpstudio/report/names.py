"""The names and units under which a report shows columns, categories and classes."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from gpstudio.locales import Language
from gpstudio.tables.units import is_unit

# Before a slash, two letters are more likely half of a ratio, as in Ca/K.
_WITH_UNIT = re.compile(
    r"(.+?)[\s/]*[(（\[](.+)[)）\]]|((?:.{3,}?|.*?[\u2e80-\u9fff]))\s*/\s*[(（]?(.+?)[)）]?"
)
_AMBIGUOUS = re.compile(r"[A-Zdrt]")  # carbon (C), time (t)


@dataclass(frozen=True)
class DisplayNames:
    names: Mapping[Language, Mapping[str, str]] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)  # an empty one means that there is none
    slash: bool = False  # "time/min", as Chinese journals ask, in place of "time (min)"

    def with_units(self, units: Mapping[str, str]) -> Self:
        """With the units that the table's cells carried, where the user gave none."""
        return replace(self, units={**units, **self.units})

    def name(self, text: object, language: Language) -> str:
        return self.names.get(language, {}).get(str(text), str(text))

    def stem(self, column: str, language: Language) -> str:
        """The name without a unit."""
        name = self.name(column, language)
        unit = self.unit(column, language)
        return split_unit(name, unit)[0] if unit else name

    def unit(self, column: str, language: Language) -> str:
        if column in self.units:
            return self.units[column]
        return split_unit(self.name(column, language))[1] or split_unit(column)[1]


def split_unit(header: str, known: str = "") -> tuple[str, str]:
    """("温度", "℃") from 温度(℃), 温度 [℃] or 温度/℃. The unit is empty if there is none."""
    found = _WITH_UNIT.fullmatch(header.strip())
    if found is None:
        return header, ""
    stem, unit = (part.strip() for part in found.groups() if part is not None)
    recognised = unit == known or (is_unit(unit) and not _AMBIGUOUS.fullmatch(unit))
    return (stem, unit) if recognised else (header, "")
