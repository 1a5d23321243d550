"""The task of predicting a number."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpstudio.estimators.regressor import GaussianProcessRegressor
from gpstudio.study import metrics
from gpstudio.study.censoring import as_reported, nearest_to_constant, with_censoring
from gpstudio.study.diagnostics import AT_LEVEL, COVERAGE_LEVELS, regression_diagnostics
from gpstudio.study.metrics import Scores, magnitude, weighted_mean
from gpstudio.study.related import RelatedRows
from gpstudio.study.result import (
    LEVEL,
    Floats,
    Integers,
    Model,
    RegressionDiagnostics,
    RegressionPredictions,
    Sides,
)
from gpstudio.study.target_range import OPEN, Range
from gpstudio.study.task import Skill, Task


@dataclass(frozen=True, kw_only=True)
class RegressionTask(Task):
    name = "regression"
    loss_metric = curve_metric = "rmse"
    skill = Skill("r2", chance=0.0, negligible=0.02, weak=0.2, gap=0.3)

    noise_std: Floats | None = None
    censored: Sides | None = None
    target_range: Range = OPEN
    related: RelatedRows | None = None

    @property
    def unequal_precision(self) -> bool:
        """Whether some rows are declared to be more precise than others."""
        return any(np.ptp(each) > 0 for each in (self.weights, self.noise_std) if each is not None)

    def fit(self) -> Model:
        options = self.options
        low, high = (end if np.isfinite(end) else None for end in self.target_range)
        model = GaussianProcessRegressor(
            **self.estimator_arguments(),
            alpha=options.alpha,
            noise_free=options.noise_free,
            likelihood=options.likelihood,
            target_range=(low, high),
        )
        model.search_rows = self.search_rows
        return model.fit(
            self.X,
            self.y,
            sample_weight=self.weights,
            noise_std=self.noise_std,
            censored=self.censored,
            related=(self.related and self.related.for_fit(self.rows)) or None,
        )

    def predict(self, model: Model, measured: pd.DataFrame | None = None) -> RegressionPredictions:
        y, distribution = self.y, model.predict_distribution(self.X, measured=measured)
        domain = model.preprocessor_.extrapolation(self.X)
        lower, upper = (
            np.column_stack([distribution.quantile(p) for p in 0.5 + side * COVERAGE_LEVELS / 2])
            for side in (-1, 1)
        )
        residual, std = y - distribution.mean, distribution.std
        found = RegressionPredictions(
            self.rows,
            y,
            distribution.mean,
            residual,
            std,
            lower[:, AT_LEVEL],
            upper[:, AT_LEVEL],
            distribution.crps(y),
            distribution.log_density(y),
            ((lower <= y[:, None]) & (y[:, None] <= upper)).astype(float),
            domain.flags,
            domain.distance,
            np.divide(residual, std, out=np.zeros(len(y)), where=std > 0),
        )
        if self.censored is None:
            return found
        return with_censoring(found, distribution, self.censored, COVERAGE_LEVELS)

    def point_predictions(self, model: Model, X: pd.DataFrame) -> Floats:
        return np.asarray(model.predict(X))

    def as_reported(self, points: Floats) -> Floats:
        """A prediction beyond a censored row's limit counts as the limit, and so as no error."""
        return points if self.censored is None else as_reported(points, self.y, self.censored)

    def loss(self, points: Floats, counts: Floats) -> Floats:
        return metrics.rmse(self.y, self.as_reported(points), counts)

    def point_scores(self, points: Floats, counts: Floats) -> Scores:
        if self.censored is None or not self.censored.any():
            return metrics.regression_scores(self.y, points, counts)
        reported, limits = self.as_reported(points), self.censored != 0
        reference = nearest_to_constant(self.y, self.censored)
        return metrics.regression_scores(self.y, reported, counts, reference) | {
            "beyond_limit": weighted_mean((reported == self.y)[limits], counts[:, limits])
        }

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
