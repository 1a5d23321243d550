"""Fitting the models that the GP is compared with, on the GP's rows, inputs and weights."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone

from gpstudio.errors import GPStudioError
from gpstudio.preprocessing import fit_preprocessor
from gpstudio.study import partition
from gpstudio.study.baseline_models import EXTRA, STANDARD, SVM_ROWS, with_probabilities
from gpstudio.study.metrics import spread
from gpstudio.study.result import GP, KERNELS, Floats
from gpstudio.study.task import Task
from gpstudio.study.tuning import EncodedRows

_OPTIONAL = ("xgboost", "lightgbm")  # each is also the name of its package


@dataclass(frozen=True)
class Lineup:
    """The models that were asked for, beyond the standard baselines."""

    names: tuple[str, ...] = ()
    estimators: Mapping[str, Any] = field(default_factory=dict)  # the user's own, unfitted

    def __bool__(self) -> bool:
        return bool(self.names or self.estimators)


_NO_MORE = Lineup()


def choose_lineup(names: tuple[str, ...], estimators: Mapping[str, Any]) -> Lineup:
    """Spell out "all", and refuse a model that cannot be fitted here."""
    missing = [name for name in _OPTIONAL if find_spec(name) is None]
    for name in (name for name in names if name in missing):
        raise GPStudioError("comparison.not-installed", package=name)
    ours = {GP, *KERNELS, *EXTRA, *(name for models in STANDARD.values() for name in models)}
    for name, estimator in estimators.items():
        if name in ours:
            raise GPStudioError("comparison.name-taken", name=name)
        if isinstance(estimator, type) or not all(
            hasattr(estimator, m) for m in ("fit", "predict")
        ):
            raise GPStudioError("comparison.not-an-estimator", name=name)
    if "all" in names:
        names += tuple(name for name in (*KERNELS, *EXTRA) if name not in (*missing, "poly"))
    return Lineup(tuple(dict.fromkeys(names)), estimators)


def rows_learned(name: str, rows: int) -> int:
    return min(rows, SVM_ROWS) if name == "svm" else rows


def fit_baselines(
    task: Task, parts: partition.Parts, lineup: Lineup = _NO_MORE
) -> dict[str, Floats]:
    """Fit each model to the first rows; return its means or probabilities for the second."""
    train, held = (task.take(rows) for rows in parts)
    parameters = replace(task.preprocessing, scaling="zscore")
    encoder = fit_preprocessor(train.X, train.y, parameters, classification=bool(task.classes))
    # A column of zeros keeps the models working where no input varies.
    Z, Z_held = (
        encoder.transform(rows.X) if encoder.output_names else np.zeros((len(rows), 1))
        for rows in (train, held)
    )
    data = EncodedRows(replace(train, weights=_weights(train)), Z, thorough=bool(lineup))
    centre, scale = (0.0, 1.0) if task.classes else (train.y.mean(), float(spread(train.y)) or 1.0)
    scaled = data if task.classes else data.rescaled(centre, scale)
    fitters = STANDARD[task.name] | {name: EXTRA[name] for name in lineup.names if name in EXTRA}
    # The libraries warn of unconverged trial fits, about which the user can do nothing.
    with (
        warnings.catch_warnings(action="ignore", category=UserWarning),
        config_context(assume_finite=True, skip_parameter_validation=True),  # for every tree
    ):
        points = {
            n: centre + scale * scaled.points(fit(scaled), Z_held) for n, fit in fitters.items()
        }
    for name, estimator in lineup.estimators.items():
        points[name] = _own_estimator(name, estimator, data, Z_held)
    for kernel in (name for name in KERNELS if name in lineup.names):
        variant = replace(train, options=task.options.changed(kernel=kernel, ard=None, nu=None))
        points[kernel] = variant.point_predictions(variant.fit(), held.X)
    return points


def _own_estimator(name: str, estimator: Any, data: EncodedRows, Z: Floats) -> Floats:
    try:
        model = clone(estimator, safe=False)
        fitted = with_probabilities(data, model) if data.task.classes else data.fit(model)
        points = data.points(fitted, Z)
    except Exception as error:  # it is the user's code, and may raise anything
        raise GPStudioError("comparison.failed", name=name, reason=str(error)) from error
    if not np.isfinite(points).all():
        raise GPStudioError("comparison.failed", name=name, reason="NaN")
    return points


def _weights(train: Task) -> Floats | None:
    """The GP's row and class weights, with a mean of 1, as the penalties assume."""
    weights = train.weights
    if train.options.class_weight == "balanced":
        weights = np.ones(len(train)) if weights is None else weights
        weights = weights / np.bincount(train.y, weights)[train.y]
    return None if weights is None else weights / weights.mean()
