"""scikit-learn's usual models, given the GP's rows, inputs and weights, and a little tuning."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn import dummy, ensemble, linear_model, svm
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import ParameterGrid, StratifiedKFold

from gpstudio.preprocessing import fit_preprocessor
from gpstudio.study import partition
from gpstudio.study.fitting import by_label, preprocessing, without_certainty
from gpstudio.study.metrics import loss
from gpstudio.study.problem import Problem
from gpstudio.study.result import Floats, Integers

SVM_ROWS = 5000  # its cost grows with the square of the rows, or faster
_TUNING_ROWS = 1000
_ROWS_PER_TREE = 10_000
_TREES, _BOOSTING_ROUNDS = 100, 300
_CALIBRATION_FOLDS = 3


@dataclass(frozen=True)
class _Encoded:
    """Training rows as numbers. A regression target is standardised."""

    problem: Problem
    Z: Floats

    def take(self, rows: Integers) -> "_Encoded":
        return _Encoded(self.problem.take(rows), self.Z[rows])

    def sample(self, count: int) -> "_Encoded":
        return self.take(
            partition.sample(self.problem.strata, count, self.problem.random("sample"))
        )

    def fit(self, model: Any, **arguments: Any) -> Any:
        return model.fit(self.Z, self.problem.y, sample_weight=self.problem.weights, **arguments)

    def for_tuning(self) -> "tuple[_Encoded, _Encoded] | None":
        """Rows to fit on and rows to judge by, unless there are too few to spare."""
        problem = self.problem
        train, held = partition.hold_out(
            problem.units, problem.strata, len(problem) // 4 + 1, problem.random("tuning")
        )
        return (self.take(train), self.take(held)) if len(held) else None


def _names(problem: Problem) -> tuple[str, ...]:
    plain = ("majority", "logistic") if problem.classifies else ("mean", "linear")
    return (*plain, "forest", "boosting", "svm")


def rows_learned(name: str, rows: int) -> int:
    return min(rows, SVM_ROWS) if name == "svm" else rows


def try_baselines(problem: Problem, parts: partition.Parts) -> dict[str, Floats]:
    """Each baseline's means or probabilities for the held-out rows."""
    train, held = (problem.take(rows) for rows in parts)
    settings = replace(preprocessing(problem.options), scaling="zscore")
    encoder = fit_preprocessor(train.X, train.y, settings, classification=problem.classifies)
    # A column of zeros keeps the models working where no input varies.
    Z, Z_held = (
        encoder.transform(rows.X) if encoder.output_names else np.zeros((len(rows), 1))
        for rows in (train, held)
    )
    centre, scale = (0, 1) if problem.classifies else (train.y.mean(), train.y.std() or 1.0)
    if not problem.classifies:
        train = replace(train, y=(train.y - centre) / scale)
    data = _Encoded(replace(train, weights=_weights(train)), Z)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return {
            name: centre + scale * _points(_FITTERS[name](data), Z_held, train)
            for name in _names(problem)
        }


def _weights(train: Problem) -> Floats | None:
    """The GP's row and class weights, with a mean of 1, as the penalties assume."""
    weights = train.weights
    if train.options.class_weight == "balanced":
        weights = np.ones(len(train)) if weights is None else weights
        weights = weights / np.bincount(train.y, weights)[train.y]
    return None if weights is None else weights / weights.mean()


def _points(model: Any, Z: Floats, train: Problem) -> Floats:
    if not train.classifies:
        return np.asarray(model.predict(Z))
    probabilities = by_label(model.predict_proba(Z), model.classes_, np.arange(len(train.labels)))
    return without_certainty(probabilities, len(train))


