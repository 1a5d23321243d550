"""Building a batch one setting at a time, each the best addition to those before it."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from gpstudio.bayesopt import acquisition, design
from gpstudio.bayesopt.acquisition import Improvement
from gpstudio.bayesopt.campaign import Campaign
from gpstudio.bayesopt.fidelity import Runs
from gpstudio.bayesopt.search import Ranking, Score, Search
from gpstudio.bayesopt.surrogate_fit import FEWEST_ROWS
from gpstudio.engine.arrays import Matrix
from gpstudio.errors import GPStudioError

_DRAWS, _PARETO_DRAWS = 64, 8
_REFERENCE = 256
_NEIGHBOURS = 128
_LEADERS = 4


def choose_batch(
    campaign: Campaign, pool: Matrix, size: int, rng: np.random.Generator, *, complete: bool
) -> Runs:
    """A `complete` pool holds every setting that may be chosen; any other is only a start."""
    chosen = Runs(pool[:0], np.empty(0, dtype=int))
    for level, count in _first_runs(campaign, size).items():
        chosen = chosen.plus(_spread_out(campaign, level, pool, count, rng, complete), level)
    if campaign.is_ready:
        chosen = _best_additions(campaign, chosen, pool, size, rng, complete)
    if (found := len(chosen.points)) < size:
        key = "too-few-settings" if found else "no-settings"
        rules = campaign.space.rules
        raise GPStudioError(f"experiments.{key}", found=found, wanted=size, rules=rules)
    return chosen


def _first_runs(campaign: Campaign, size: int) -> dict[int, int]:
    """How many runs fill the space at each level, for want of a model there.

    Each level gets what a model needs. Until level 0 has one, the cheapest takes the rest.
    """
    problem = campaign.problem
    counts: dict[int, int] = {}
    costs, begun = problem.fidelity.choices, problem.runs(~problem.failed)
    for level in list(costs)[campaign.is_ready :]:
        lacking = max(FEWEST_ROWS - len(begun.at(level)), 0)
        counts[level] = min(lacking, size - sum(counts.values()))
    if not campaign.is_ready:
        counts[min(costs, key=costs.__getitem__)] += size - sum(counts.values())
    return {level: count for level, count in counts.items() if count}


def _spread_out(
    campaign: Campaign,
    level: int,
    pool: Matrix,
    size: int,
    rng: np.random.Generator,
    complete: bool,
) -> Matrix:
    space, taken = campaign.space, campaign.problem.runs().at(level)
    if campaign.problem.candidates is None:
        points = design.space_filling(space, pool, size, taken, rng)
        if points is not None:
            return points
    return design.farthest(
        space, rng.permutation(pool if complete else space.tidy(pool)), size, taken
    )


def _best_additions(
    campaign: Campaign,
    chosen: Runs,
    pool: Matrix,
    size: int,
    rng: np.random.Generator,
    complete: bool,
) -> Runs:
    """Each level offers its best run, and the one that is worth the most for its cost is taken."""
    space, scorer = campaign.space, _scorer(campaign, pool, size, rng)
    modelled = {0}.union(*(each.levels for each in campaign.surrogates.values()))
    costs = {k: cost for k, cost in campaign.problem.fidelity.choices.items() if k in modelled}
    finders = {k: Ranking(space, pool) if complete else Search(space, pool, rng) for k in costs}
    for finder in finders.values():
        if isinstance(finder, Search) and campaign.criteria:
            leaders = len(campaign.leads) if campaign.is_pareto else _LEADERS
            finder.add_neighbours(campaign.leads[:leaders], _NEIGHBOURS)
    while len(chosen.points) < size:
        taken, offers = campaign.problem.runs().plus(*chosen), []
        for level, finder in finders.items():
            score = scorer(chosen, level)
            # A run at level 0 leaves nothing for a cheap one at the same setting to tell.
            point = finder.best(score, taken.points[np.isin(taken.levels, [0, level])])
            if point is not None:
                offers.append((score(point[None])[0] - np.log(costs[level]), level, point))
        if not offers:
            break
        _, level, point = max(offers, key=lambda offer: offer[0])
        if not level:
            kept = space.is_new(chosen.points, point[None])
            chosen = Runs(chosen.points[kept], chosen.levels[kept])
        chosen = chosen.plus(point[None], level)
    return chosen


def _scorer(
    campaign: Campaign, pool: Matrix, size: int, rng: np.random.Generator
) -> Callable[[Runs, int], Score]:
    """The score of a further run at a level, given the runs chosen so far."""
    problem = campaign.problem
    pending, choosing = problem.runs(problem.pending), len(problem.fidelity.choices) > 1
    if campaign.criteria:
        most = max(len(campaign.baseline), choosing * len(campaign.leads))
        most += len(pending.points if choosing else pending.at(0)) + size
        draws = _PARETO_DRAWS if campaign.is_pareto else _DRAWS
        normals = acquisition.normal_draws(len(campaign.surrogates), most, draws, rng)
    else:
        reference = rng.permutation(pool)[:_REFERENCE]

    # A cheap run can afford to explore, so its search keeps all of the doubt.
    doubting = {
        name: replace(each, doubt_in_search=1.0) for name, each in campaign.surrogates.items()
    }
    bold = replace(campaign, surrogates=doubting)

    def given(chosen: Runs, level: int) -> Score:
        placed = pending.plus(*chosen)
        if not campaign.criteria:
            parts = [acquisition.information(campaign, placed, reference, level)]
        elif level:
            anchors = np.vstack([campaign.leads, placed.points])
            gain = Improvement(bold, anchors, normals).log_gain
            parts = [gain, acquisition.log_share(campaign, placed, level)]
        else:
            anchors = np.vstack([campaign.baseline, placed.at(0)])
            parts = [Improvement(campaign, anchors, normals).log_gain]
        return lambda points: sum((part(points) for part in parts), campaign.caution(points, level))

    return given
