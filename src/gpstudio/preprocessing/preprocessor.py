"""The one preprocessor: a raw table in, the matrix that a kernel sees out."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from gpstudio.errors import GPStudioError
from gpstudio.locales import Message, message
from gpstudio.preprocessing.cells import Content, Floats, Ints, RawTable, content_of
from gpstudio.preprocessing.columns import Column, Impute, learn_column
from gpstudio.preprocessing.encoding import Encoder, Scaling
from gpstudio.preprocessing.reduction import (
    KernelProjection,
    Projection,
    fit_kernel_pca,
    fit_pca,
)
from gpstudio.preprocessing.selection import (
    Selection,
    above_variance,
    most_informative,
    varying,
)

_CHOICES = {
    "impute": get_args(Impute),
    "scaling": get_args(Scaling),
    "reduction": (None, "pca", "kpca"),
}


@dataclass(frozen=True)
class Preprocessing:
    """How the inputs are prepared. Every step is fitted on the training rows alone.

    Parameters
    ----------
    impute
        What fills a blank number or date. A blank in a text column is a category of its own.
    scaling
        How numbers and dates are scaled.
    variance_threshold
        Drop number and date columns whose variance, in their own units, is at most this.
    k_best
        Keep this many columns: those with most mutual information with the target.
    reduction
        Replace the columns by principal components, plain or under an RBF kernel.
    n_components
        How many components to keep or, below 1, what share of the variance. By default 95%,
        in at most 30 components for kernel PCA.
    categorical
        Columns whose numbers are labels, by name or, for an array, by position.
    """

    impute: Impute = "median"
    scaling: Scaling = "zscore"
    variance_threshold: float | None = None
    k_best: int | None = None
    reduction: Literal["pca", "kpca"] | None = None
    n_components: int | float | None = None
    categorical: Sequence[str | int] = ()

    def __post_init__(self) -> None:
        for setting, choices in _CHOICES.items():
            if (value := getattr(self, setting)) not in choices:
                raise GPStudioError(
                    "preprocessing.bad_choice", setting=setting, value=repr(value), choices=choices
                )
        self._check_number("variance_threshold", lambda value: 0 <= value < math.inf)
        self._check_number("k_best", _is_count)
        self._check_number("n_components", lambda value: _is_count(value) or 0 < value < 1)
        if self.n_components is not None and self.reduction is None:
            raise GPStudioError("preprocessing.components_need_reduction")
        given: Any = self.categorical
        names = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
        plain = tuple(int(name) if isinstance(name, Integral) else str(name) for name in names)
        object.__setattr__(self, "categorical", () if given is None else plain)

    def _check_number(self, setting: str, valid: Callable[[Any], bool]) -> None:
        if (value := getattr(self, setting)) is None:
            return
        if isinstance(value, bool) or not isinstance(value, Real) or not valid(value):
            raise GPStudioError(f"preprocessing.bad_{setting}", value=repr(value))
        # NumPy's scalars become Python's, which any file format can hold.
        plain = int(value) if isinstance(value, Integral) else float(value)
        object.__setattr__(self, setting, plain)


def _is_count(value: Any) -> bool:
    return isinstance(value, Integral) and int(value) >= 1


@dataclass(frozen=True, eq=False)
class Preprocessor:
    """Fitted preprocessing, from d input columns to q outputs in g groups.

    The outputs of one group share a length scale.
    """

    columns: tuple[Column, ...]  # (d,) every input column, those set aside included
    named: bool  # fitted on a DataFrame, so DataFrames are aligned by name
    used: tuple[int, ...]  # the columns that the outputs depend on
    encoder: Encoder
    projection: Projection | KernelProjection | None
    notes: tuple[Message, ...]

    @property
    def by_component(self) -> bool:
        return self.projection is not None

    @property
    def output_names(self) -> tuple[str, ...]:
        return self.group_names if self.by_component else self.encoder.names

    @property
    def group_names(self) -> tuple[str, ...]:
        if self.projection is None:
            return tuple(column.name for column in self.encoder.columns)
        prefix = "PC" if isinstance(self.projection, Projection) else "KPC"
        return tuple(f"{prefix}{i + 1}" for i in range(self.projection.weights.shape[1]))

    @property
    def groups(self) -> Ints:
        """(q,) the group of each output."""
        widths = 1 if self.by_component else np.diff(self.encoder.starts)
        return np.repeat(np.arange(len(self.group_names)), widths)

    @property
    def numeric(self) -> NDArray[np.bool_]:
        """(g,) whether a group is one number, date or component."""
        return np.isfinite(self.units) | self.by_component

    @property
    def units(self) -> Floats:
        """(g,) the user's units per unit of output; NaN for categories and components."""
        units = np.full(len(self.group_names), np.nan)
        if not self.by_component:
            units[list(self.encoder.numeric)] = self.encoder.spread
        return units

    def transform(self, X: Any) -> Floats:
        """(n, q) outputs, in a new C-contiguous array."""
        Z = self._encode(X)
        return Z if self.projection is None else self.projection.transform(Z)

    def pull_back(self, X: Any, gradient: Floats) -> Floats:
        """Turn (n, q) slopes by output into (n, d) slopes per user unit of each column.

        Text columns get NaN, and columns that were set aside get 0.
        """
        if self.projection is not None:
            gradient = self.projection.pull_back(self._encode(X), gradient)
        slopes = np.zeros((len(gradient), len(self.columns)))
        slopes[:, self.used] = self.encoder.pull_back(gradient)
        return slopes

    def extrapolates(self, X: Any) -> NDArray[np.bool_]:
        """(n,) whether a row leaves the training range or holds an unseen category.

        A column that was constant counts too, if X has it: no other value was ever tried.
        """
        table = RawTable.of(X)
        given = table.names if self.named else None
        watched = [*self.used]
        for j, column in enumerate(self.columns):
            if column.constant and (given is None or column.name in given):
                watched.append(j)
        flags = np.zeros(len(table.source), dtype=bool)
        for j, position in zip(watched, self._locate(table, watched), strict=True):
            flags |= self.columns[j].outside(table, position)
        return flags

    def _encode(self, X: Any) -> Floats:
        table = RawTable.of(X)
        return self.encoder.encode(table, self._locate(table, self.used))

    def _locate(self, table: RawTable, wanted: Sequence[int]) -> Sequence[int]:
        if self.named and table.names is not None:
            return table.find([self.columns[j].name for j in wanted])
        if (given := table.source.shape[1]) != len(self.columns):
            raise GPStudioError("preprocessing.width", given=given, expected=len(self.columns))
        return wanted


