"""Fitting and tuning another library's model, on training rows alone."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid
from sklearn.utils.validation import has_fit_parameter

from gpstudio.study import partition
from gpstudio.study.classification import smoothed
from gpstudio.study.result import Floats, Integers
from gpstudio.study.task import Task

_TUNING_ROWS = 1000


@dataclass(frozen=True)
class EncodedRows:
    """Training rows whose inputs are standardised numbers."""

    task: Task
    Z: Floats
    thorough: bool  # tune the tree ensembles too, which a default study has no time for

    def take(self, rows: Integers) -> Self:
        return replace(self, task=self.task.take(rows), Z=self.Z[rows])

    def sample(self, count: int) -> Self:
        return self.take(partition.sample(self.task.strata, count, self.task.random("sample")))

    def rescaled(self, centre: float, scale: float) -> Self:
        return replace(self, task=replace(self.task, y=(self.task.y - centre) / scale))

    def fit(self, model: Any) -> Any:
        """Classes are numbered from 0 without gaps, as XGBoost demands."""
        y, weights = self.task.y, self.task.weights
        target = np.unique(y, return_inverse=True)[1] if self.task.classes else y
        weighted = weights is not None and has_fit_parameter(model, "sample_weight")
        model.fit(self.Z, target, **({"sample_weight": weights} if weighted else {}))
        return model

    def points(self, model: Any, Z: Floats) -> Floats:
        """Means or probabilities, from a model that was fitted on these rows."""
        return self.as_points(model.predict_proba(Z) if self.task.classes else model.predict(Z))

    def as_points(self, predicted: Any) -> Floats:
        if not self.task.classes:
            return np.asarray(predicted, dtype=float).reshape(len(predicted))
        probabilities = np.zeros((len(predicted), len(self.task.classes)))
        probabilities[:, np.unique(self.task.y)] = predicted
        return smoothed(probabilities, len(self.Z))

    def loss(self, points: Floats) -> float:
        return float(self.task.loss(points, np.ones((1, len(points))))[0])

    def for_tuning(self) -> tuple[Self, Self] | None:
        """Rows to fit on and rows to judge by, unless there are too few to spare."""
        task = self.task
        train, held = partition.hold_out(
            task.groups, task.strata, len(task) // 4 + 1, task.random("tuning")
        )
        return (self.take(train), self.take(held)) if len(held) else None

    def tuned(self, model: Any, **grid: list[Any]) -> Any:
        """The model, unfitted, with the parameters that do best on a part of these rows."""
        if (parts := self.sample(_TUNING_ROWS).for_tuning()) is None:
            return model
        train, held = parts

        def held_out_loss(parameters: dict[str, Any]) -> float:
            fitted = train.fit(clone(model).set_params(**parameters))
            if self.task.classes and not hasattr(fitted, "predict_proba"):
                called = np.unique(train.task.y)[fitted.predict(held.Z)]
                return float(np.mean(called != held.task.y))
            return held.loss(train.points(fitted, held.Z))

        return model.set_params(**min(ParameterGrid(grid), key=held_out_loss))
