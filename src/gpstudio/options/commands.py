"""The options of `run`, `predict` and `inspect`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    model_validator,
)

from gpstudio import registry
from gpstudio.errors import GPStudioError
from gpstudio.locales import Language, message
from gpstudio.options.base import Options
from gpstudio.options.fields import (
    COLUMNS,
    COMPUTING,
    EXTRAS,
    MODEL,
    OUTPUT,
    PREPROCESSING,
    READING,
    VALIDATION,
    flag,
)
from gpstudio.options.ranges import range_as_text

TaskName = Literal["regression", "classification"]
FigureFormat = Literal["png", "svg", "pdf", "tiff", "eps"]
# The last four are in every comparison; naming one asks for the full tables and figures alone.
Compared = Literal[
    "rbf", "matern", "rq", "dot", "poly", "mlp", "xgboost", "lightgbm", "all",
    "linear", "forest", "boosting", "svm",
]  # fmt: skip
_OTHER_SPELLINGS = {
    "tif": "tiff", "matérn": "matern", "nn": "mlp", "ann": "mlp", "bp": "mlp", "xgb": "xgboost",
    "lgbm": "lightgbm", "rf": "forest", "gbdt": "boosting", "svr": "svm", "ridge": "linear",
    "logistic": "linear",
}  # fmt: skip
if TYPE_CHECKING:
    KernelName = str
    LikelihoodName = str
else:
    KernelName = Literal[registry.kernel_names()]
    LikelihoodName = Literal[registry.likelihood_names()]


def _one_or_many(value: object) -> object:
    return (value,) if isinstance(value, str | int | float) else value


def _choices(value: object) -> object:
    given = _one_or_many(value)
    if not isinstance(given, list | tuple):
        return given
    parts = (part.strip().lower() for item in given for part in str(item).split(","))
    return [_OTHER_SPELLINGS.get(part, part) for part in parts]


def _flattened(value: object) -> object:
    """[("a", "b"), ("a", "c")] is the same as a b a c."""
    given = _one_or_many(value)
    if not isinstance(given, list | tuple):
        return given
    return [part for item in given for part in (item if isinstance(item, list | tuple) else [item])]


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
FigureFormats = Annotated[tuple[FigureFormat, ...], BeforeValidator(_choices)]
Label = Annotated[str | None, BeforeValidator(_label)]
Threshold = Annotated[float | None, EXTRAS, Field(gt=0, lt=1)]
Sensitivity = Annotated[float | None, EXTRAS, Field(gt=0, le=1)]
Rows = Annotated[tuple[int, ...], EXTRAS, BeforeValidator(_one_or_many)]
Pairs = Annotated[tuple[str, ...], EXTRAS, BeforeValidator(_flattened)]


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
    fill_down: Annotated[Names, READING] = ()
    summary_rows: Annotated[Literal["keep", "skip"] | None, READING] = None

    def for_reader(self) -> dict[str, Any]:
        """Keywords for `read_table`."""
        return {
            name: value
            for name in ReadOptions.model_fields
            if (value := getattr(self, name)) not in (None, ())
        }


class InspectOptions(ReadOptions):
    """The options of `gpstudio inspect`."""

    target: Annotated[Names, COLUMNS] = ()
    categorical: Annotated[Names, COLUMNS] = ()
    lang: Annotated[Language | None, OUTPUT] = None


class PredictOptions(ReadOptions):
    """The options of `gpstudio predict` and `predict_file`."""

    out: Annotated[Path | None, OUTPUT] = None
    level: Annotated[float, OUTPUT, Field(gt=0, lt=1)] = 0.95
    lang: Annotated[Language | None, OUTPUT] = None  # by default, that of the model's study


class StudyOptions(ReadOptions):
    """The options of `gpstudio run` and `run_study`."""

    target: Annotated[Names, COLUMNS, Field(min_length=1)]
    task: Annotated[TaskName | Literal["auto"], COLUMNS] = "auto"
    positive_class: Annotated[Label, COLUMNS] = None
    features: Annotated[Names, COLUMNS] = ()
    exclude: Annotated[Names, COLUMNS] = ()
    categorical: Annotated[Names, COLUMNS] = ()
    weight: Annotated[str | None, COLUMNS] = None
    noise_std: Annotated[str | None, COLUMNS] = None
    related: Annotated[Names, COLUMNS] = ()
    fidelity: Annotated[str | None, COLUMNS] = None
    fidelity_level: Annotated[Label, COLUMNS] = None
    borrow: Annotated[bool, COLUMNS] = True

    impute: Annotated[Literal["median", "mean", "most_frequent"], PREPROCESSING] = "median"
    scaling: Annotated[Literal["zscore", "minmax", "none"], PREPROCESSING] = "zscore"
    variance_threshold: Annotated[float | None, PREPROCESSING, Field(ge=0)] = None
    k_best: Annotated[int | None, PREPROCESSING, Field(ge=1)] = None
    reduction: Annotated[Literal["pca", "kpca"] | None, PREPROCESSING] = None
    n_components: Annotated[Components | None, PREPROCESSING] = None

    kernel: Annotated[KernelName, MODEL] = "auto"
    ard: Annotated[bool | None, MODEL] = None
    nu: Annotated[float | None, MODEL, Field(gt=0)] = None
    priors: Annotated[bool, MODEL] = True
    average: Annotated[bool, MODEL] = True
    likelihood: Annotated[LikelihoodName, MODEL] = "auto"
    target_range: Annotated[str, MODEL, BeforeValidator(range_as_text)] = "auto"
    alpha: Annotated[float, MODEL, Field(ge=0)] = 1e-10
    noise_free: Annotated[bool, MODEL] = False
    inference: Annotated[Literal["auto", "ep", "laplace"], MODEL] = "auto"
    class_weight: Annotated[Literal["balanced"] | None, MODEL] = None
    n_restarts_optimizer: Annotated[int, MODEL, Field(ge=0)] = 0
    method: Annotated[Literal["auto", "exact", "vecchia"], MODEL] = "auto"

    test_size: Annotated[float, VALIDATION, Field(gt=0, lt=1)] = 0.2
    seed: Annotated[int, VALIDATION, Field(ge=0, lt=2**32)] = 0
    group: Annotated[str | None, VALIDATION] = None
    keep_together: Annotated[Literal["auto", "copies", "none"], VALIDATION] = "auto"
    time: Annotated[str | None, VALIDATION] = None
    split_column: Annotated[str | None, VALIDATION] = None
    test_file: Annotated[Path | None, VALIDATION] = None
    cv_folds: Annotated[int, VALIDATION, Field(ge=2, le=100)] = 5
    cv_repeats: Annotated[int, VALIDATION, Field(ge=1, le=100)] = 1
    leave_one_out: Annotated[bool, VALIDATION] = False
    cv_max_rows: Annotated[int, VALIDATION, Field(ge=10)] = 4000
    cv_search_rows: Annotated[int, VALIDATION, Field(ge=50)] = 640
    curve_max_rows: Annotated[int, VALIDATION, Field(ge=10)] = 4000
    curve_points: Annotated[int, VALIDATION, Field(ge=2, le=50)] = 4

    compare: Annotated[tuple[Compared, ...], EXTRAS, BeforeValidator(_choices)] = ()
    repeats: Annotated[int, EXTRAS, Field(ge=1, le=1000)] = 1
    clinical: Annotated[bool, EXTRAS] = False
    threshold: Threshold = None
    min_sensitivity: Sensitivity = None
    explain: Annotated[bool, EXTRAS] = False
    explain_class: Annotated[Label, EXTRAS] = None
    explain_rows: Rows = ()
    pairs: Pairs = ()

    out: Annotated[Path, OUTPUT] = Path("results")
    lang: Annotated[Language, OUTPUT] = "zh"
    quick: Annotated[bool, OUTPUT] = False
    refit_all: Annotated[bool, OUTPUT] = False
    top_n: Annotated[int, OUTPUT, Field(ge=1)] = 20
    figure_format: Annotated[FigureFormats, OUTPUT] = ("png",)
    dpi: Annotated[int, OUTPUT, Field(ge=50, le=1200)] = 300

    device: Annotated[Literal["cpu", "cuda", "torch:cpu"], COMPUTING] = "cpu"
    jobs: Annotated[int | None, COMPUTING, Field(ge=1)] = None
    scheduler: Annotated[str | None, COMPUTING] = None

    @model_validator(mode="after")
    def _refuse_contradictions(self) -> Self:
        for first, second in _EXCLUSIVE:
            if self.is_changed(first) and self.is_changed(second):
                raise GPStudioError("options.exclusive", first=flag(first), second=flag(second))
        if self.n_components is not None and self.reduction is None:
            raise GPStudioError("options.needs", option="--n-components", other="--reduction")
        if self.fidelity_level is not None and self.fidelity is None:
            raise GPStudioError("options.needs", option="--fidelity-level", other="--fidelity")
        if name := registry.conflicting_argument(self.kernel, self.ard, self.nu, self.priors):
            option, other = _NEEDS_KERNEL[name]
            raise GPStudioError("options.needs", option=option, other=other)
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        # Paths travel as text: a Linux worker cannot unpickle a WindowsPath.
        return self.model_validate, (self.model_dump(mode="json", exclude_unset=True),)

    def is_changed(self, name: str) -> bool:
        return bool(getattr(self, name) != type(self).model_fields[name].default)

    def as_arguments(self) -> dict[str, Any]:
        """Plain `run_study` keywords that repeat this study, on any machine and in any folder.

        Defaults are spelled out, so that a later release that changes one repeats it still.
        """
        values = self.model_dump(mode="json", exclude={"out", "jobs", "scheduler"})
        values["target"] = self.target[0] if len(self.target) == 1 else list(self.target)
        return {name: value for name, value in values.items() if value not in (None, [])}


_NEEDS_KERNEL = {
    "nu": ("--nu", "--kernel matern"),
    "ard": ("--ard", "--kernel matern"),
    "priors": ("--no-priors", "--kernel NAME"),
}
_EXCLUSIVE = (
    ("split_column", "test_file"),
    ("split_column", "test_size"),
    ("test_file", "test_size"),
    ("leave_one_out", "cv_folds"),
    ("leave_one_out", "cv_repeats"),
    ("leave_one_out", "time"),
    ("time", "cv_repeats"),
    ("time", "group"),
    ("time", "keep_together"),
    ("noise_free", "noise_std"),
    ("threshold", "min_sensitivity"),
    *(("repeats", fixed_split) for fixed_split in ("time", "split_column", "test_file")),
    *(("quick", name) for name in ("compare", "explain", "explain_class", "explain_rows", "pairs")),
)
