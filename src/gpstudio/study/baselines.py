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

from gpstudio.options import TaskName
from gpstudio.preprocessing import fit_preprocessor
from gpstudio.study import partition
from gpstudio.study.classification import in_class_order, smoothed
from gpstudio.study.result import Floats, Integers
from gpstudio.study.task import Task

SVM_ROWS = 5000  # its cost grows with the square of the rows, or faster
_TUNING_ROWS = 1000
_ROWS_PER_TREE = 10_000
_TREES, _BOOSTING_ROUNDS = 100, 300
_CALIBRATION_FOLDS = 3


@dataclass(frozen=True)
class _Encoded:
    """Training rows as numbers. A regression target is standardised."""

    task: Task
    Z: Floats

    def take(self, rows: Integers) -> "_Encoded":
        return _Encoded(self.task.take(rows), self.Z[rows])

    def sample(self, count: int) -> "_Encoded":
        return self.take(partition.sample(self.task.strata, count, self.task.random("sample")))

    def fit(self, model: Any, **arguments: Any) -> Any:
        return model.fit(self.Z, self.task.y, sample_weight=self.task.weights, **arguments)

    def points(self, model: Any, Z: Floats) -> Floats:
        """Means or probabilities, from a model that was fitted on these rows."""
        if not hasattr(model, "classes_"):
            return np.asarray(model.predict(Z))
        classes = range(len(self.task.classes))
        return smoothed(
            in_class_order(model.predict_proba(Z), model.classes_, classes), len(self.Z)
        )

    def for_tuning(self) -> "tuple[_Encoded, _Encoded] | None":
        """Rows to fit on and rows to judge by, unless there are too few to spare."""
        task = self.task
        train, held = partition.hold_out(
            task.groups, task.strata, len(task) // 4 + 1, task.random("tuning")
        )
        return (self.take(train), self.take(held)) if len(held) else None


def rows_learned(name: str, rows: int) -> int:
    return min(rows, SVM_ROWS) if name == "svm" else rows


def fit_baselines(task: Task, parts: partition.Parts) -> dict[str, Floats]:
    """Each baseline's means or probabilities for the held-out rows."""
    train, held = (task.take(rows) for rows in parts)
    parameters = replace(task.preprocessing, scaling="zscore")
    encoder = fit_preprocessor(train.X, train.y, parameters, classification=bool(task.classes))
    # A column of zeros keeps the models working where no input varies.
    Z, Z_held = (
        encoder.transform(rows.X) if encoder.output_names else np.zeros((len(rows), 1))
        for rows in (train, held)
    )
    centre: float = 0
    scale: float = 1
    if not task.classes:
        centre, scale = train.y.mean(), train.y.std() or 1.0
        train = replace(train, y=(train.y - centre) / scale)
    data = _Encoded(replace(train, weights=_weights(train)), Z)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return {
            name: centre + scale * data.points(fitter(data), Z_held)
            for name, fitter in _FITTERS[task.name].items()
        }


def _weights(train: Task) -> Floats | None:
    """The GP's row and class weights, with a mean of 1, as the penalties assume."""
    weights = train.weights
    if train.options.class_weight == "balanced":
        weights = np.ones(len(train)) if weights is None else weights
        weights = weights / np.bincount(train.y, weights)[train.y]
    return None if weights is None else weights / weights.mean()


def _tuned(data: _Encoded, model: Any, **grid: list[float]) -> Any:
    """The model, unfitted, with the parameters that do best on a part of the training rows."""
    if (parts := data.sample(_TUNING_ROWS).for_tuning()) is None:
        return model
    train, held = parts

    def held_out_loss(parameters: dict[str, float]) -> float:
        fitted = train.fit(clone(model).set_params(**parameters))
        if isinstance(fitted, svm.SVC):
            return float(np.mean(fitted.predict(held.Z) != held.task.y))
        points = train.points(fitted, held.Z)
        return float(held.task.loss(points, np.ones((1, len(points))))[0])

    return model.set_params(**min(ParameterGrid(grid), key=held_out_loss))


