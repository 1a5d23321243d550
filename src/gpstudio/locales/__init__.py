"""Every sentence that a user reads, in Chinese and English.

A catalogue is `<language>/<area>.toml`. The key "tables.empty" is the entry `empty` in
`tables.toml`, and its text is a `str.format` template.
"""

import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, Literal

Language = Literal["zh", "en"]

_LIST_SEPARATOR = {"zh": "、", "en": ", "}


@dataclass(frozen=True)
class Message:
    """Something to tell the user, kept as data until the language is known."""

    key: str
    values: Mapping[str, Any] = field(default_factory=dict)

    def render(self, language: Language) -> str:
        return text(language, self.key, **self.values)

    def __str__(self) -> str:
        return self.render("en")


def message(key: str, /, **values: object) -> Message:
    return Message(key, values)


def text(language: Language, key: str, /, **values: object) -> str:
    """Fill in a catalogue entry. A value may be a Message, and a list is joined."""
    area, _, name = key.partition(".")
    worded = {slot: _word(value, language) for slot, value in values.items()}
    return catalogue(language, area)[name].format_map(worded)


@cache
def catalogue(language: Language, area: str) -> dict[str, str]:
    path = Path(__file__).parent / language / f"{area}.toml"
    return dict(_flatten(tomllib.loads(path.read_text(encoding="utf-8"))))


def _flatten(entries: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, entry in entries.items():
        if isinstance(entry, dict):
            yield from _flatten(entry, f"{prefix}{name}.")
        else:
            yield prefix + name, entry


def _word(value: object, language: Language) -> object:
    if isinstance(value, Message):
        return value.render(language)
    if isinstance(value, list | tuple):
        return _LIST_SEPARATOR[language].join(str(_word(item, language)) for item in value)
    return value
