"""The task of predicting a number."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpstudio.estimators.regressor import GaussianProcessRegressor
from gpstudio.study import metrics
from gpstudio.study.diagnostics import AT_LEVEL, COVERAGE_LEVELS, regression_diagnostics
from gpstudio.study.metrics import Scores, magnitude, weighted_mean
from gpstudio.study.result import (
    LEVEL,
    Floats,
    Integers,
    Model,
    RegressionDiagnostics,
    RegressionPredictions,
)
from gpstudio.study.task import Skill, Task


@dataclass(frozen=True, kw_only=True)
class RegressionTask(Task):
    name = "regression"
    loss_metric = curve_metric = "rmse"
    skill = Skill("r2", chance=0.0, negligible=0.02, weak=0.2, gap=0.3)

    noise_std: Floats | None = None

    @property
    def unequal_precision(self) -> bool:
        """Whether some rows are declared to be more precise than others."""
        return any(np.ptp(each) > 0 for each in (self.weights, self.noise_std) if each is not None)

    def fit(self) -> Model:
        options = self.options
        model = GaussianProcessRegressor(
            **self.estimator_arguments(), alpha=options.alpha, noise_free=options.noise_free
        )
        return model.fit(self.X, self.y, sample_weight=self.weights, noise_std=self.noise_std)

    def predict(self, model: Model) -> RegressionPredictions:
        y, distribution = self.y, model.predict_distribution(self.X)
        domain = model.preprocessor_.extrapolation(self.X)
        lower, upper = (
            np.column_stack([distribution.quantile(p) for p in 0.5 + side * COVERAGE_LEVELS / 2])
            for side in (-1, 1)
        )
        return RegressionPredictions(
            self.rows,
            y,
            distribution.mean,
            y - distribution.mean,
            distribution.std,
            lower[:, AT_LEVEL],
            upper[:, AT_LEVEL],
            distribution.crps(y),
            distribution.log_density(y),
            (lower <= y[:, None]) & (y[:, None] <= upper),
            domain.flags,
            domain.distance,
        )

    def point_predictions(self, model: Model, X: pd.DataFrame) -> Floats:
        return np.asarray(model.predict(X))

    def loss(self, points: Floats, counts: Floats) -> Floats:
        return metrics.rmse(self.y, points, counts)

    def point_scores(self, points: Floats, counts: Floats) -> Scores:
        return metrics.regression_scores(self.y, points, counts)

    def scores(self, predictions: RegressionPredictions, counts: Floats) -> Scores:
        return self.point_scores(predictions.mean, counts) | {
            "coverage": weighted_mean(predictions.covered[:, AT_LEVEL], counts),
            "width": weighted_mean(predictions.upper - predictions.lower, counts),
            "crps": weighted_mean(predictions.crps, counts),
            "log_density": weighted_mean(predictions.log_density, counts),
        }

    def diagnose(
        self,
        model: Model,
        train: Integers,
        test: RegressionPredictions,
        out_of_fold: RegressionPredictions,
    ) -> RegressionDiagnostics:
        return regression_diagnostics(self, model, test, out_of_fold)

    @property
    def target_values(self) -> NDArray[Any]:
        return self.y

    @property
    def target_matrix(self) -> Floats:
        return np.asarray(self.y[:, None] / magnitude(self.y))

    def effect_curves(self, model: Model, X: pd.DataFrame) -> tuple[tuple[str, ...], list[Floats]]:
        bounds = model.predict_interval(X, level=LEVEL, kind="latent")
        return self.options.target, [part[:, None] for part in (model.predict(X), *bounds)]

    def explained_by_order(self, order: Integers, x: Floats | None) -> float:
        y = self.target_matrix[order, 0]
        noise = np.mean(np.diff(y) ** 2) / 2 if x is None else _noise_variance(x, y)
        return float(1 - noise / y.var())


def _noise_variance(x: Floats, y: Floats) -> float:
    """The variance about any smooth curve, from each row's distance to the line between its two
    neighbours (Gasser, Sroka & Jennen-Steinmetz, 1986). `x` is sorted."""
    span = x[2:] - x[:-2]
    left = np.divide(x[2:] - x[1:-1], span, out=np.full(len(span), 0.5), where=span > 0)
    gaps = left * y[:-2] + (1 - left) * y[2:] - y[1:-1]
    return float(np.mean(gaps**2 / (1 + left**2 + (1 - left) ** 2)))