def _logistic(data: _Encoded) -> Any:
    model = linear_model.LogisticRegression(max_iter=300)
    penalties = np.array([1.0, 10.0, 0.1, 100.0, 0.01])
    # scikit-learn 1.10 takes the penalty itself, and earlier versions its inverse.
    name, values = ("alpha", penalties) if "alpha" in model.get_params() else ("C", 1 / penalties)
    return data.fit(_tuned(data, model, **{name: values.tolist()}))


def _forest(make: Callable[..., Any], data: _Encoded) -> Any:
    sampled = _ROWS_PER_TREE if len(data.Z) > _ROWS_PER_TREE else None
    return data.fit(make(_TREES, max_samples=sampled, random_state=data.task.options.seed))


def _regression_forest(data: _Encoded) -> Any:
    columns = data.Z.shape[1]
    tried = min(columns, max(5, columns // 3))
    return _forest(partial(ensemble.RandomForestRegressor, max_features=tried), data)


def _boosting(estimator: Callable[..., Any], data: _Encoded) -> Any:
    """Find the number of rounds by early stopping, then fit all the rows."""
    rows = len(data.task)
    make = partial(
        estimator,
        # The default sizes of trees and leaves are meant for many thousands of rows.
        min_samples_leaf=min(max(rows // 100, 3), 20),
        max_leaf_nodes=min(max(rows // 100, 8), 31),
        l2_regularization=1.0,
        random_state=data.task.options.seed,
    )
    rounds = _BOOSTING_ROUNDS // 3
    if parts := data.for_tuning():
        train, held = parts
        stopped = make(max_iter=_BOOSTING_ROUNDS, early_stopping=True)
        train.fit(stopped, X_val=held.Z, y_val=held.task.y)
        rounds = max(1, int(np.argmax(stopped.validation_score_)))
    return data.fit(make(max_iter=rounds, early_stopping=False))


def _tuned_svm(data: _Encoded, machine: Any) -> Any:
    usual = 1 / (data.Z.var(axis=0).sum() or 1.0)
    return _tuned(data, machine, C=[1.0, 5.0, 25.0], gamma=[usual, usual / 3, usual * 3])


def _svr(data: _Encoded) -> Any:
    data = data.sample(SVM_ROWS)
    return data.fit(_tuned_svm(data, svm.SVR()))


def _svc(data: _Encoded) -> Any:
    data = data.sample(SVM_ROWS)
    machine = _tuned_svm(data, svm.SVC())
    folds = StratifiedKFold(_CALIBRATION_FOLDS, shuffle=True, random_state=data.task.options.seed)
    # Calibration needs every class in every fold, so the rarest rows are repeated.
    rare = np.bincount(data.task.y)[data.task.y] < _CALIBRATION_FOLDS
    rows = np.repeat(np.arange(len(rare)), np.where(rare, _CALIBRATION_FOLDS, 1))
    return data.take(rows).fit(CalibratedClassifierCV(machine, cv=folds, ensemble=False))


_FITTERS: dict[TaskName, dict[str, Callable[[_Encoded], Any]]] = {
    "regression": {
        "mean": lambda data: data.fit(dummy.DummyRegressor()),
        "linear": lambda data: data.fit(linear_model.RidgeCV(np.logspace(-3, 4, 15))),
        "forest": _regression_forest,
        "boosting": partial(_boosting, ensemble.HistGradientBoostingRegressor),
        "svm": _svr,
    },
    "classification": {
        "majority": lambda data: data.fit(dummy.DummyClassifier()),
        "logistic": _logistic,
        "forest": partial(_forest, ensemble.RandomForestClassifier),
        "boosting": partial(_boosting, ensemble.HistGradientBoostingClassifier),
        "svm": _svc,
    },
}
