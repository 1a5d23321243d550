"""What to expect of a setting: its results' intervals, and its chance of beating the best."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from gpstudio.bayesopt.acquisition import normal_draws
from gpstudio.bayesopt.campaign import Campaign
from gpstudio.bayesopt.hypervolume import Boxes, dominated
from gpstudio.bayesopt.objectives import Values
from gpstudio.engine.arrays import Array, Matrix, Vector

LEVEL = 0.95
_NODES = ndtri((np.arange(500) + 0.5) / 500)  # equally likely
_CHANCE_DRAWS = 1024


@dataclass(frozen=True)
class Forecast:
    """One measured column at some settings, with a 95% interval."""

    column: str
    mean: Vector
    lower: Vector
    upper: Vector
    chance_within: Vector | None = None  # of this column's limits


def forecast(campaign: Campaign, points: Array, *, noisy: bool) -> tuple[Forecast, ...]:
    """Of a new measurement or, unless `noisy`, of the true value.

    `points` is (settings, variants, variables): the variants of a setting are equally likely.
    """
    forecasts, limits = [], {limit.surrogate.name: limit for limit in campaign.limits}
    for name, surrogate in campaign.surrogates.items():
        mean, std = surrogate.at_chosen(points.reshape(-1, points.shape[-1]), noisy)
        values = surrogate.unscaled(mean[:, None] + std[:, None] * _NODES).reshape(len(points), -1)
        lower, upper = np.quantile(
            values, [(1 - LEVEL) / 2, (1 + LEVEL) / 2], axis=1, method="hazen"
        )
        chance = None
        if name in limits:
            low, high = (ndtr((edge - mean) / std) for edge in limits[name].edges)
            chance = (high - low).reshape(len(points), -1).mean(axis=1)
        forecasts.append(Forecast(name, values.mean(axis=1), lower, upper, chance))
    return tuple(forecasts)


def chance_of_beating(campaign: Campaign, points: Matrix, rng: np.random.Generator) -> Vector:
    """That a run works and meets the limits, and no allowed measurement so far is as good.

    This is what the experimenter will see, noise and luck included.
    """
    problem, surrogates = campaign.problem, campaign.surrogates
    normals = normal_draws(len(surrogates), 1, _CHANCE_DRAWS, rng)
    draws = {}
    for (name, surrogate), own in zip(surrogates.items(), normals, strict=True):
        mean, std = surrogate.at_chosen(points, noisy=True, tails=name in problem.limits)
        draws[name] = mean[:, None] + std[:, None] * own
    merits = campaign.user_merits(draws)
    rows = campaign.allowed_rows[~problem.breaks_limits[campaign.allowed_rows]]
    seen = measured_merits(campaign)[rows]
    seen = seen[np.isfinite(seen).all(axis=1)]
    flat = merits.reshape(-1, merits.shape[-1])
    wins = ~dominated(flat - 1e-12 * np.abs(flat), seen).reshape(merits.shape[:2])
    chance = (wins & campaign.met(draws)).mean(axis=1)
    if problem.candidates is not None and len(seen):
        # Among real candidates, a model that predicts poorly overstates its best chances.
        unexplained = np.clip([1 - each.surrogate.r2 for each in campaign.objectives], 0, 0.6)
        chance /= 1 + 2 * unexplained.mean() * chance
    return np.asarray(
        chance if campaign.failures is None else chance * campaign.failures.success(points)
    )


def measured_merits(campaign: Campaign) -> Matrix:
    """(rows of the table, criteria), NaN where a result is missing."""
    frame = campaign.problem.frame
    values: Values = {
        name: surrogate.forward(frame[name].to_numpy(float))
        for name, surrogate in campaign.surrogates.items()
    }
    return campaign.user_merits(values)


def best_so_far(campaign: Campaign) -> Vector:
    """After each row: the target's best measurement, the best weighted score, or the hypervolume.

    The last two are shares of their final value. Rows beyond a limit do not count.
    """
    problem, merits = campaign.problem, measured_merits(campaign)
    counts = np.isfinite(merits).all(axis=1) & ~problem.breaks_limits
    if not counts.any():
        return np.full(len(counts), np.nan)
    low, span = merits[counts].min(axis=0), np.ptp(merits[counts], axis=0)
    merits = np.where(counts[:, None], (merits - low) / np.where(span > 0, span, 1.0), -np.inf)
    boxes, volumes = Boxes.of(merits[:0, None], np.full(len(low), -0.1)), np.zeros(len(merits))
    for row in range(len(merits)):
        boxes = boxes.without(merits[[row]])
        volumes[row] = boxes.volume[0]
    if len(campaign.objectives) > 1:
        return np.asarray(volumes / volumes[-1])
    values = problem.frame[campaign.objectives[0].goal.column]
    return np.asarray(values.where(np.diff(volumes, prepend=0) > 0).ffill(), dtype=float)
