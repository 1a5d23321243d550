"""Class labels on a large table: sites are matched to what each row's neighbours predict."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gpstudio.engine import tiles
from gpstudio.engine.arrays import Gaussian, Matrix, Observations, Vector
from gpstudio.engine.pairs import Rows, Term
from gpstudio.engine.posterior import Posterior
from gpstudio.engine.sites import Labels, Sites, Sweep
from gpstudio.engine.vecchia.posterior import Finder, VecchiaPosterior

Rule = Callable[[Labels, Sites, Gaussian], Sweep]  # EP's or Laplace's
Predictor = Callable[[Observations], tuple[Posterior, Gaussian]]  # with its leave-one-out

_DAMPING = 0.7
_LEAST_PRECISION = 1e-8


@dataclass(frozen=True)
class Matched:
    """Sites, and what follows from them."""

    sites: Sites
    posterior: Posterior
    left_out: Gaussian  # the latent value at each input, without that input's sites
    sweep: Sweep  # where they would move next

    @property
    def log_scale(self) -> float:
        """What turns the likelihood of the sites, taken as observations, into the labels'."""
        data = self.posterior.data
        normalisers = np.log(2 * np.pi * data.known_noise) + data.y**2 / data.known_noise
        return self.sweep.log_scale + 0.5 * float(normalisers.sum())


def first_sites(labels: Labels) -> Sites:
    """A weak pull towards each answer."""
    strength = np.minimum(labels.weight, 1 + np.log1p(labels.weight))
    return Sites(0.2 * strength, 0.4 * strength * labels.sign)


def match(
    rule: Rule,
    predict: Predictor,
    X: Matrix,
    labels: Labels,
    sites: Sites,
    tolerance: float,
    max_sweeps: int,
) -> Matched:
    """Sweep until a typical marginal would move by less than `tolerance` of its sd."""
    scale = 1 / labels.total(labels.weight)  # the latent value holds the mean of its copies' White
    for _ in range(max_sweeps):
        precision = np.maximum(labels.total(sites.precision), _LEAST_PRECISION)
        data = Observations(X, labels.total(sites.shift) / precision, 1 / precision, scale)
        posterior, noisy = predict(data)
        prior = tiles.diagonal(posterior.term, Rows(X, posterior.theta), scale)
        variance = np.clip(noisy.variance - data.known_noise, 1e-12, prior)
        left_out = Gaussian(noisy.mean, variance)
        matched = Matched(sites, posterior, left_out, rule(labels, sites, left_out))
        if matched.sweep.distance < tolerance:
            break
        sites = damped(matched)
    return matched


def damped(matched: Matched) -> Sites:
    """Overlapping sites all answer the same error at once, so whole steps would overshoot."""
    sites = np.array(matched.sites)
    return Sites(*sites + _DAMPING * (np.array(matched.sweep.sites) - sites))


def from_neighbours(term: Term, theta: Vector, X: Matrix, count: int) -> Predictor:
    """The neighbours are found once, for every sweep and every class."""
    finder = Finder(term, theta, Observations(X, np.zeros(len(X))))
    order = finder.tree.order
    found, place = finder.others(order, count), order.argsort()

    def predict(data: Observations) -> tuple[Posterior, Gaussian]:
        own = finder.given(data)
        each = own.left_out(order, found)
        posterior = VecchiaPosterior(term, theta, data, count, 0.0).using(own)
        return posterior, each.at(place)

    return predict
