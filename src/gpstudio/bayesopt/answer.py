"""The answer so far: the best setting or the Pareto set, and the gain still to be had."""

from dataclasses import dataclass, replace

import numpy as np

from gpstudio.bayesopt.acquisition import Draws, Improvement, normal_draws
from gpstudio.bayesopt.campaign import Campaign
from gpstudio.bayesopt.forecast import Forecast, forecast, measured_merits
from gpstudio.bayesopt.hypervolume import Boxes, pareto_front, reference_point, thin_front
from gpstudio.bayesopt.search import Search
from gpstudio.engine.arrays import Array, Indices, Matrix, Vector

CONFIDENCE = 0.95  # that the gain still to be had is below the stated bound
_SURE = 0.9  # the chance of meeting the limits that an answer should have
_VARIANTS = 16  # of a setting, and as many mirrored
_BLOCK = 2048
_SHOWN, _PARENTS, _CHILDREN, _GENERATIONS = 20, 48, 8, 8  # of a Pareto set
_CONTENDERS = 64
_GAIN_DRAWS, _PARETO_GAIN_DRAWS = 512, 64
_SMALL_GAIN, _SMALL_VOLUME = 0.05, 0.02  # of the measured merits' sd; of the hypervolume
_ROWS_PER_INPUT, _FEWEST_ROWS, _LEAST_R2 = 5, 12, 0.5  # before the model is trusted to say stop


@dataclass(frozen=True)
class Answer:
    """Gains are in the target's units; with weights, in their sum's; else shares of hypervolume."""

    points: Matrix  # the best setting, or the Pareto set by its first objective
    forecasts: tuple[Forecast, ...]  # of the true values, as the inputs wander
    expected_gain: float
    gain_bound: float
    trusted: bool  # whether there are rows enough, and the models predict them
    stop: bool


class _Judge:
    """The models' opinion of a setting, over their doubt and the wander of its inputs."""

    def __init__(self, campaign: Campaign, rng: np.random.Generator) -> None:
        self.campaign, tolerance = campaign, campaign.problem.tolerance
        half = normal_draws(1, len(tolerance) + len(campaign.surrogates), _VARIANTS, rng)[0]
        normals = np.hstack([half, -half]) / np.sqrt(np.mean(half**2, axis=1, keepdims=True))
        self._normals = dict(zip(campaign.surrogates, normals[len(tolerance) :], strict=True))
        offsets = tolerance * normals[: len(tolerance)].T
        self.offsets = offsets if tolerance.any() else offsets[:1]

    def variants(self, points: Matrix) -> Array:
        """(points, variants, variables). An ingredient that is left out does not wander."""
        space = self.campaign.space
        low, high = space.box(points)
        offsets = self.offsets * ((low < high) | (space.width == 0))[..., None, :]
        moved = points[:, None] + offsets
        for j, variable in enumerate(space.variables):
            if variable.log_ends:
                values = 10 ** points[:, None, j]
                moved[..., j] = np.log10(np.maximum(values + offsets[..., j], values / 100))
        return np.asarray(moved)

    def __call__(self, points: Matrix) -> tuple[Matrix, Vector]:
        """The expected merits, and by how much each point falls short of being safe."""
        parts = [
            self._block(block) for block in np.split(points, range(_BLOCK, len(points), _BLOCK))
        ]
        return np.vstack([merits for merits, _ in parts]), np.hstack([risk for _, risk in parts])

    def _block(self, points: Matrix) -> tuple[Matrix, Vector]:
        campaign = self.campaign
        variants, values, normals = np.concatenate(self.variants(points)), {}, {}
        for name, surrogate in campaign.surrogates.items():
            mean, std = (each.reshape(len(points), -1) for each in surrogate.normal(variants))
            values[name] = mean + std * self._normals[name]
            normals[name] = mean, surrogate.widening * std  # as the answer's intervals have it
        logs = np.zeros((len(points), len(self.offsets)))
        for limit in campaign.limits:
            logs += limit.log_chance(normals)
        chance = np.logaddexp.reduce(logs, axis=1) - np.log(len(self.offsets))
        risk = np.maximum(np.log(_SURE) - chance, 0.0)
        if campaign.failures is not None:
            risk += np.maximum(campaign.failures.safe - campaign.failures.success(points), 0.0)
        return campaign.merits(values).mean(axis=1), risk

    def score(self, points: Matrix) -> Vector:
        merits, risk = self(points)
        return np.asarray(merits[:, 0] - 1e3 * risk)


def best_rows(campaign: Campaign) -> Indices:
    """The measured row whose setting the models rate best, or those on their Pareto front."""
    problem, rows = campaign.problem, campaign.allowed_rows
    rows = rows[~problem.breaks_limits[rows] & ~problem.failed[rows]]
    # A limit that was not measured is left to its model.
    unknown = problem.frame[list(problem.limits)].isna().any(axis=1).to_numpy()[rows]
    rows = rows[~unknown | (campaign.log_chance_of_limits(problem.points[rows]) > np.log(0.5))]
    if not len(rows) or not campaign.criteria:
        return np.empty(0, dtype=int)
    merits, _ = _Judge(campaign, np.random.default_rng(0))(problem.points[rows])
    return np.asarray(rows[pareto_front(merits)])


