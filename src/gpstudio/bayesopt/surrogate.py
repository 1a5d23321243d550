"""The model of a measured column, made fit for a campaign of few rows."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from gpstudio.engine import linalg
from gpstudio.engine.arrays import Indices, Matrix, Vector
from gpstudio.engine.posterior import DensePosterior
from gpstudio.gp.model import Model
from gpstudio.gp.predictive import Predictive
from gpstudio.preprocessing import Preprocessing
from gpstudio.selection.options import ModelOptions
from gpstudio.selection.regression import Target, fit_regression

_WILD_SDS = 4.0
_OUT_OF_REACH = 10.0  # standard deviations of the target
# Found on simulated campaigns, where plain 95% intervals held 84% of the suggestions' results.
_WIDENING, _MOST_WIDENING = 3.0, 4.0


@dataclass(frozen=True)
class Surrogate:
    """A measured column's model, over the points of a design space."""

    name: str
    model: Model
    inputs: Indices  # the variables that it depends on
    wild_rows: tuple[int, ...] = ()  # in the table; discounted only if the model has outliers

    @property
    def posterior(self) -> DensePosterior:
        assert isinstance(self.model.gp.posterior, DensePosterior)
        return self.model.gp.posterior

    def place(self, points: Matrix) -> Matrix:
        return self.model.inputs(points[:, self.inputs])

    def scaled(self, value: float) -> float:
        """A value on the model's scale. One that a transform rules out lies far below the rest."""
        if not np.isfinite(value):
            return value
        if not self.model.likelihood.target.admits(np.array(value)):
            return float(self.posterior.data.y.min()) - _OUT_OF_REACH
        return float(self.model.likelihood.target.forward(np.array(value)))

    @property
    def _widening(self) -> float:
        """A search goes where the model flatters most, and few rows let it flatter more."""
        hyperparameters = len(self.inputs) + 2
        return min(1 + _WIDENING * hyperparameters / len(self.posterior.data), _MOST_WIDENING)

    def at_suggestions(self, points: Matrix) -> Predictive:
        """A new measurement's distribution, with more doubt than the model has by itself."""
        X = points[:, self.inputs]
        (measurement,), (latent,) = (
            self.model.distributions(X),
            self.model.distributions(X, "latent"),
        )
        assert isinstance(measurement, Predictive)
        assert isinstance(latent, Predictive)
        scale = np.sqrt(measurement.scale**2 + (self._widening**2 - 1) * latent.scale**2)
        return replace(measurement, scale=scale)

    def tempered(self, chances: Vector) -> Vector:
        """The same doubt in a chance of success. It lowers a good chance, and raises none."""
        z = ndtri(chances.clip(0, 1 - 1e-15)) / (self._widening * max(self.model.shape.std, 1))
        return np.asarray(np.minimum(chances, ndtr(z)))


def fit_surrogate(
    values: pd.Series, points: Matrix, inputs: Indices, categories: Indices, sign: float = 0.0
) -> Surrogate:
    """`categories` are the variables that hold labels. `sign` says which way is better, if any."""
    known = values.notna().to_numpy()
    X, y = points[known][:, inputs], values[known].to_numpy(float)
    labels = Preprocessing(categorical=np.flatnonzero(np.isin(inputs, categories)).tolist())

    def learn(kernel: str) -> Model:
        options = ModelOptions(
            kernel, ard=True, nu=2.5, method="exact", preprocessing=labels, target_range=None
        )
        return fit_regression(options, X, Target(y, np.ones(len(y))))

    # The automatic choice finds optima no sooner than a plain Matérn, so it is kept for what it
    # alone does: transforming a skewed target, and discounting a failed or mistyped run.
    model, wild = learn("matern"), []
    if _is_strained(model, y):
        chosen = learn("auto")
        wild = np.flatnonzero(known)[chosen.outliers].tolist()
        hides_a_find = (sign * (y[chosen.outliers] - np.median(y)) > 0).any()
        if (chosen.structure.transform != "identity" or wild) and not hides_a_find:
            model = chosen
    return _recentred(Surrogate(str(values.name), model, inputs, tuple(wild)), sign)


def _is_strained(model: Model, y: Vector) -> bool:
    """Whether it allows a positive quantity to be negative, or misses a row by far."""
    if not np.ptp(y):
        return False
    (left_out,) = model.leave_one_out()
    assert isinstance(left_out, Predictive)
    misses = np.abs(model.likelihood.target.forward(y) - left_out.location) / left_out.scale
    negative = y.min() >= 0 and left_out.interval()[0].min() < 0
    return bool(negative or misses.max() > _WILD_SDS * min(np.median(misses) / 0.674, 1.0))


def _recentred(response: Surrogate, sign: float) -> Surrogate:
    """Choose what the model expects far from every row.

    A campaign's rows crowd round the best settings, so their plain mean would promise too much of
    every untried corner. Expect the worst that was seen or, with no direction, the generalised
    least-squares mean, which counts a crowd about once.
    """
    model, posterior, data = response.model, response.posterior, response.posterior.data
    if sign:
        level = sign * float((sign * posterior.mean(data.X)).min())
    else:
        shares = linalg.solve(posterior.factor, np.ones(len(data)))
        level = float(shares @ data.y / shares.sum())
    target = model.likelihood.target
    moved = replace(target, centre=target.centre + level * target.spread)
    gp = replace(model.gp, likelihood=replace(model.likelihood, target=moved))
    return replace(response, model=replace(model, gp=gp.given(gp.data)))
