"""Every setting, once: the flags, the TOML file, the parameter sheets and the repro script.

A field `name` is worded by the catalogue keys "options.label.<name>" and "options.help.<name>",
and its stage by "options.stage.<stage>".
"""

import tomllib
import unicodedata
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from textwrap import shorten
from typing import Annotated, Any, Literal, Self, get_args, get_origin

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from gpstudio.errors import GPStudioError
from gpstudio.locales import Language, Message, catalogue, message

Task = Literal["regression", "classification"]
FigureFormat = Literal["png", "svg", "pdf"]

_SHOWN_VALUE = 60  # characters; a whole DataFrame may have been passed


@dataclass(frozen=True)
class Stage:
    """The part of a study that a setting belongs to."""

    name: str


READING = Stage("reading")
COLUMNS = Stage("columns")
PREPROCESSING = Stage("preprocessing")
MODEL = Stage("model")
VALIDATION = Stage("validation")
OUTPUT = Stage("output")
COMPUTING = Stage("computing")


def _one_or_many(value: object) -> object:
    return (value,) if isinstance(value, str | int | float) else value


def _formats(value: object) -> object:
    given = _one_or_many(value)
    if not isinstance(given, list | tuple):
        return given
    return [part.lower() for item in given for part in str(item).split(",")]


def _label(value: object) -> object:
    return value if value is None else str(value)


def _count_or_share(value: float) -> float:
    if value.is_integer():
        return int(value)
    if value > 1:
        rule = message("options.rule.components")
        raise GPStudioError("options.invalid", option="--n-components", value=value, rule=rule)
    return value


Components = Annotated[float, Field(gt=0), AfterValidator(_count_or_share)]
Names = Annotated[tuple[str, ...], BeforeValidator(_one_or_many)]


