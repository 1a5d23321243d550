"""Each baseline, and the values that it is tuned over. comparison.toml states them in words."""

from collections.abc import Callable
from importlib import import_module
from itertools import islice
from typing import Any

import numpy as np
from sklearn import dummy, ensemble, linear_model, svm
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import StratifiedKFold

from gpstudio.options import TaskName
from gpstudio.study.tuning import EncodedRows

Fitter = Callable[[EncodedRows], Any]

SVM_ROWS = 5000  # its cost grows with the square of the rows, or faster
_SVM_TOLERANCE = 0.02  # a fifth of the tube; the usual 0.001 takes twice as long for the same error
_ROWS_PER_TREE = 10_000
_TREES = 100
_BOOSTING_ROUNDS, _PATIENCE = (30, 60, 90, 130, 180, 240, 300), 10
_CALIBRATION_FOLDS = 3
_FULL_BATCH_ROWS = 2000  # up to here L-BFGS trains a network better, and sooner, than Adam


def _make(module: Any, stem: str, data: EncodedRows, **parameters: Any) -> Any:
    """A seeded `<stem>Classifier` or `<stem>Regressor`."""
    kind = getattr(module, stem + ("Classifier" if data.task.classes else "Regressor"))
    return kind(random_state=data.task.options.seed, **parameters)


def _smallest_leaf(data: EncodedRows) -> int:
    """The libraries' default sizes of trees and leaves are meant for many thousands of rows."""
    return min(max(len(data.Z) // 100, 3), 20)


def _logistic(data: EncodedRows) -> Any:
    model = linear_model.LogisticRegression(max_iter=300)
    penalties = np.array([1.0, 10.0, 0.1, 100.0, 0.01])
    # scikit-learn 1.10 takes the penalty itself, and earlier versions its inverse.
    name, values = ("alpha", penalties) if "alpha" in model.get_params() else ("C", 1 / penalties)
    return data.fit(data.tuned(model, **{name: values.tolist()}))


def _forest(data: EncodedRows) -> Any:
    rows, columns = data.Z.shape
    tried = "sqrt" if data.task.classes else min(columns, max(5, columns // 3))
    model = _make(ensemble, "RandomForest", data, n_estimators=_TREES, max_features=tried)
    if data.thorough:
        model = data.tuned(model, max_features=["sqrt", 1.0], min_samples_leaf=[1, 5])
    return data.fit(model.set_params(max_samples=_ROWS_PER_TREE if rows > _ROWS_PER_TREE else None))


def _boosting(data: EncodedRows) -> Any:
    model = _make(ensemble, "HistGradientBoosting", data, early_stopping=False).set_params(
        min_samples_leaf=_smallest_leaf(data),
        max_leaf_nodes=min(max(len(data.Z) // 100, 8), 31),
        l2_regularization=1.0,
    )
    if (parts := data.for_tuning()) is None:
        return data.fit(model)
    trials = []
    for leaves in [4, 8, 31] if data.thorough else [model.max_leaf_nodes]:
        loss, rounds = _early_stopping(clone(model).set_params(max_leaf_nodes=leaves), *parts)
        trials.append((loss, rounds, leaves))
    _, rounds, leaves = min(trials)
    return data.fit(model.set_params(max_iter=rounds, max_leaf_nodes=leaves))


def _early_stopping(model: Any, train: EncodedRows, held: EncodedRows) -> tuple[float, int]:
    """The first held-out loss that the next rounds do not better, and the rounds that reach it."""
    losses: list[float] = []
    for rounds in _BOOSTING_ROUNDS:
        train.fit(model.set_params(max_iter=rounds, warm_start=True))
        staged = model.staged_predict_proba if train.task.classes else model.staged_predict
        for stage in islice(staged(held.Z), len(losses), None):
            losses.append(held.loss(train.as_points(stage)))
            if (best := int(np.argmin(losses))) < len(losses) - _PATIENCE:
                return losses[best], best + 1
    return min(losses), int(np.argmin(losses)) + 1


def _svm(data: EncodedRows) -> Any:
    data = data.sample(SVM_ROWS)
    usual = 1 / (data.Z.var(axis=0).sum() or 1.0)
    grid = {"C": [1.0, 5.0, 25.0], "gamma": [usual, usual / 3, usual * 3]}
    if data.task.classes:
        return with_probabilities(data, data.tuned(svm.SVC(tol=_SVM_TOLERANCE), **grid))
    return data.fit(data.tuned(svm.SVR(tol=_SVM_TOLERANCE), **grid))


def with_probabilities(data: EncodedRows, classifier: Any) -> Any:
    """Fit a classifier. One that gives no probabilities gets them by Platt's scaling."""
    if hasattr(classifier, "predict_proba"):
        return data.fit(classifier)
    folds = StratifiedKFold(_CALIBRATION_FOLDS, shuffle=True, random_state=data.task.options.seed)
    # Calibration needs every class in every fold, so the rarest rows are repeated.
    rare = np.bincount(data.task.y)[data.task.y] < _CALIBRATION_FOLDS
    rows = np.repeat(np.arange(len(rare)), np.where(rare, _CALIBRATION_FOLDS, 1))
    return data.take(rows).fit(CalibratedClassifierCV(classifier, cv=folds, ensemble=False))


def _network(data: EncodedRows) -> Any:
    solver = "lbfgs" if len(data.Z) <= _FULL_BATCH_ROWS else "adam"
    model = _make(import_module("sklearn.neural_network"), "MLP", data, solver=solver, max_iter=300)
    grid: dict[str, list[Any]] = {
        "hidden_layer_sizes": [(16,), (32, 32)],
        "alpha": [0.01, 0.3, 3, 30],
    }
    return data.fit(data.tuned(model, **grid))


def _boosted_by(package: str, stem: str, data: EncodedRows, **parameters: Any) -> Any:
    model = _make(import_module(package), stem, data, learning_rate=0.05, n_jobs=1, **parameters)
    return data.fit(data.tuned(model, max_depth=[2, 4, 6], n_estimators=[50, 150, 500]))


def _lightgbm(data: EncodedRows) -> Any:
    sampling = {"subsample": 0.8, "subsample_freq": 1, "min_child_samples": _smallest_leaf(data)}
    return _boosted_by("lightgbm", "LGBM", data, verbose=-1, **sampling)


_BOTH_TASKS: dict[str, Fitter] = {"forest": _forest, "boosting": _boosting, "svm": _svm}
STANDARD: dict[TaskName, dict[str, Fitter]] = {
    "regression": {
        "mean": lambda data: data.fit(dummy.DummyRegressor()),
        "linear": lambda data: data.fit(linear_model.RidgeCV(np.logspace(-3, 4, 15))),
        **_BOTH_TASKS,
    },
    "classification": {
        "majority": lambda data: data.fit(dummy.DummyClassifier()),
        "logistic": _logistic,
        **_BOTH_TASKS,
    },
}
EXTRA: dict[str, Fitter] = {
    "mlp": _network,
    "xgboost": lambda data: _boosted_by("xgboost", "XGB", data, subsample=0.8),
    "lightgbm": _lightgbm,
}
