"""The options of `gpstudio design` and `gpstudio suggest`.

A field `name` is worded by "experiments.command.label.<name>" and "experiments.command.help.<name>"
or, where those are absent, by options.toml.
"""

import re
from collections.abc import Iterable, Mapping
from numbers import Real
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, model_validator

from gpstudio.locales import Language
from gpstudio.options import COLUMNS, MODEL, OUTPUT, Names, Options, ReadOptions, Stage

LARGEST_BATCH, LARGEST_DESIGN = 100, 500

_NEXT_COST = re.compile(r"([=＝]\s*[^=＝\s,，]+(?:,\d+)?)[\s,，]+(?=[^=＝]+[=＝])")

GOAL = Stage("goal")
SPACE = Stage("space")
LEVELS = Stage("levels")
CAMPAIGN = Stage("campaign")


def _parts(value: object) -> list[object]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def _range(ends: object) -> str:
    return ":".join("" if end is None else str(end) for end in _parts(ends))


def _as_goals(value: object) -> object:
    return [_range(goal) for goal in _parts(value)]


def _as_ranges(value: object) -> object:
    """{"x": (0, 1)} becomes the command line's "x=0:1". A side left open is None."""
    if not isinstance(value, Mapping):
        return value
    return [f"{name}={_range(ends)}" for name, ends in value.items()]


def _as_assignments(value: object) -> object:
    if not isinstance(value, Mapping):
        return value
    return [f"{name}={part}" for name, given in value.items() for part in _parts(given)]


def _as_levels(value: object) -> object:
    """{"x": ["a", "b,c"]} becomes the command line's 'x=a,"b,c"'."""
    if not isinstance(value, Mapping):
        return value
    return [
        f"{name}={given if isinstance(given, str) else level_list(_parts(given))}"
        for name, given in value.items()
    ]


def _as_label(value: object) -> object:
    return str(value) if isinstance(value, Real) else value


def _as_costs(value: object) -> object:
    """{"LF": 1, "HF": 10} and "LF=1,HF=10" become a line for each level. "LF=0,5" is one."""
    lines = map(str, _parts(_as_assignments(value)))
    return [part for line in lines for part in _NEXT_COST.sub("\\1\n", line).splitlines()]


def level_list(levels: Iterable[object]) -> str:
    """The levels as one line of text, in quotes where they hold a comma or a quote."""
    words = map(str, levels)
    return ",".join(
        '"' + word.replace('"', '""') + '"' if set(word) & set(',，、"') else word for word in words
    )


Assignments = Annotated[Names, BeforeValidator(_as_assignments)]


class _Goals(Options):
    target: Annotated[Names, GOAL] = ()
    goal: Annotated[Names, GOAL, BeforeValidator(_as_goals)] = ()  # "max", "7.5" or "7:8"
    weights: Annotated[Assignments, GOAL] = ()  # "yield=2", or a number for each target
    limit: Annotated[Names, GOAL] = ()  # "purity>=95"

    @model_validator(mode="before")
    @classmethod
    def _pair_is_a_range(cls, values: dict[str, Any]) -> dict[str, Any]:
        """For one target, `goal=(7, 8)` is a range and not two goals."""
        goal = _parts(values.get("goal"))
        pair = len(goal) == 2 and all(isinstance(end, Real) for end in goal)
        alone = len(_parts(values.get("target"))) == 1
        return values | {"goal": [goal]} if pair and alone else values


class _Space(Options):
    """Each part of the design space is a line of text, as typed on the command line."""

    bounds: Annotated[Names, SPACE, BeforeValidator(_as_ranges)] = ()  # "temperature=300:900"
    levels: Annotated[Names, SPACE, BeforeValidator(_as_levels)] = ()  # "catalyst=A,B"
    step: Annotated[Assignments, SPACE] = ()  # "temperature=5"
    integer: Annotated[Names, SPACE] = ()
    log: Annotated[Names, SPACE] = ()
    fix: Annotated[Assignments, SPACE] = ()  # "catalyst=A"
    constraint: Annotated[Names, SPACE] = ()  # "a+b+c=100"
    condition: Annotated[Names, SPACE] = ()  # "dose=0 if additive=none"
    at_most: Annotated[Names, SPACE] = ()  # "2 of a,b,c"


class _Output(Options):
    seed: Annotated[int, MODEL, Field(ge=0, lt=2**32)] = 0
    out: Annotated[Path | None, OUTPUT] = None
    lang: Annotated[Language, OUTPUT] = "zh"


# pydantic lists the fields of the last base first.
class DesignOptions(_Output, _Space, _Goals):
    """The options of `gpstudio design`."""

    runs: Annotated[int | None, GOAL, Field(ge=1, le=LARGEST_DESIGN)] = None


class SuggestOptions(_Output, _Space, _Goals, ReadOptions):
    """The options of `gpstudio suggest`. A campaign's workbook supplies those that are left out."""

    batch: Annotated[int, GOAL, Field(ge=1, le=LARGEST_BATCH)] = 5
    tolerance: Annotated[Assignments, GOAL] = ()  # "temperature=2"

    fidelity: Annotated[str | None, LEVELS] = None
    fidelity_level: Annotated[str | None, LEVELS, BeforeValidator(_as_label)] = None
    costs: Annotated[Names, LEVELS, BeforeValidator(_as_costs)] = ()  # "LF=1"

    mixtures: Annotated[bool, SPACE] = True
    candidates: Annotated[Path | None, SPACE] = None

    features: Annotated[Names, COLUMNS] = ()
    exclude: Annotated[Names, COLUMNS] = ()
    categorical: Annotated[Names, COLUMNS] = ()
    context: Annotated[Names, COLUMNS] = ()
    failed: Annotated[Names, COLUMNS] = ()  # words in a result's cell, beside the usual ones
    noise_std: Annotated[Assignments, COLUMNS] = ()  # "yield=0.5" or "yield=its column"

    resume: Annotated[bool, CAMPAIGN] = True
    scale_check: Annotated[bool, CAMPAIGN] = True
    infer: Annotated[bool, CAMPAIGN] = True
    totals: Annotated[Names, CAMPAIGN] = ()  # "a+b+c=100", as found in the first table
    follows: Annotated[Assignments, CAMPAIGN] = ()  # "boiling point=solvent", likewise