class Options(BaseModel):
    """Frozen settings, whose faults are reported in the user's language."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
        defer_build=True,  # `--help` reads the fields and validates nothing
    )

    @classmethod
    def parse(cls, values: Mapping[str, Any], config: str | Path | None = None) -> Self:
        """Validate `values`, laid over those of a TOML file if there is one."""
        given = _read_config(Path(config), cls.stages()) if config else {}
        given.update(values)
        for name in given.keys() & cls.model_fields.keys():
            given[name] = _as_spelt(given[name], choices(cls.model_fields[name].annotation))
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            raise _explain(error.errors()[0], list(cls.model_fields)) from None

    def changed(self, **values: Any) -> Self:
        return self.parse(dict(self) | values)

    @classmethod
    def stages(cls) -> dict[str, tuple[str, ...]]:
        """The field names of each stage, in the order of a study."""
        names: dict[str, tuple[str, ...]] = {}
        for name, field in cls.model_fields.items():
            stage = next(mark.name for mark in field.metadata if isinstance(mark, Stage))
            names[stage] = (*names.get(stage, ()), name)
        return names


# The reader's options that describe one file, and that a DataFrame does not have.
LAYOUT_FIELDS = ("sheet", "header_row", "encoding", "sep")


class ReadOptions(Options):
    """Overrides for the reader, shared by every command that opens a table."""

    sheet: Annotated[str | None, READING] = None
    header_row: Annotated[int | None, READING, Field(ge=0)] = None
    encoding: Annotated[str | None, READING] = None
    sep: Annotated[str | None, READING] = None
    decimal: Annotated[Literal[".", ","] | None, READING] = None
    date_order: Annotated[Literal["dmy", "mdy", "ymd"] | None, READING] = None
    missing: Annotated[Names, READING] = ()

    def for_reader(self) -> dict[str, Any]:
        """Keywords for `read_table`."""
        return {
            name: value
            for name in ReadOptions.model_fields
            if (value := getattr(self, name)) not in (None, ())
        }


class InspectOptions(ReadOptions):
    """The settings of `gpstudio inspect`."""

    target: Annotated[Names, COLUMNS] = ()
    categorical: Annotated[Names, COLUMNS] = ()
    lang: Annotated[Language | None, OUTPUT] = None


class PredictOptions(ReadOptions):
    """The settings of `gpstudio predict` and `predict_file`."""

    out: Annotated[Path | None, OUTPUT] = None
    level: Annotated[float, OUTPUT, Field(gt=0, lt=1)] = 0.95
    lang: Annotated[Language | None, OUTPUT] = None  # by default, that of the model's study


class StudyOptions(ReadOptions):
    """The settings of `gpstudio run` and `run_study`."""

    target: Annotated[Names, COLUMNS, Field(min_length=1)]
    task: Annotated[Task | Literal["auto"], COLUMNS] = "auto"
    positive_class: Annotated[str | None, COLUMNS, BeforeValidator(_label)] = None
    features: Annotated[Names, COLUMNS] = ()
    exclude: Annotated[Names, COLUMNS] = ()
    categorical: Annotated[Names, COLUMNS] = ()
    weight: Annotated[str | None, COLUMNS] = None
    noise_std: Annotated[str | None, COLUMNS] = None

    impute: Annotated[Literal["median", "mean", "most_frequent"], PREPROCESSING] = "median"
    scaling: Annotated[Literal["zscore", "minmax", "none"], PREPROCESSING] = "zscore"
    variance_threshold: Annotated[float | None, PREPROCESSING, Field(ge=0)] = None
    k_best: Annotated[int | None, PREPROCESSING, Field(ge=1)] = None
    reduction: Annotated[Literal["pca", "kpca"] | None, PREPROCESSING] = None
    n_components: Annotated[Components | None, PREPROCESSING] = None

    kernel: Annotated[Literal["auto", "rbf", "matern", "rq", "dot", "poly"], MODEL] = "auto"
    ard: Annotated[bool | None, MODEL] = None
    nu: Annotated[float | None, MODEL, Field(gt=0)] = None
    priors: Annotated[bool, MODEL] = True
    alpha: Annotated[float, MODEL, Field(ge=0)] = 1e-10
    noise_free: Annotated[bool, MODEL] = False
    inference: Annotated[Literal["auto", "ep", "laplace"], MODEL] = "auto"
    class_weight: Annotated[Literal["balanced"] | None, MODEL] = None
    n_restarts_optimizer: Annotated[int, MODEL, Field(ge=0)] = 0
    method: Annotated[Literal["auto", "exact", "vecchia"], MODEL] = "auto"

    test_size: Annotated[float, VALIDATION, Field(gt=0, lt=1)] = 0.2
    seed: Annotated[int, VALIDATION, Field(ge=0, lt=2**32)] = 0
    group: Annotated[str | None, VALIDATION] = None
    time: Annotated[str | None, VALIDATION] = None
    split_column: Annotated[str | None, VALIDATION] = None
    test_file: Annotated[Path | None, VALIDATION] = None
    cv_folds: Annotated[int, VALIDATION, Field(ge=2, le=100)] = 5
    cv_repeats: Annotated[int, VALIDATION, Field(ge=1, le=100)] = 1
    leave_one_out: Annotated[bool, VALIDATION] = False
    cv_max_rows: Annotated[int, VALIDATION, Field(ge=10)] = 5000
    curve_max_rows: Annotated[int, VALIDATION, Field(ge=10)] = 1500
    curve_points: Annotated[int, VALIDATION, Field(ge=2, le=50)] = 5

    out: Annotated[Path, OUTPUT] = Path("results")
    lang: Annotated[Language, OUTPUT] = "zh"
    quick: Annotated[bool, OUTPUT] = False
    refit_all: Annotated[bool, OUTPUT] = False
    top_n: Annotated[int, OUTPUT, Field(ge=1)] = 20
    figure_format: Annotated[tuple[FigureFormat, ...], OUTPUT, BeforeValidator(_formats)] = ("png",)
    dpi: Annotated[int, OUTPUT, Field(ge=50, le=1200)] = 300

    jobs: Annotated[int | None, COMPUTING, Field(ge=1)] = None
    scheduler: Annotated[str | None, COMPUTING] = None

    @model_validator(mode="after")
    def _refuse_contradictions(self) -> Self:
        for first, second in _EXCLUSIVE:
            if self.is_changed(first) and self.is_changed(second):
                raise GPStudioError("options.exclusive", first=flag(first), second=flag(second))
        if self.n_components is not None and self.reduction is None:
            raise GPStudioError("options.needs", option="--n-components", other="--reduction")
        if self.nu is not None and self.kernel not in ("auto", "matern"):
            raise GPStudioError("options.needs", option="--nu", other="--kernel matern")
        if not self.priors and self.kernel == "auto":
            raise GPStudioError("options.needs", option="--no-priors", other="--kernel NAME")
        return self

    def is_changed(self, name: str) -> bool:
        return bool(getattr(self, name) != type(self).model_fields[name].default)

    def as_arguments(self) -> dict[str, Any]:
        """Plain `run_study` keywords that repeat this study, on any machine and in any folder.

        Defaults are spelled out, so that a later release that changes one repeats it still.
        """
        values = self.model_dump(mode="json", exclude={"out", "jobs", "scheduler"})
        values["target"] = self.target[0] if len(self.target) == 1 else list(self.target)
        return {name: value for name, value in values.items() if value not in (None, [])}


_EXCLUSIVE = (
    ("split_column", "test_file"),
    ("split_column", "test_size"),
    ("test_file", "test_size"),
    ("leave_one_out", "cv_folds"),
    ("leave_one_out", "cv_repeats"),
    ("leave_one_out", "time"),
    ("time", "cv_repeats"),
    ("time", "group"),
    ("noise_free", "noise_std"),
)

# What other tools call a setting, where that is too unlike ours for a guess by spelling.
_OTHER_NAMES = {
    "random_state": "seed",
    "cv": "cv_folds",
    "n_splits": "cv_folds",
    "loo": "leave_one_out",
    "pca": "reduction",
    "kpca": "reduction",
    "sample_weight": "weight",
}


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
    """A command's own entry under the prefix `words`, or else that of options.toml."""
    area, _, own = f"{words}.{entry}".partition(".")
    return f"{area}.{own}" if own in catalogue("en", area) else f"options.{entry}"


