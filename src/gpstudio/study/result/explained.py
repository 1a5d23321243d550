"""Explanations, by original column and in its units.

For a classifier they explain probabilities: of the positive class, or of each of several classes.
A surface shows one class.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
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
    label: str | None = None  # the class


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
    """Shapley values. Columns run from the largest mean |value| down."""

    columns: tuple[str, ...]
    rows: Integers
    labels: tuple[str, ...]  # one per output: the target's name, or classes
    values: Floats  # (rows, columns, outputs); base + a row's sum is its prediction
    base: Floats  # (outputs,)
    background_rows: int
    exact: bool  # every coalition was evaluated, not a sample of orders

    @property
    def importance(self) -> Floats:
        """(columns,) mean |value|, over the rows and the outputs."""
        return np.asarray(np.abs(self.values).mean(axis=(0, 2)))

    @property
    def predictions(self) -> Floats:
        """(rows, outputs)"""
        return np.asarray(self.base + self.values.sum(axis=1))


@dataclass(frozen=True)
class Sobol:
    """Variance shares of the prediction, with inputs drawn independently; largest total first."""

    columns: tuple[str, ...]
    first: Floats
    total: Floats
    samples: int


@dataclass(frozen=True)
class Explanations:
    permutation: Permutation
    effects: tuple[Effect, ...]  # the most important inputs first
    surface: Surface | None  # needs two inputs
    shap: Shap
    sobol: Sobol | None  # regression only
    notes: tuple[Message, ...]  # how each was computed, and on how many rows


@dataclass(frozen=True)
class Interactions:
    """The part of each pair's joint effect beyond the sum of its two effects; largest first."""

    pairs: tuple[tuple[str, str], ...]
    strength: Floats  # its root mean square, in the prediction's units
    share: Floats  # Friedman's H²: its share of the joint effect's variance
    rows: int


@dataclass(frozen=True)
class DetailedExplanations:
    """The explanations that come on request, all of one output."""

    dependence: Shap | None  # of more rows than `Explanations.shap`, training rows among them
    cases: Shap | None  # single rows, for waterfall plots
    interactions: Interactions | None
    surfaces: tuple[Surface, ...]