def _tuned(data: _Encoded, model: Any, **grid: list[float]) -> Any:
    """The model, unfitted, with the settings that do best on a part of the training rows."""
    if (parts := data.sample(_TUNING_ROWS).for_tuning()) is None:
        return model
    train, held = parts

    def held_out_loss(settings: dict[str, float]) -> float:
        fitted = train.fit(clone(model).set_params(**settings))
        if isinstance(fitted, svm.SVC):
            return float(np.mean(fitted.predict(held.Z) != held.problem.y))
        points = _points(fitted, held.Z, train.problem)
        return float(loss(held.problem.y, points, np.ones((1, len(points))))[0])

    return model.set_params(**min(ParameterGrid(grid), key=held_out_loss))


def _logistic(data: _Encoded) -> Any:
    model = linear_model.LogisticRegression(max_iter=300)
    penalties = np.array([1.0, 10.0, 0.1, 100.0, 0.01])
    # scikit-learn 1.10 takes the penalty itself, and earlier versions its inverse.
    name, values = ("alpha", penalties) if "alpha" in model.get_params() else ("C", 1 / penalties)
    return data.fit(_tuned(data, model, **{name: values.tolist()}))


def _forest(data: _Encoded) -> Any:
    rows, columns = data.Z.shape
    settings = {
        "n_estimators": _TREES,
        "max_samples": _ROWS_PER_TREE if rows > _ROWS_PER_TREE else None,
        "random_state": data.problem.options.seed,
    }
    if data.problem.classifies:
        return data.fit(ensemble.RandomForestClassifier(**settings))
    tried = min(columns, max(5, columns // 3))
    return data.fit(ensemble.RandomForestRegressor(max_features=tried, **settings))


def _boosting(data: _Encoded) -> Any:
    """Find the number of rounds by early stopping, then fit all the rows."""
    rows = len(data.problem)
    make = partial(
        ensemble.HistGradientBoostingClassifier
        if data.problem.classifies
        else ensemble.HistGradientBoostingRegressor,
        # The default sizes of trees and leaves are meant for many thousands of rows.
        min_samples_leaf=min(max(rows // 100, 3), 20),
        max_leaf_nodes=min(max(rows // 100, 8), 31),
        l2_regularization=1.0,
        random_state=data.problem.options.seed,
    )
    rounds = _BOOSTING_ROUNDS // 3
    if parts := data.for_tuning():
        train, held = parts
        trial = make(max_iter=_BOOSTING_ROUNDS, early_stopping=True)
        train.fit(trial, X_val=held.Z, y_val=held.problem.y)
        rounds = max(1, int(np.argmax(trial.validation_score_)))
    return data.fit(make(max_iter=rounds, early_stopping=False))


def _svm(data: _Encoded) -> Any:
    data = data.sample(SVM_ROWS)
    usual = 1 / (data.Z.var(axis=0).sum() or 1.0)
    grid = {"C": [1.0, 5.0, 25.0], "gamma": [usual, usual / 3, usual * 3]}
    if not data.problem.classifies:
        return data.fit(_tuned(data, svm.SVR(), **grid))
    machine = _tuned(data, svm.SVC(), **grid)
    folds = StratifiedKFold(
        _CALIBRATION_FOLDS, shuffle=True, random_state=data.problem.options.seed
    )
    # Calibration needs every class in every fold, so the rarest rows are repeated.
    rare = np.bincount(data.problem.y)[data.problem.y] < _CALIBRATION_FOLDS
    rows = np.repeat(np.arange(len(rare)), np.where(rare, _CALIBRATION_FOLDS, 1))
    return data.take(rows).fit(CalibratedClassifierCV(machine, cv=folds, ensemble=False))


_FITTERS: dict[str, Callable[[_Encoded], Any]] = {
    "mean": lambda data: data.fit(dummy.DummyRegressor()),
    "majority": lambda data: data.fit(dummy.DummyClassifier()),
    "linear": lambda data: data.fit(linear_model.RidgeCV(np.logspace(-3, 4, 15))),
    "logistic": _logistic,
    "forest": _forest,
    "boosting": _boosting,
    "svm": _svm,
}