def _as_spelt(value: object, offered: list[str]) -> object:
    """RBF, Matérn and min-max are the choices rbf, matern and minmax."""

    def letters(word: str) -> str:
        return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", word.lower())))

    if not isinstance(value, str) or not letters(value):
        return value
    return next((choice for choice in offered if letters(choice) == letters(value)), value)


def _read_config(path: Path, stages: Collection[str]) -> dict[str, Any]:
    try:
        # Windows editors put a byte-order mark in front of UTF-8.
        entries = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise GPStudioError("options.config-unreadable", path=path, reason=error.strerror) from None
    except ValueError as error:
        raise GPStudioError("options.config-invalid", path=path, reason=str(error)) from None
    for stage in stages:  # the settings may stand under headings such as [model]
        if isinstance(entries.get(stage), dict):
            entries |= entries.pop(stage)
    values = {name.replace("-", "_"): value for name, value in entries.items()}
    for name in ("test_file", "candidates", "out"):
        if isinstance(values.get(name), str):
            values[name] = path.parent / values[name]
    return values


def _explain(fault: Mapping[str, Any], known: list[str]) -> GPStudioError:
    """Reword one of pydantic's faults."""
    context = fault.get("ctx", {})
    if isinstance(context.get("error"), GPStudioError):
        own: GPStudioError = context["error"]
        return own
    name = str(fault["loc"][0])
    if fault["type"] in ("missing", "too_short"):
        return GPStudioError("options.required", option=flag(name))
    if fault["type"] == "extra_forbidden":
        return unknown_option(name, known)
    rule = _rule(fault["type"], context)
    value = shorten(str(fault["input"]), _SHOWN_VALUE, placeholder=" …")
    return GPStudioError("options.invalid", option=flag(name), value=value, rule=rule)


def unknown_option(name: str, known: list[str]) -> GPStudioError:
    usual = [_OTHER_NAMES[name]] if _OTHER_NAMES.get(name) in known else []
    for nearest in usual or get_close_matches(name, known, n=1):
        return GPStudioError("options.unknown-near", option=flag(name), nearest=flag(nearest))
    return GPStudioError("options.unknown", option=flag(name))


def _rule(kind: str, context: Mapping[str, Any]) -> Message:
    if kind == "literal_error":
        return message("options.rule.choice", choices=context["expected"].replace(" or ", ", "))
    if f"rule.{kind}" in catalogue("en", "options"):
        limits = {name: int(limit) if limit % 1 == 0 else limit for name, limit in context.items()}
        return message(f"options.rule.{kind}", **limits)
    family = kind.partition("_")[0]
    return message(f"options.rule.{family if family in ('int', 'float', 'bool') else 'other'}")
