"""Sites on a large table, matched to what each row's neighbours predict."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gpstudio.engine.arrays import Gaussian, Matrix, Observations, Vector
from gpstudio.engine.low_rank import Features
from gpstudio.engine.pairs import Term
from gpstudio.engine.posterior import Posterior, Sites
from gpstudio.engine.sites import Outcomes, PseudoObservations, Sweep
from gpstudio.engine.vecchia.posterior import NeighbourPredictor, VecchiaPosterior

Rule = Callable[[Outcomes, Sites, Gaussian], Sweep]  # EP's or Laplace's
Condition = Callable[[Observations], tuple[Posterior, Gaussian]]  # with its leave-one-out

_DAMPING = 0.7


@dataclass(frozen=True)
class Matched:
    """Sites, and what follows from them."""

    sites: Sites
    posterior: Posterior
    left_out: Gaussian  # the latent value at each row, without that row's sites
    sweep: Sweep  # where they would move next
    log_scale: float  # turns the likelihood of the sites, taken as observations, into the outcomes'

    @property
    def next_sites(self) -> Sites:
        """Overlapping sites all answer the same error at once, so whole steps would overshoot."""
        sites = np.array(self.sites)
        return Sites(*sites + _DAMPING * (np.array(self.sweep.sites) - sites))


def match(
    rule: Rule,
    condition: Condition,
    outcomes: Outcomes,
    sites: Sites,
    prior: Vector,
    tolerance: float,
    max_sweeps: int,
) -> Matched:
    """Sweep until a typical marginal would move by less than `tolerance` of its sd."""
    for _ in range(max_sweeps):
        pseudo = PseudoObservations(outcomes, sites, prior)
        posterior, noisy = condition(pseudo.data)
        left_out = pseudo.latent(noisy)
        sweep = rule(outcomes, sites, left_out)
        matched = Matched(sites, posterior, left_out, sweep, sweep.log_scale + pseudo.log_scale)
        if sweep.distance < tolerance:
            break
        sites = matched.next_sites
    return matched


def on_neighbours(term: Term, theta: Vector, X: Matrix, count: int) -> Condition:
    """The neighbours are found once, for every sweep and every latent function."""
    predictor = NeighbourPredictor(term, theta, Observations(X, np.zeros(len(X))))
    order = predictor.tree.order
    found, place = predictor.others(order, count), order.argsort()

    def condition(data: Observations) -> tuple[Posterior, Gaussian]:
        own = predictor.given(data)
        posterior = VecchiaPosterior(term, theta, data, count, 0.0, cached=own)
        return posterior, own.left_out(order, found).at(place)

    return condition


def through(features: Features) -> Condition:
    """Through inducing rows instead."""

    def condition(data: Observations) -> tuple[Posterior, Gaussian]:
        posterior = features.given(data)
        return posterior, posterior.leave_one_out()

    return condition
