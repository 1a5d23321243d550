"""The task of predicting a class."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpstudio.errors import GPStudioError
from gpstudio.estimators.classifier import GaussianProcessClassifier
from gpstudio.locales import Message, message
from gpstudio.study import metrics
from gpstudio.study.diagnostics import class_diagnostics
from gpstudio.study.metrics import Scores
from gpstudio.study.result import (
    LEVEL,
    ClassDiagnostics,
    ClassPredictions,
    Floats,
    Integers,
    Model,
    Split,
)
from gpstudio.study.task import MIN_GROUPS, Skill, Task
from gpstudio.tables.names import some

_FEWEST_CHANGES = 15  # of class between neighbours, by chance; fewer may all vanish by luck


@dataclass(frozen=True, kw_only=True)
class ClassificationTask(Task):
    name = "classification"
    loss_metric, curve_metric = "log_loss", "accuracy"
    skill = Skill("auc", chance=0.5, negligible=0.55, weak=0.7, gap=0.15)

    @property
    def strata(self) -> Integers:
        return self.y

    @property
    def balance(self) -> float:
        largest = max(0.5, float(np.bincount(self.y).max()) / len(self))
        return 4 * largest * (1 - largest)

    def can_train(self, positions: Integers) -> bool:
        return super().can_train(positions) and len(np.unique(self.y[positions])) > 1

    def check_splittable(self) -> None:
        pairs = np.unique(np.column_stack([self.y, self.groups]), axis=0)
        scarce = np.bincount(pairs[:, 0]) < MIN_GROUPS
        if (~scarce).sum() < 2:
            labels = some(str(self.classes[k]) for k in np.flatnonzero(scarce))
            raise GPStudioError("study.split.few-of-class", labels=labels, needed=MIN_GROUPS)

    def check_split(self, split: Split) -> tuple[Message, ...]:
        train, test = (set(self.target_values[rows]) for rows in (split.train, split.test))
        if len(train) < 2:
            raise GPStudioError("study.split.one-class", label=train.pop())
        absent = {"untested": train - test, "untrained": test - train}
        return tuple(
            message(f"study.note.{key}", labels=some(sorted(labels)))
            for key, labels in absent.items()
            if labels
        )

    def fit(self) -> Model:
        options = self.options
        model = GaussianProcessClassifier(
            **self.estimator_arguments(),
            inference=options.inference,
            class_weight=options.class_weight,
        )
        model.search_rows = self.search_rows
        return model.fit(self.X, np.array(self.classes)[self.y], sample_weight=self.weights)

    def predict(self, model: Model) -> ClassPredictions:
        probabilities = self.point_predictions(model, self.X)
        domain = model.preprocessor_.extrapolation(self.X)
        predicted = probabilities.argmax(axis=1)
        return ClassPredictions(
            self.rows, self.y, predicted, probabilities, domain.flags, domain.distance
        )

    def point_predictions(self, model: Model, X: pd.DataFrame) -> Floats:
        probabilities = in_class_order(model.predict_proba(X), model.classes_, self.classes)
        unseen = len(model.classes_) < len(self.classes)
        return smoothed(probabilities, model.summary_.rows) if unseen else probabilities

    def loss(self, points: Floats, counts: Floats) -> Floats:
        return metrics.log_loss(self.y, points, counts)

    def point_scores(self, points: Floats, counts: Floats) -> Scores:
        return metrics.classification_scores(self.y, points, self.positive, counts)

    def diagnose(
        self, model: Model, train: Integers, test: ClassPredictions, out_of_fold: ClassPredictions
    ) -> ClassDiagnostics:
        return class_diagnostics(self, train, test, out_of_fold)

    @property
    def target_values(self) -> NDArray[Any]:
        return np.asarray(np.array([str(label) for label in self.classes], dtype=object)[self.y])

    @property
    def target_matrix(self) -> Floats:
        return np.asarray(self.y[:, None] == np.arange(len(self.classes)), dtype=float)

    def explained_class(self, train: Integers) -> int:
        return int(np.bincount(self.y[train]).argmax()) if self.positive is None else self.positive

    def effect_curves(self, model: Model, X: pd.DataFrame) -> tuple[tuple[str, ...], list[Floats]]:
        drawn = range(len(self.classes)) if self.positive is None else [self.positive]
        bounds = model.predict_interval(X, level=LEVEL)
        parts = [in_class_order(bound, model.classes_, self.classes) for bound in bounds]
        curves = [part[:, drawn] for part in (self.point_predictions(model, X), *parts)]
        return tuple(str(self.classes[k]) for k in drawn), curves

    def explained_by_order(self, order: Integers, x: Floats | None) -> float:
        y = self.y[order]
        counts = np.unique(y, return_counts=True)[1]
        changes = np.count_nonzero(np.diff(y)) - (len(counts) - 1)
        by_chance = len(y) - (counts**2).sum() / len(y) - (len(counts) - 1)
        return float(1 - changes / by_chance) if by_chance >= _FEWEST_CHANGES else 0.0


def in_class_order(values: Floats, seen: NDArray[Any], classes: Sequence[Any]) -> Floats:
    """Put a model's columns in the order of `classes`, with zeros for those that it never saw."""
    ordered = np.zeros((len(values), len(classes)))
    ordered[:, [classes.index(label) for label in seen.tolist()]] = values
    return ordered


def smoothed(probabilities: Floats, rows: int) -> Floats:
    """Add one pseudo-row spread over the classes: one probability of 0 would decide a log loss."""
    return np.asarray((rows * probabilities + 1 / probabilities.shape[1]) / (rows + 1))
