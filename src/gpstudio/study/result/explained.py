"""Explanations, by original column and in its units.

For a classifier they explain the probability of one class, `Explanations.label`, but effect curves
come for every class.
"""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from gpstudio.locales import Message
from gpstudio.study.result.basics import ColumnKind, Floats, Integers, Sampling


@dataclass(frozen=True)
class Effect:
    """Partial dependence: the mean prediction as one input moves, with its 95% band."""

    column: str
    kind: ColumnKind
    grid: NDArray[Any]  # numbers, datetime64 or category names
    labels: tuple[str, ...]  # one per curve: the target's name, or classes
    mean: Floats  # (grid, curves)
    lower: Floats
    upper: Floats


@dataclass(frozen=True)
class Surface:
    columns: tuple[str, str]
    kinds: tuple[ColumnKind, ColumnKind]
    x: NDArray[Any]
    y: NDArray[Any]
    mean: Floats  # (len(y), len(x)), as `contourf` takes it


@dataclass(frozen=True)
class Permutation:
    """How much the test loss grows when one input is shuffled, largest first."""

    metric: str  # "rmse" or "log_loss"
    columns: tuple[str, ...]
    mean: Floats
    std: Floats  # over the repeats
    repeats: int
    sampling: Sampling


@dataclass(frozen=True)
class Shap:
    """Shapley values of test rows. Columns run from the largest mean |value| down."""

    columns: tuple[str, ...]
    rows: Integers
    values: Floats  # (rows, columns); base + a row's sum is its prediction
    importance: Floats  # (columns,) mean |value|
    ranks: Floats  # (rows, columns) the input's rank in 0-1, for colour; NaN if blank or text
    base: float
    predictions: Floats
    background_rows: int
    exact: bool  # every coalition was evaluated, not a sample of orders


@dataclass(frozen=True)
class Sobol:
    """Variance shares of the prediction, with inputs drawn independently; largest total first."""

    columns: tuple[str, ...]
    first: Floats
    total: Floats
    samples: int


@dataclass(frozen=True)
class Explanations:
    label: str | None
    permutation: Permutation
    effects: tuple[Effect, ...]  # the most important inputs first
    surface: Surface | None  # needs two inputs
    shap: Shap
    sobol: Sobol | None  # regression only
    notes: tuple[Message, ...]  # how each was computed, and on how many rows