def find_answer(campaign: Campaign, pool: Matrix, complete: bool, seed: int) -> Answer:
    """A `complete` pool holds every setting that may be chosen, beside those already run."""
    rng, problem, space = np.random.default_rng(seed), campaign.problem, campaign.space
    run = problem.points[campaign.allowed_rows]
    judge, pool = _Judge(campaign, rng), np.vstack([run[space.contains(run)], pool])
    if campaign.is_pareto:
        front = _pareto_set(judge, pool, complete, rng)
        points = front[:_SHOWN]  # each added the most volume to those before it
        points = points[np.argsort(-judge(points)[0][:, 0])]
    else:
        found = None if complete else Search(space, pool, rng).best(judge.score, pool[:0])
        front = points = pool[[judge.score(pool).argmax()]] if found is None else found[None]
    gains = _gains(judge, front, pool, complete, rng)
    targets = [each.surrogate for each in campaign.objectives]
    needed = _ROWS_PER_INPUT * int(np.sum(space.width[problem.modelled] > 0))
    trusted = all(
        len(each.y) >= _FEWEST_ROWS and each.effective_rows >= needed and each.r2 >= _LEAST_R2
        for each in targets
    )
    bound, small = float(np.quantile(gains, CONFIDENCE)), _small_gain(campaign, points)
    stop = trusted and bound <= small and not judge(points)[1].any()
    forecasts = forecast(campaign, judge.variants(points), noisy=False)
    return Answer(points, forecasts, float(gains.mean()), small if stop else bound, trusted, stop)


def _pareto_set(judge: _Judge, pool: Matrix, complete: bool, rng: np.random.Generator) -> Matrix:
    """Each generation moves the front so far a little."""
    campaign = judge.campaign
    search, points = Search(campaign.space, pool, rng), pool
    for left in range(0 if complete else _GENERATIONS, -1, -1):
        points = points if left or complete else campaign.space.tidy(points)
        merits, risk = judge(points)
        safe = risk <= risk.min()
        points = points[safe][thin_front(merits[safe], reference_point(merits[safe]), _PARENTS)]
        if left:
            parents = points[np.arange(_CHILDREN * _PARENTS) % len(points)]
            children, valid, _ = search.moved(parents, np.full(len(parents), 0.01 * left))
            points = np.vstack([points, children[valid]])
    return points


def _gains(
    judge: _Judge, answer: Matrix, pool: Matrix, complete: bool, rng: np.random.Generator
) -> Vector:
    """Draws of how far the true optimum lies above the answer.

    The models are made as hopeful about untried regions as the data allow.
    """
    campaign = judge.campaign
    surrogates = {name: each.open_minded() for name, each in campaign.surrogates.items()}
    hopeful = replace(campaign, surrogates=surrogates)
    promise = Improvement(hopeful, answer, normal_draws(len(surrogates), len(answer), 8, rng))

    def score(points: Matrix) -> Vector:
        return promise.log_gain(points) + campaign.caution(points)

    count, wander = _CONTENDERS // min(len(judge.offsets), 4), len(judge.offsets) > 1
    contenders = [pool[np.argsort(-score(pool))[:count]], rng.permutation(pool)[:count]]
    if not complete:
        search = Search(campaign.space, pool, rng)
        search.add_neighbours(answer, 2 * _CONTENDERS)
        search.best(score, answer)
        contenders.append(rng.permutation(search.pool[-_CONTENDERS:])[:count])
    others = np.vstack(contenders)
    others = others[campaign.caution(others) > np.log(0.25)]
    # Mirrored pairs of a few variants stand for the wander.
    variants = judge.variants(np.vstack([answer, others]))[:, :: _VARIANTS // 4 if wander else 1]
    flat, draws = (
        np.concatenate(variants),
        _PARETO_GAIN_DRAWS if campaign.is_pareto else _GAIN_DRAWS,
    )
    values = {}
    for name, each in surrogates.items():
        drawn = Draws(each, flat, rng.standard_normal((len(flat), draws)), each.doubt_in_search)
        values[name] = drawn.values.reshape(*variants.shape[:2], draws)
    met = hopeful.met(values).mean(axis=1) >= _SURE
    met[: len(answer)] = True
    merits = (hopeful.merits if campaign.is_pareto else hopeful.user_merits)(values).mean(axis=1)
    merits = np.where(met[..., None], merits, -np.inf)
    if not campaign.is_pareto:
        return np.asarray(merits[..., 0].max(axis=0) - merits[0, :, 0])
    reference = reference_point(merits[: len(answer)].mean(axis=1))
    ours, whole = (Boxes.of(m, reference).volume for m in (merits[: len(answer)], merits))
    return np.asarray(1 - (ours + 1e-300) / (whole + 1e-300))


def _small_gain(campaign: Campaign, answer: Matrix) -> float:
    """A gain that is not worth a further round: tiny, or lost in one measurement's noise."""
    if campaign.is_pareto:
        return _SMALL_VOLUME
    surrogates, normals = campaign.surrogates, campaign.normals(answer)
    noise = np.random.default_rng(0).standard_normal((len(surrogates), 256))
    repeats = {
        name: normals[name][0] + np.sqrt(each.noise) * own
        for (name, each), own in zip(surrogates.items(), noise, strict=True)
    }
    spread = np.nanstd(measured_merits(campaign))
    return float(max(_SMALL_GAIN * spread, campaign.user_merits(repeats).std()))
