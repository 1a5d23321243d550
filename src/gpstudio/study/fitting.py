"""Fitting the Gaussian process that the options describe, and recording its predictions."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpstudio.estimators.classifier import GaussianProcessClassifier
from gpstudio.estimators.regressor import GaussianProcessRegressor
from gpstudio.options import StudyOptions
from gpstudio.preprocessing import Preprocessing
from gpstudio.study.problem import Problem
from gpstudio.study.result import (
    LEVEL,
    ClassPredictions,
    Floats,
    Integers,
    Model,
    Predictions,
    RegressionPredictions,
)

COVERAGE_LEVELS = np.array([0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, LEVEL, 0.99])
AT_LEVEL = COVERAGE_LEVELS.tolist().index(LEVEL)


def preprocessing(options: StudyOptions) -> Preprocessing:
    return Preprocessing(
        **{name: getattr(options, name) for name in options.stages()["preprocessing"]}
    )


def fit(problem: Problem) -> Model:
    """Preprocess, choose a model and fit it, all from these rows alone."""
    options = problem.options
    shared: dict[str, Any] = {
        "kernel": options.kernel,
        "ard": options.ard,
        "nu": options.nu,
        "priors": options.priors,
        "n_restarts_optimizer": options.n_restarts_optimizer,
        "method": options.method,
        "random_state": options.seed,
        "preprocessing": preprocessing(options),
    }
    if problem.classifies:
        classifier = GaussianProcessClassifier(
            **shared, inference=options.inference, class_weight=options.class_weight
        )
        return classifier.fit(problem.X, problem.labels[problem.y], sample_weight=problem.weights)
    regressor = GaussianProcessRegressor(
        **shared, alpha=options.alpha, noise_free=options.noise_free
    )
    return regressor.fit(
        problem.X, problem.y, sample_weight=problem.weights, noise_std=problem.noise_std
    )


def predict(model: Model, problem: Problem) -> Predictions:
    extrapolated = model.preprocessor_.extrapolates(problem.X)
    y = problem.y
    if problem.classifies:
        probabilities = point_predictions(model, problem.X, problem.labels)
        return ClassPredictions(
            problem.rows, y, probabilities.argmax(axis=1), probabilities, extrapolated
        )
    distribution = model.predict_distribution(problem.X)
    lower, upper = (
        np.column_stack([distribution.quantile(p) for p in 0.5 + side * COVERAGE_LEVELS / 2])
        for side in (-1, 1)
    )
    return RegressionPredictions(
        problem.rows,
        y,
        distribution.mean,
        y - distribution.mean,
        distribution.std,
        lower[:, AT_LEVEL],
        upper[:, AT_LEVEL],
        distribution.crps(y),
        distribution.log_density(y),
        (lower <= y[:, None]) & (y[:, None] <= upper),
        extrapolated,
    )


def point_predictions(model: Model, X: Any, labels: NDArray[Any]) -> Floats:
    """(n,) means; or (n, labels) probabilities, if there are labels."""
    if not len(labels):
        return np.asarray(model.predict(X))
    probabilities = by_label(model.predict_proba(X), model.classes_, labels)
    unseen = len(model.classes_) < len(labels)
    return without_certainty(probabilities, model.summary_.rows) if unseen else probabilities


def by_label(values: Floats, classes: NDArray[Any], labels: NDArray[Any]) -> Floats:
    """Put a model's columns in the order of `labels`, with zeros for classes that it never saw."""
    ordered = np.zeros((len(values), len(labels)))
    ordered[:, [labels.tolist().index(label) for label in classes.tolist()]] = values
    return ordered


def without_certainty(probabilities: Floats, rows: int) -> Floats:
    """Add one row's worth of doubt: a single probability of 0 would decide the log loss."""
    return np.asarray((rows * probabilities + 1 / probabilities.shape[1]) / (rows + 1))


def points_of(predictions: Predictions) -> Floats:
    if isinstance(predictions, ClassPredictions):
        return predictions.probabilities
    return predictions.mean


def pool(parts: Sequence[Predictions], order: Integers | slice = slice(None)) -> Predictions:
    kind = type(parts[0])
    names = [field.name for field in fields(kind)]
    return kind(*(np.concatenate([getattr(part, name) for part in parts])[order] for name in names))
