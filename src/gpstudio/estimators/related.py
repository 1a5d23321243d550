"""The caller's related outputs: `related=`, the other columns of Y, and `measured=`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from gpstudio.engine.arrays import Mask
from gpstudio.errors import GPStudioError
from gpstudio.estimators.targets import as_numbers
from gpstudio.gp.checks import require, require_same_length
from gpstudio.gp.model import Model
from gpstudio.gp.related import Measured
from gpstudio.preprocessing.cells import RawTable, as_pandas
from gpstudio.selection.joint import borrowing
from gpstudio.selection.joint_rows import Related
from gpstudio.selection.options import ModelOptions
from gpstudio.selection.regression import Target, fit_regression
from gpstudio.selection.thresholds import FEWEST_ROWS


def fit_each(
    options: ModelOptions, X: Any, targets: Sequence[Target], related: Any
) -> tuple[tuple[Model, ...], list[str]]:
    """Each target's model, beside the others and `related`; and the names of all those."""
    columns = _among(X, targets) if len(targets) > 1 else []
    further = [] if related is None else _read_related(related, X)
    models = []
    for t, target in enumerate(targets):
        others = [*columns[:t], *columns[t + 1 :], *further]
        models.append(borrowing(options, X, fit_regression(options, X, target), others))
    return tuple(models), [each.name for each in (*columns, *further)]


def as_measured(targets: Sequence[Target], names: Sequence[str]) -> Measured:
    """Several targets' values in new rows, as each other's related values."""
    pairs = zip(names, targets, strict=False) if len(targets) > 1 else ()
    return {name: np.where(_lendable(target), target.y, np.nan) for name, target in pairs}


def _lendable(target: Target) -> Mask:
    """The rows that others may borrow. A limit is no value."""
    return np.asarray((target.weights > 0) & (target.censored == 0))


def _among(X: Any, targets: Sequence[Target]) -> list[Related]:
    """Several targets as each other's related outputs."""
    labels, table, each = [target.name for target in targets], RawTable.of(X), []
    named = None not in labels and len(set(map(str, labels))) == len(labels)
    for number, target in enumerate(targets):
        require_same_length(X, target.y)
        name, used = str(labels[number] if named else number), target.weights > 0
        _require_values(name, int(used.sum()))
        rows = np.flatnonzero(_lendable(target))
        each.append(Related(name, table.take(rows).source, target.y[rows], target.weights[rows]))
    return each


def _read_related(related: Any, X: Any) -> list[Related]:
    """With the columns of X. Rows without a value are left out."""
    pairs = isinstance(related, Mapping) and all(
        isinstance(pair, tuple | list) and len(pair) == 2 for pair in related.values()
    )
    require(pairs, "related", type(related).__name__, "{name: (X, y), ...}")
    ours, each = RawTable.of(X), []
    for name, (theirs, y) in related.items():
        table, y = RawTable.of(theirs), _values(name, y)
        require_same_length(table.source, y)
        _require_values(str(name), len(rows := np.flatnonzero(~np.isnan(y))))
        inputs = table.take(rows).source
        if ours.names is not None and table.names is not None:
            inputs = inputs.iloc[:, table.find(ours.names)]
        elif inputs.shape[1] != X.shape[1]:
            raise GPStudioError(
                "model.related-columns", name=name, given=inputs.shape[1], expected=X.shape[1]
            )
        if ours.names is None:
            inputs = np.asarray(inputs)
        else:
            inputs = pd.DataFrame(inputs).set_axis(X.columns, axis=1)
        each.append(Related(str(name), inputs, y[rows], np.ones(len(rows))))
    return each


def read_measured(measured: Any, X: Any, names: Sequence[str]) -> Measured:
    """By name. An array has the columns of Y or, for a single target, those of `related`."""
    if hasattr(measured := as_pandas(measured), "items") and not isinstance(measured, pd.Series):
        given = {str(name): values for name, values in measured.items() if str(name) in names}
        if not given or (isinstance(measured, Mapping) and len(given) < len(measured)):
            raise GPStudioError("model.measured-names", names=list(names))
    else:
        columns = as_numbers(measured)
        columns = columns.reshape(len(columns), -1).T
        if len(columns) != len(names):
            raise GPStudioError("model.measured-names", names=list(names))
        given = dict(zip(names, columns, strict=True))
    values = {name: _values(name, each) for name, each in given.items()}
    for each in values.values():
        require_same_length(RawTable.of(X).source, each)
    return values


def _values(name: object, y: Any) -> Any:
    values = np.atleast_1d(as_numbers(y).squeeze())
    if values.ndim > 1 or np.isinf(values).any():
        raise GPStudioError("model.related-values", name=name)
    return values


def _require_values(name: str, count: int) -> None:
    if count < FEWEST_ROWS:
        raise GPStudioError("model.too-few-values", name=name, count=count, needed=FEWEST_ROWS)
