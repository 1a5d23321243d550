"""Building a batch one setting at a time, each the best addition to those before it."""

from collections.abc import Callable

import numpy as np

from gpstudio.bayesopt import acquisition, design
from gpstudio.bayesopt.acquisition import Improvement
from gpstudio.bayesopt.campaign import Campaign
from gpstudio.bayesopt.search import Ranking, Score, Search
from gpstudio.engine.arrays import Matrix
from gpstudio.errors import GPStudioError

_DRAWS, _PARETO_DRAWS = 64, 8
_REFERENCE = 256
_NEIGHBOURS = 128
_LEADERS = 4


def choose_batch(
    campaign: Campaign, pool: Matrix, size: int, rng: np.random.Generator, *, complete: bool
) -> Matrix:
    """A `complete` pool holds every setting that may be chosen; any other is only a start."""
    choose = _best_additions if campaign.is_ready else _spread_out
    chosen = choose(campaign, pool, size, rng, complete)
    if len(chosen) < size:
        key = "too-few-settings" if len(chosen) else "no-settings"
        rules = campaign.space.rules
        raise GPStudioError(f"experiments.{key}", found=len(chosen), wanted=size, rules=rules)
    return chosen


def _spread_out(
    campaign: Campaign, pool: Matrix, size: int, rng: np.random.Generator, complete: bool
) -> Matrix:
    space, taken = campaign.space, campaign.problem.points
    if campaign.problem.candidates is None:
        points = design.space_filling(space, pool, size, taken, rng)
        if points is not None:
            return points
    return design.farthest(
        space, rng.permutation(pool if complete else space.tidy(pool)), size, taken
    )


def _best_additions(
    campaign: Campaign, pool: Matrix, size: int, rng: np.random.Generator, complete: bool
) -> Matrix:
    space, scorer = campaign.space, _scorer(campaign, pool, size, rng)
    finder = Ranking(space, pool) if complete else Search(space, pool, rng)
    if isinstance(finder, Search) and campaign.criteria:
        leaders = len(campaign.baseline) if campaign.is_pareto else _LEADERS
        finder.add_neighbours(campaign.baseline[:leaders], _NEIGHBOURS)
    chosen = pool[:0]
    for _ in range(size):
        point = finder.best(scorer(chosen), np.vstack([campaign.problem.points, chosen]))
        if point is None:
            break
        chosen = np.vstack([chosen, point])
    return chosen


def _scorer(
    campaign: Campaign, pool: Matrix, size: int, rng: np.random.Generator
) -> Callable[[Matrix], Score]:
    """The score of a further point, given the points chosen so far."""
    anchors = campaign.problem.points[campaign.problem.pending]
    if campaign.criteria:
        anchors = np.vstack([campaign.baseline, anchors])
        draws = _PARETO_DRAWS if campaign.is_pareto else _DRAWS
        normals = acquisition.normal_draws(
            len(campaign.surrogates), len(anchors) + size, draws, rng
        )
    else:
        reference = rng.permutation(pool)[:_REFERENCE]

    def given(chosen: Matrix) -> Score:
        placed = np.vstack([anchors, chosen])
        if campaign.criteria:
            gain: Score = Improvement(campaign, placed, normals).log_gain
        else:
            gain = acquisition.information(campaign, placed, reference)
        return lambda points: gain(points) + campaign.caution(points)

    return given
