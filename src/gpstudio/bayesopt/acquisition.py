"""What one more experiment would add to a batch.

The worth of a batch is its noisy expected improvement (Letham et al. 2019), on the log scale
(Ament et al. 2023). The function is drawn jointly at the settings already run or chosen. Given a
draw, its value at a new setting is normal, so the gain there has a closed form: only those few
settings are sampled, and the result is smooth without any softening.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import erfcx, log_ndtr, ndtri
from scipy.stats import qmc

from gpstudio.bayesopt.surrogate import Surrogate
from gpstudio.engine.arrays import Array, Matrix, Vector
from gpstudio.gp.predictive import Predictive
from gpstudio.selection.options import ModelOptions
from gpstudio.selection.regression import Target
from gpstudio.selection.update import with_more_rows

Score = Callable[[Matrix], Vector]  # points to the logarithm of their worth

DRAWS = 64
_MOST_RIVALS = 48
_RIVAL_SDS = 2.5
_TINY = 1e-12  # a variance, of the target's
_LOG_ROOT_TWO_PI = 0.5 * np.log(2 * np.pi)


@dataclass(frozen=True)
class Limit:
    response: Surrogate
    low: float
    high: float

    @cached_property
    def edges(self) -> tuple[float, float]:
        return self.response.scaled(self.low), self.response.scaled(self.high)

    def met(self, values: Array) -> Array:
        return (self.edges[0] <= values) & (values <= self.edges[1])

    def chance_of_measurement(self, predictive: Predictive) -> Vector:
        if not predictive.target.spread:
            return np.asarray((self.low <= predictive.mean) & (predictive.mean <= self.high), float)
        shape = predictive.shape
        residuals = ((edge - predictive.location) / predictive.scale for edge in self.edges)
        low, high = (np.interp(each, shape.residual, shape.normal) for each in residuals)
        return np.exp(log_between(low, high))

    def log_chance(self, mean: Array, std: Array) -> Array:
        return log_between((self.edges[0] - mean) / std, (self.edges[1] - mean) / std)


@dataclass(frozen=True)
class Objective:
    """To raise the target (sign 1), to lower it (sign −1) or to bring it to a value."""

    response: Surrogate
    sign: float = 1.0
    value: float | None = None

    @cached_property
    def _centre(self) -> float:
        return self.response.scaled(self.value or 0.0)

    def merit(self, values: Array) -> Array:
        return self.sign * values if self.value is None else -np.abs(values - self._centre)

    def log_gain(self, mean: Array, std: Array, best: Vector) -> Array:
        """log E[max(merit − best, 0)] for normal values."""
        if self.value is None:
            return np.asarray(np.log(std) + log_improvement((self.sign * mean - best) / std))
        return np.asarray(np.log(std) + _log_tent(self.merit(mean) / std, -best / std))

    def log_chance(self, mean: Array, std: Array, best: Vector) -> Array:
        if self.value is None:
            return np.asarray(log_ndtr((self.sign * mean - best) / std))
        return log_between((self._centre + best - mean) / std, (self._centre - best - mean) / std)


class Draws:
    """Joint draws of a response at some anchors, and its distribution elsewhere given each."""

    def __init__(self, response: Surrogate, anchors: Matrix, normals: Matrix) -> None:
        Z = response.place(anchors)
        mean, covariance = response.posterior.joint(Z)
        # Settings that all but coincide leave directions with no variance, which are dropped.
        variances, directions = np.linalg.eigh(covariance)
        kept = np.flatnonzero(variances > _TINY + 1e-10 * variances[-1])[::-1]
        self._normals = normals[: len(kept)]
        self._whitener = directions[:, kept] / np.sqrt(variances[kept])
        self._response, self._predict = response, response.posterior.against(Z)
        self.values = mean[:, None] + (self._whitener * variances[kept]) @ self._normals

    def given(self, points: Matrix) -> tuple[Matrix, Matrix]:
        """The mean (points, draws) and the standard deviation (points, 1)."""
        latent, covariance = self._predict(self._response.place(points))
        loadings = covariance @ self._whitener
        variance = np.maximum(latent.variance - np.vecdot(loadings, loadings), _TINY)
        return latent.mean[:, None] + loadings @ self._normals, np.sqrt(variance)[:, None]


class Improvement:
    """The prospects of new points against the best of some anchors that meets the limits."""

    def __init__(
        self, aim: Objective, limits: Sequence[Limit], anchors: Matrix, normals: Array
    ) -> None:
        self._aim, self._target = aim, Draws(aim.response, anchors, normals[0])
        self._limits = [
            (limit, Draws(limit.response, anchors, own))
            for limit, own in zip(limits, normals[1:], strict=True)
        ]
        # In a draw where nothing meets the limits, anything that does is a gain.
        worst = aim.merit(aim.response.posterior.data.y).min()
        merits = aim.merit(self._target.values)
        floor = min(worst, merits.min()) - 3.0
        for limit, draws in self._limits:
            merits = np.where(limit.met(draws.values), merits, floor)
        self._best = merits.max(axis=0)

    def log_gain(self, points: Matrix) -> Vector:
        return self._averaged(self._aim.log_gain, points)

    def chance(self, points: Matrix) -> Vector:
        """Of meeting the limits and beating every anchor, noise aside."""
        return np.exp(self._averaged(self._aim.log_chance, points))

    def _averaged(self, measure: Callable[[Array, Array, Vector], Array], points: Matrix) -> Vector:
        logs = measure(*self._target.given(points), self._best)
        for limit, draws in self._limits:
            logs += limit.log_chance(*draws.given(points))
        top = logs.max(axis=1, keepdims=True)
        return np.asarray(top[:, 0] + np.log(np.exp(logs - top).mean(axis=1)))


def normal_draws(responses: int, anchors: int, count: int, rng: np.random.Generator) -> Array:
    """(responses, anchors, count), spread more evenly than chance would."""
    uniform = qmc.Sobol(responses * anchors, rng=rng).random(count)
    normals = ndtri(uniform.clip(1e-9, 1 - 1e-9)).reshape(count, anchors, responses)
    return np.ascontiguousarray(normals.T)


def rivals(aim: Objective, limits: Sequence[Limit], measured: Matrix) -> Matrix:
    """The measured settings that may well be the best, likeliest first."""
    latent = aim.response.posterior.latent(aim.response.place(measured))
    merit, doubt = aim.merit(latent.mean), _RIVAL_SDS * np.sqrt(latent.variance)
    allowed = np.exp(log_chance_of_limits(limits, measured))
    assured = (merit - doubt)[allowed > 0.99].max(initial=-np.inf)
    contends = (merit + doubt >= assured) & (allowed >= 0.005 * allowed.max())
    order = np.lexsort((-merit, allowed < 0.1, ~contends))
    return np.asarray(measured[order[: min(contends.sum(), _MOST_RIVALS)]])


def log_chance_of_limits(limits: Sequence[Limit], points: Matrix) -> Vector:
    total = np.zeros(len(points))
    for limit in limits:
        latent = limit.response.posterior.latent(limit.response.place(points))
        total += limit.log_chance(latent.mean, np.sqrt(latent.variance + _TINY))
    return total


def information(
    response: Surrogate, limits: Sequence[Limit], placed: Matrix, reference: Matrix
) -> Score:
    """How much a point would cut the variance over `reference`, once `placed` are measured."""
    model = response.model
    if len(placed):  # what they will measure has no bearing on the variance
        X = placed[:, response.inputs]
        model = with_more_rows(ModelOptions(), model, X, Target(model.mean(X), np.ones(len(X))))
    predict = Surrogate(response.name, model, response.inputs).posterior.against(
        response.place(reference)
    )
    relevance = log_chance_of_limits(limits, reference)
    weights = np.exp(relevance - relevance.max())

    def score(points: Matrix) -> Vector:
        Z = response.place(points)
        latent, covariance = predict(Z)
        variance = latent.variance + model.gp.noise(Z, latent.mean)
        cut = covariance**2 @ weights / variance
        return np.asarray(np.log(cut + 1e-300) + log_chance_of_limits(limits, points))

    return score


def log_improvement(z: Array) -> Array:
    """log E[max(z + ε, 0)] for a standard normal ε, without underflow far below zero."""
    far = np.abs(z)
    # 1 − |z|·Mills' ratio cancels to nothing, where 1 / (z² + 3) is a tight lower bound.
    share = 1 - np.sqrt(np.pi / 2) * far * erfcx(far * np.sqrt(0.5))
    squares = far * far
    share = np.where(far < 1e3, share, 1 / (squares + 3))
    logs: Array = np.log(share) - 0.5 * squares - _LOG_ROOT_TWO_PI
    above = z > 0
    logs[above] = np.log(z[above] + np.exp(logs[above]))
    return logs


def _log_tent(z: Array, half_width: Array) -> Array:
    """log E[max(half_width − |z + ε|, 0)] for z ≤ 0: a second difference of the improvement."""
    # Below this width the difference would cancel; it is then the tent's area times the density.
    wide = np.maximum(half_width, 1e-3)
    upper, middle, lower = (log_improvement(z + shift) for shift in (wide, 0.0, -wide))
    rest = np.maximum(1 - 2 * np.exp(middle - upper) + np.exp(lower - upper), 1e-300)
    return np.asarray(upper + np.log(rest) + 2 * np.log(np.maximum(half_width / wide, 1e-100)))


def log_between(low: Array, high: Array) -> Array:
    """log P(low ≤ ε ≤ high), from whichever tail keeps its digits."""
    flip = low > -high
    near, far = log_ndtr(np.where(flip, -low, high)), log_ndtr(np.where(flip, -high, low))
    near = np.maximum(near, -1e300)
    return np.asarray(near + np.log(np.maximum(-np.expm1(far - near), 1e-300)))
