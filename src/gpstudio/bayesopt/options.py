"""The settings of `gpstudio suggest` and `suggest`.

A field `name` is worded by "experiments.command.label.<name>" and "experiments.command.help.<name>"
or, where those are absent, by options.toml.
"""

import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from gpstudio.errors import GPStudioError
from gpstudio.locales import Language
from gpstudio.options import COLUMNS, MODEL, OUTPUT, Names, ReadOptions, Stage

GOALS = ("max", "min", "explore")
LARGEST_BATCH = 100

GOAL = Stage("goal")
SPACE = Stage("space")


def _goal(value: Any) -> str | float:
    if (word := str(value).strip().lower()) in GOALS:
        return word
    try:
        if math.isfinite(number := float(word)):
            return number
    except ValueError:
        pass
    raise GPStudioError("experiments.option.goal", value=value)


def _parts(value: object) -> list[object]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def _as_ranges(value: object) -> object:
    """{"x": (0, 1)} becomes the command line's "x=0:1". A side left open is None."""
    if not isinstance(value, Mapping):
        return value
    return [
        f"{name}=" + ":".join("" if end is None else str(end) for end in _parts(ends))
        for name, ends in value.items()
    ]


def _as_assignments(value: object) -> object:
    """{"x": ["a", "b"]} becomes the command line's "x=a" and "x=b"."""
    if not isinstance(value, Mapping):
        return value
    return [f"{name}={part}" for name, given in value.items() for part in _parts(given)]


Ranges = Annotated[Names, BeforeValidator(_as_ranges)]
Assignments = Annotated[Names, BeforeValidator(_as_assignments)]


class SuggestOptions(ReadOptions):
    """Each part of the design space is a line of text, as typed on the command line."""

    target: Annotated[str, GOAL]
    goal: Annotated[str | float, GOAL, BeforeValidator(_goal)]  # one of GOALS, or a value to hit
    batch: Annotated[int, GOAL, Field(ge=1, le=LARGEST_BATCH)] = 5
    limit: Annotated[Names, GOAL] = ()  # "purity>=95"

    features: Annotated[Names, COLUMNS] = ()
    exclude: Annotated[Names, COLUMNS] = ()
    categorical: Annotated[Names, COLUMNS] = ()

    bounds: Annotated[Ranges, SPACE] = ()  # "temperature=300:900"
    step: Annotated[Assignments, SPACE] = ()  # "temperature=5"
    integer: Annotated[Names, SPACE] = ()
    fix: Annotated[Assignments, SPACE] = ()  # "catalyst=A"
    levels: Annotated[Assignments, SPACE] = ()  # "catalyst=A,B"
    constraint: Annotated[Names, SPACE] = ()  # "a+b+c=100"
    mixtures: Annotated[bool, SPACE] = True
    candidates: Annotated[Path | None, SPACE] = None

    seed: Annotated[int, MODEL, Field(ge=0, lt=2**32)] = 0

    out: Annotated[Path | None, OUTPUT] = None
    lang: Annotated[Language, OUTPUT] = "zh"
