"""What a field of an options model says of itself: its stage, its flag and its kind of value."""

from dataclasses import dataclass
from typing import Any, Literal, get_args, get_origin

from gpstudio.locales import catalogue


@dataclass(frozen=True)
class Stage:
    """The part of a study that an option belongs to."""

    name: str


READING = Stage("reading")
COLUMNS = Stage("columns")
PREPROCESSING = Stage("preprocessing")
MODEL = Stage("model")
VALIDATION = Stage("validation")
EXTRAS = Stage("extras")
STYLE = Stage("style")
OUTPUT = Stage("output")
COMPUTING = Stage("computing")


def flag(name: str) -> str:
    """The command-line spelling of a field."""
    return "--" + name.replace("_", "-")


def is_switch(annotation: Any) -> bool:
    return annotation is bool or bool in get_args(annotation)


def is_list(annotation: Any) -> bool:
    return get_origin(annotation) is tuple


def choices(annotation: Any) -> list[str]:
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [choice for part in get_args(annotation) for choice in choices(part)]


def catalogue_key(words: str, entry: str) -> str:
    """A command's own entry under the prefix `words` or a shorter one, or else options.toml's."""
    area, *path = words.split(".")
    keys = (".".join([*path[:depth], entry]) for depth in range(len(path), 0, -1))
    own = next((key for key in keys if key in catalogue("en", area)), None)
    return f"{area}.{own}" if own else f"options.{entry}"
