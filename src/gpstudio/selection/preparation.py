"""From the user's table to the rows that a model without a kernel object learns from."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gpstudio.engine.arrays import Indices, Matrix, Vector
from gpstudio.errors import GPStudioError
from gpstudio.gp.blanks import DRAWS, Imputer
from gpstudio.gp.checks import require_same_length
from gpstudio.gp.data import Data
from gpstudio.gp.model import kernel_inputs
from gpstudio.preprocessing import Preprocessor, fit_preprocessor
from gpstudio.preprocessing.cells import RawTable
from gpstudio.preprocessing.groups import distinct_rows, grid_levels, row_groups
from gpstudio.selection.inputs import Inputs
from gpstudio.selection.options import ModelOptions
from gpstudio.selection.thresholds import FEWEST_ROWS, GRID_LEVELS


@dataclass(frozen=True)
class TrainingRows:
    """Those of positive weight."""

    preprocessor: Preprocessor
    inputs: Inputs
    Z: Matrix
    draws: int = 0  # over which a blank is averaged; with none it is filled, and taken as known
    blanks: Matrix | None = None  # like Z, if there are any
    groups: tuple[Indices, ...] = ()  # see `Data.groups`; none if only copies belong together
    grid: tuple[int, ...] = ()  # the columns of Z whose levels those are, on a grid

    def described(self, data: Data, of_row: Indices, variance: float) -> Data:
        """With its inputs' blanks and groups. `variance` is the latent function's, roughly."""
        if self.blanks is None and not self.groups:
            return data
        _, first = np.unique(data.at[of_row], return_index=True)
        data = replace(data, groups=tuple(labels[first] for labels in self.groups))
        if self.blanks is not None:  # until a fit shows which columns matter, all do alike
            share = self.blanks[first].sum(axis=1) / len(self.inputs.names)
            data = replace(data, blanks=self.blanks[first], input_noise=variance * share)
        return data


def prepare(
    X: Any, y: Vector, weights: Vector, options: ModelOptions, *, classification: bool
) -> TrainingRows:
    """The preprocessing is fitted on each distinct input once, so that a repeated row and a weight
    of two, or a dropped row and a weight of zero, give the same model."""
    X, settings = RawTable.of(X).source, options.preprocessing
    require_same_length(X, y)
    if not weights.all():
        X, y = _take(X, np.flatnonzero(weights)), y[weights > 0]
    if len(y) < FEWEST_ROWS:
        raise GPStudioError("model.too-few-rows", rows=len(y), needed=FEWEST_ROWS)
    preprocessor = fit_preprocessor(X, y, settings, classification=classification)
    Z, blanks = kernel_inputs(preprocessor, X)
    first, _ = distinct = distinct_rows(Z)
    reduced = settings is not None and (
        settings.k_best or settings.reduction or settings.variance_threshold is not None
    )
    if len(first) < len(Z) and not reduced and not any(c.blanks for c in preprocessor.columns):
        once = _take(X, first), y[first]
        preprocessor = fit_preprocessor(*once, settings, classification=classification)
        Z, blanks = kernel_inputs(preprocessor, X)
    inputs = Inputs.of(preprocessor, Z[first] if len(first) < len(Z) else Z)
    if not options.priors:  # the textbook model
        return TrainingRows(preprocessor, inputs, Z)
    groups, rows = row_groups(Z, X, distinct), TrainingRows(preprocessor, inputs, Z, DRAWS)
    if not groups.only_copies:
        rows = replace(rows, groups=(groups.labels,))
    elif not classification:
        grid = {j: each for j, each in grid_levels(Z).items() if each.max() + 1 >= GRID_LEVELS}
        levels = tuple(_inner_levels(each, distinct[1]) for each in grid.values())
        rows = replace(rows, groups=levels, grid=tuple(grid))
    if blanks is None:
        return rows
    return replace(rows, Z=Imputer(Z, blanks).filled(Z, blanks), blanks=blanks)


def _inner_levels(level: Indices, inputs: Indices) -> Indices:
    """On a grid, a row shares its levels with others, so only a whole level tests interpolation.

    Leaving out the first or last would test extrapolation, so their inputs are left out singly.
    """
    return np.where(level % level.max(), level, level.max() + inputs)


def _take(X: Any, rows: Indices) -> Any:
    return X.iloc[rows] if hasattr(X, "iloc") else X[rows]
