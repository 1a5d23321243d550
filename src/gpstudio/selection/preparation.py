"""From the user's table to the rows that a model without a kernel object learns from."""

from typing import Any

import numpy as np

from gpstudio.engine.arrays import Indices, Matrix, Vector
from gpstudio.errors import GPStudioError
from gpstudio.gp.checks import require_same_length
from gpstudio.gp.model import kernel_inputs
from gpstudio.preprocessing import Preprocessing, Preprocessor, fit_preprocessor
from gpstudio.preprocessing.cells import RawTable
from gpstudio.preprocessing.groups import distinct_rows
from gpstudio.selection.inputs import Inputs
from gpstudio.selection.thresholds import FEWEST_ROWS


def prepare(
    X: Any, y: Vector, weights: Vector, settings: Preprocessing | None, *, classification: bool
) -> tuple[Preprocessor, Inputs, Matrix]:
    """The fitted preprocessing, and its outputs for the rows of positive weight.

    It is fitted on each distinct input once, so that a repeated row and a weight of two, or a
    dropped row and a weight of zero, give the same model.
    """
    X = RawTable.of(X).source
    require_same_length(X, y)
    if not weights.all():
        X, y = _take(X, np.flatnonzero(weights)), y[weights > 0]
    if len(y) < FEWEST_ROWS:
        raise GPStudioError("model.too-few-rows", rows=len(y), needed=FEWEST_ROWS)
    preprocessor = fit_preprocessor(X, y, settings, classification=classification)
    Z = kernel_inputs(preprocessor, X)
    first, _ = distinct_rows(Z)
    reduced = settings is not None and (
        settings.k_best or settings.reduction or settings.variance_threshold is not None
    )
    if len(first) < len(Z) and not reduced and not any(c.blanks for c in preprocessor.columns):
        preprocessor = fit_preprocessor(
            _take(X, first), y[first], settings, classification=classification
        )
        Z = kernel_inputs(preprocessor, X)
    return preprocessor, Inputs.of(preprocessor, Z[first] if len(first) < len(Z) else Z), Z


def _take(X: Any, rows: Indices) -> Any:
    return X.iloc[rows] if hasattr(X, "iloc") else X[rows]
