"""Building a batch one setting at a time, each the best addition to those before it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gpstudio.bayesopt import acquisition
from gpstudio.bayesopt.acquisition import Improvement, Limit, Objective, Score
from gpstudio.bayesopt.search import Ranking, Search
from gpstudio.bayesopt.space import DesignSpace
from gpstudio.bayesopt.surrogate import Surrogate
from gpstudio.engine.arrays import Matrix
from gpstudio.errors import GPStudioError

_REFERENCE = 256
_NEIGHBOURS = 128
_LEADERS = 4


@dataclass(frozen=True)
class Campaign:
    """The experiments so far, and what they are for."""

    space: DesignSpace
    target: Surrogate
    aim: Objective | None  # None to explore
    limits: Sequence[Limit]
    measured: Matrix
    pending: Matrix

    @cached_property
    def rivals(self) -> Matrix:
        assert self.aim is not None
        return acquisition.rivals(self.aim, self.limits, self.measured)

    def acquisition(
        self, reference: Matrix, size: int, rng: np.random.Generator
    ) -> Callable[[Matrix], Score]:
        """The score of a further point, given the points chosen so far."""
        aim, limits = self.aim, self.limits
        if aim is None:
            return lambda chosen: acquisition.information(
                self.target, limits, np.vstack([self.pending, chosen]), reference[:_REFERENCE]
            )
        anchors = np.vstack([self.rivals, self.pending])
        count = len(anchors) + size
        normals = acquisition.normal_draws(1 + len(limits), count, acquisition.DRAWS, rng)
        return lambda chosen: (
            Improvement(aim, limits, np.vstack([anchors, chosen]), normals).log_gain
        )


def choose_batch(
    campaign: Campaign, pool: Matrix, size: int, rng: np.random.Generator, *, complete: bool
) -> Matrix:
    """A `complete` pool holds every setting that may be chosen; any other is only a start."""
    space, worth = campaign.space, campaign.acquisition(rng.permutation(pool), size, rng)
    finder = Ranking(space, pool) if complete else Search(space, pool, rng)
    if isinstance(finder, Search) and campaign.aim is not None:
        finder.add_neighbours(campaign.rivals[:_LEADERS], _NEIGHBOURS)
    chosen = pool[:0]
    for _ in range(size):
        point = finder.best(worth(chosen), np.vstack([campaign.measured, campaign.pending, chosen]))
        if point is None:
            key = "too-few-settings" if len(chosen) else "no-settings"
            raise GPStudioError(
                f"experiments.{key}", found=len(chosen), wanted=size, rules=space.rules
            )
        chosen = np.vstack([chosen, point])
    return chosen
