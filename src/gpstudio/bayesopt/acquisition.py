"""What one more experiment would add to a batch.

For one objective that is the noisy expected improvement (Letham et al. 2019) on the log scale
(Ament et al. 2023), and for several the noisy expected hypervolume improvement (Daulton et al.
2021). The functions are drawn jointly at the settings already run or chosen. Given a draw, their
values at a new setting are normal, so the gain there has a closed form: only those few settings are
sampled, and the result is smooth without any softening.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri
from scipy.stats import qmc

from gpstudio.bayesopt.campaign import Campaign
from gpstudio.bayesopt.fidelity import Runs
from gpstudio.bayesopt.hypervolume import Boxes
from gpstudio.bayesopt.objectives import Normals, Objective
from gpstudio.bayesopt.search import Score
from gpstudio.bayesopt.surrogate import TINY, Surrogate
from gpstudio.engine.arrays import Array, Matrix, Vector

_BLOCK_ENTRIES = 2**18


class Draws:
    """Joint draws of a result at some anchors, and its distribution elsewhere given each."""

    def __init__(
        self, surrogate: Surrogate, anchors: Matrix, normals: Matrix, doubt: float
    ) -> None:
        """`doubt` multiplies every standard deviation."""
        mean, covariance = surrogate.joint(anchors)
        # Settings that all but coincide leave directions with no variance, which are dropped.
        variances, directions = np.linalg.eigh(covariance)
        kept = np.flatnonzero(variances > TINY + 1e-10 * variances.max(initial=0))[::-1]
        self._normals, self._doubt = doubt * normals[: len(kept)], doubt
        self._whitener = directions[:, kept] / np.sqrt(variances[kept])
        self._predict = surrogate.against(anchors)
        self.values = mean[:, None] + (self._whitener * variances[kept]) @ self._normals

    def given(self, points: Matrix) -> tuple[Matrix, Matrix]:
        """The mean (points, draws) and the standard deviation (points, 1)."""
        latent, covariance = self._predict(points)
        loadings = covariance @ self._whitener
        variance = np.maximum(latent.variance - np.vecdot(loadings, loadings), TINY)
        std = self._doubt * np.sqrt(variance)
        return latent.mean[:, None] + loadings @ self._normals, std[:, None]


class Improvement:
    """The gain of new points over the best of some anchors that meet the limits."""

    def __init__(self, campaign: Campaign, anchors: Matrix, normals: Array) -> None:
        """`normals` is (results, at least as many as the anchors, draws)."""
        self._campaign = campaign
        self._draws = {
            name: Draws(surrogate, anchors, own, campaign.doubt_in_search(name))
            for (name, surrogate), own in zip(campaign.surrogates.items(), normals, strict=True)
        }
        values = {name: draws.values for name, draws in self._draws.items()}
        merits = np.where(campaign.met(values)[..., None], campaign.merits(values), -np.inf)
        if campaign.is_pareto:
            self._gain = _HypervolumeGain(campaign.objectives, Boxes.of(merits, campaign.reference))
        else:  # in a draw where nothing meets the limits, anything that does is a gain
            self._best = merits[..., 0].max(axis=0, initial=campaign.floor)

    def log_gain(self, points: Matrix) -> Vector:
        campaign = self._campaign
        given = {name: draws.given(points) for name, draws in self._draws.items()}
        if campaign.is_pareto:
            logs = np.log(np.maximum(self._gain(given), 1e-300))
        else:
            logs = campaign.criteria[0].log_gain(given, self._best)
        for limit in campaign.limits:
            logs += limit.log_chance(given)
        top = logs.max(axis=1, keepdims=True)
        return np.asarray(top[:, 0] + np.log(np.exp(logs - top).mean(axis=1)))


class _HypervolumeGain:
    """Within a box, the expected volume is a product of one-dimensional expectations."""

    def __init__(self, objectives: Sequence[Objective], boxes: Boxes) -> None:
        self._objectives, count = objectives, len(boxes.owner)
        self._by_draw = np.equal.outer(boxes.owner, np.arange(len(boxes.volume))).astype(float)
        # Many boxes share each edge, so the expectations are worked out once for the distinct ones.
        self._edges = []
        for low, high in zip(boxes.low.T, boxes.high.T, strict=True):
            pairs = np.tile(boxes.owner, 2) + 1j * np.minimum(np.append(low, high), 1e100)
            edges, places = np.unique(pairs, return_inverse=True)
            self._edges.append((edges.real.astype(int), edges.imag, places[:count], places[count:]))

    def __call__(self, given: Normals) -> Matrix:
        """(points, draws)"""
        count = len(next(iter(given.values()))[0])
        gains, size = [], 1 + _BLOCK_ENTRIES // len(self._by_draw)
        for block in (slice(first, first + size) for first in range(0, count, size)):
            volumes: Array = np.ones(1)
            for objective, (draw, edges, low, high) in zip(
                self._objectives, self._edges, strict=True
            ):
                mean, std = given[objective.goal.column]
                above = objective.gain(mean[block].T[draw], std[block].T, edges[:, None])
                volumes = volumes * (above[low] - above[high])
            gains.append(volumes.T @ self._by_draw)
        return np.vstack(gains)


def normal_draws(results: int, anchors: int, count: int, rng: np.random.Generator) -> Array:
    """(results, anchors, count), spread more evenly than chance would. `count` is a power of 2."""
    uniform = qmc.Sobol(results * anchors, rng=rng).random(count)
    normals = ndtri(uniform.clip(1e-9, 1 - 1e-9)).reshape(count, anchors, results)
    return np.ascontiguousarray(normals.T)


def log_share(campaign: Campaign, placed: Runs, level: int) -> Score:
    """How much of a setting's gain a run at another level stands for, once `placed` are measured.

    It is the share of the doubt that the run would remove, as in the augmented expected improvement
    of Huang et al. (2006). A limit counts as far as it is in doubt.
    """
    surrogates = campaign.surrogates
    shares = {
        name: each.assuming(*placed).telling(level)
        for name, each in surrogates.items()
        if level in each.levels
    }
    targets = campaign.problem.targets

    def score(points: Matrix) -> Vector:
        weights = {name: np.ones(len(points)) for name in targets}
        for limit in campaign.limits:
            if (name := limit.surrogate.name) not in targets:
                chance = np.exp(limit.log_chance({name: limit.surrogate.normal(points)}))
                weights[name] = 4 * chance * (1 - chance)
        told = sum(weights[name] * share(points) for name, share in shares.items())
        return np.asarray(np.log(told / sum(weights.values()) + 1e-300))

    return score


def information(campaign: Campaign, placed: Runs, reference: Matrix, level: int = 0) -> Score:
    """How much a run would cut the variance over `reference`, once `placed` are measured."""
    targets = [campaign.surrogates[name].assuming(*placed) for name in campaign.problem.targets]
    targets = [each for each in targets if level in (0, *each.levels)]
    predictors = [(each.noise_at(level), each.against(reference, level)) for each in targets]
    relevance = campaign.log_chance_of_limits(reference)
    weights = np.exp(relevance - relevance.max())

    def score(points: Matrix) -> Vector:
        cut = np.full(len(points), 1e-300)
        for noise, predict in predictors:
            latent, covariance = predict(points)
            cut += covariance**2 @ weights / (latent.variance + noise)
        return np.asarray(np.log(cut) + campaign.log_chance_of_limits(points))

    return score
