"""Building a batch one setting at a time, each the best addition to those before it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from gpstudio.engine.arrays import Indices, Matrix
from gpstudio.experiments import acquisition
from gpstudio.experiments.acquisition import Aim, Improvement, Limit, Response, Score
from gpstudio.experiments.search import Search, best_new, scored, too_few
from gpstudio.experiments.space import DesignSpace

_REFERENCE = 256
_NEIGHBOURS = 128
_LEADERS = 4


@dataclass(frozen=True)
class Campaign:
    """The experiments so far, and what they are for."""

    space: DesignSpace
    target: Response
    aim: Aim | None  # None to explore
    limits: Sequence[Limit]
    measured: Matrix
    pending: Matrix

    def worth(self, reference: Matrix, size: int, rng: np.random.Generator) -> "Worth":
        """The score of a further point, given the points chosen so far."""
        aim, limits = self.aim, self.limits
        if aim is None:
            return lambda chosen: acquisition.information(
                self.target, limits, np.vstack([self.pending, chosen]), reference[:_REFERENCE]
            )
        anchors = np.vstack([acquisition.rivals(aim, limits, self.measured), self.pending])
        count = len(anchors) + size
        normals = acquisition.normal_draws(1 + len(limits), count, acquisition.DRAWS, rng)
        return lambda chosen: (
            Improvement(aim, limits, np.vstack([anchors, chosen]), normals).log_gain
        )


Worth = Callable[[Matrix], Score]


def search_batch(campaign: Campaign, pool: Matrix, size: int, rng: np.random.Generator) -> Matrix:
    space, worth = campaign.space, campaign.worth(pool, size, rng)
    search = Search(space, pool, rng)
    if campaign.aim is not None:
        leaders = acquisition.rivals(campaign.aim, campaign.limits, campaign.measured)
        search.add_neighbours(leaders[:_LEADERS], _NEIGHBOURS)
    chosen = pool[:0]
    for _ in range(size):
        point = search.best(worth(chosen), np.vstack([campaign.measured, campaign.pending, chosen]))
        if point is None:
            raise too_few(len(chosen), size, space)
        chosen = np.vstack([chosen, point])
    return chosen


def rank_batch(campaign: Campaign, listed: Matrix, size: int, rng: np.random.Generator) -> Indices:
    """The places of the best batch among listed settings."""
    worth = campaign.worth(rng.permutation(listed), size, rng)
    places: list[int] = []
    for _ in range(size):
        taken = np.vstack([campaign.measured, campaign.pending, listed[places]])
        place = best_new(campaign.space, listed, scored(worth(listed[places]), listed), taken)
        if place is None:
            raise too_few(len(places), size, campaign.space)
        places.append(place)
    return np.array(places)