def fit_preprocessor(
    X: Any, y: Any, settings: Preprocessing | None, *, classification: bool
) -> Preprocessor:
    """Learn every step from these rows. Only `k_best` looks at y."""
    settings = settings or Preprocessing()
    table = RawTable.of(X)
    columns, notes = _learn_columns(table, settings)
    used, selection_notes = _select(table, columns, y, settings, classification)
    encoder = Encoder.of([columns[j] for j in used], settings.scaling)
    notes += selection_notes + _blank_notes(encoder.columns, settings.impute)
    projection: Projection | KernelProjection | None = None
    if settings.reduction is not None and used:
        fit = fit_pca if settings.reduction == "pca" else fit_kernel_pca
        projection, reduction_notes = fit(encoder.encode(table, used), settings.n_components)
        notes += reduction_notes
    named = table.names is not None
    return Preprocessor(columns, named, tuple(used), encoder, projection, tuple(notes))


def _learn_columns(
    table: RawTable, settings: Preprocessing
) -> tuple[tuple[Column, ...], list[Message]]:
    rows, width = table.source.shape
    if not rows or not width:
        raise GPStudioError("preprocessing.no_rows" if width else "preprocessing.no_columns")
    names = table.names or tuple(f"x{j}" for j in range(width))
    if table.names is not None:
        table.find(names)  # refuses repeated names
    declared = [
        f"x{name}" if table.names is None and isinstance(name, int) else str(name)
        for name in settings.categorical
    ]
    if unknown := [name for name in declared if name not in names]:
        raise GPStudioError("preprocessing.unknown_categorical", columns=unknown)
    columns, notes = [], []
    for j, name in enumerate(names):
        content: Content = "text" if name in declared else "number"
        if content == "number" and table.matrix is None:
            content = content_of(table.cells(j), name)
        if content == "mixed":
            notes.append(message("preprocessing.mixed", column=name))
        columns.append(learn_column(table, j, name, content, settings.impute))
    return tuple(columns), notes


def _select(
    table: RawTable, columns: Sequence[Column], y: Any, settings: Preprocessing, classify: bool
) -> Selection:
    used, notes = varying(columns, len(table.source))
    if settings.variance_threshold is not None:
        used, more = above_variance(columns, used, settings.variance_threshold)
        notes += more
    if settings.k_best is not None:
        used, more = most_informative(
            table, columns, used, y, count=settings.k_best, classification=classify
        )
        notes += more
    return used, notes


def _blank_notes(columns: Sequence[Column], impute: Impute) -> list[Message]:
    return [
        message(
            f"preprocessing.blanks.{'category' if column.kind == 'category' else impute}",
            column=column.name,
            count=column.blanks,
        )
        for column in columns
        if column.blanks
    ]
