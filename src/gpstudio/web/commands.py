"""The commands that the page can run, and how a form's values become their options."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from gpstudio.bayesopt.options import DesignOptions, SuggestOptions
from gpstudio.errors import GPStudioError
from gpstudio.locales import Language, catalogue, text
from gpstudio.options import (
    EvaluateOptions,
    Options,
    PredictOptions,
    RenderOptions,
    StudyOptions,
    catalogue_key,
    is_list,
)
from gpstudio.web.job_messages import JobKind

Values = dict[str, Any]  # a form's values by option name, as JSON holds them

ROLE_FIELDS = ("weight", "noise_std", "group", "split_column")  # a study's columns, not inputs
_COLUMN_FIELDS = (
    "target",
    "features",
    "exclude",
    "categorical",
    "related",
    "fidelity",
    "integer",
    "log",
    "context",
    "time",
)
# The page decides the first three, and a cluster would take the data off this computer.
_NOT_ASKED = ("out", "lang", "resume", "scheduler")


@dataclass(frozen=True)
class Command:
    options: type[Options]
    help_prefix: str  # where the catalogue holds the command's own labels and help
    main_fields: tuple[str, ...] = ()  # those that are not folded away

    @property
    def fields(self) -> list[str]:
        hidden = {*_NOT_ASKED}.difference(self.main_fields)
        return [name for name in self.options.model_fields if name not in hidden]

    @property
    def column_fields(self) -> list[str]:
        """The fields that name columns of the table."""
        specs = self.options.model_fields
        roles = [n for n in ROLE_FIELDS if n in specs and not is_list(specs[n].annotation)]
        named = [name for name in _COLUMN_FIELDS if name in specs]
        return [*named, *roles] if "sheet" in specs else []

    def text(self, language: Language, entry: str) -> str:
        """A label, help or stage: the page's own wording if it has one, else the command's."""
        own = f"form.{entry}" in catalogue(language, "web")
        return text(
            language, f"web.form.{entry}" if own else catalogue_key(self.help_prefix, entry)
        )

    def parse(self, values: Mapping[str, Any], language: Language) -> Options:
        """Raises GPStudioError. A field left empty takes its default."""
        given = {name: values[name] for name in self.fields if is_set(values.get(name))}
        if "goal" in self.fields:
            given |= _objectives(values)
        if "resume" in self.options.model_fields:
            given["resume"] = False  # the form holds the workbook's options, less any deleted
        return self.options.parse(given if "lang" in self.fields else given | {"lang": language})

    def applicable(self, values: Values, columns: Collection[str]) -> tuple[Values, list[str]]:
        """The values without the columns that the table lacks, and the names of those columns.

        The form keeps them, so they apply again when the table is read as it was before.
        """
        kept, absent = dict(values), []
        for name in self.column_fields:
            named = as_list(values.get(name))
            absent += [column for column in named if column and column not in columns]
            present = [column for column in named if column in columns]
            several = is_list(self.options.model_fields[name].annotation)
            kept[name] = present if several else next(iter(present), None)
        if "goal" in self.fields and self.column_fields:
            kept["goal"] = [goal for target, goal in target_goals(values) if target in columns]
        if kept.get("features"):  # making an input the target must not need a second change
            kept["features"] = [name for name in kept["features"] if name not in kept["target"]]
        if kept.get("related"):
            kept["related"] = [name for name in kept["related"] if name not in kept["target"]]
        if "fidelity" in kept and not kept["fidelity"]:  # clearing the column clears its level
            kept["fidelity_level"] = None
        return kept, list(dict.fromkeys(absent))


def target_goals(values: Mapping[str, Any]) -> list[tuple[Any, Any]]:
    """Each target with its goal. Either is None until it is chosen."""
    targets, goals = as_list(values.get("target")), as_list(values.get("goal"))
    return [*zip_longest(targets, goals[: len(targets) or 1])]


def _objectives(values: Mapping[str, Any]) -> Values:
    """Raise for a row with no goal, which would otherwise take that of another."""
    rows = [(target, goal) for target, goal in target_goals(values) if target]
    if not all(goal for _, goal in rows):
        raise GPStudioError("options.required", option="--goal")
    goals = [goal for _, goal in rows or target_goals(values) if goal]
    return {"target": [target for target, _ in rows], "goal": goals}


def is_set(value: object) -> bool:
    return value not in (None, "", [], ())


def as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value] * is_set(value)


COMMANDS: dict[JobKind, Command] = {
    "study": Command(StudyOptions, "cli.run", ("target",)),
    "design": Command(
        DesignOptions,
        "experiments.command.design",
        ("bounds", "step", "levels", "runs", "target", "goal"),
    ),
    "suggestions": Command(SuggestOptions, "experiments.command", ("target", "goal", "batch")),
    "predictions": Command(PredictOptions, "cli.predict", ("level",)),
    "evaluation": Command(EvaluateOptions, "evaluate.command", ("target",)),
    "render": Command(RenderOptions, "render.command", ("preset", "lang", "names")),
}
