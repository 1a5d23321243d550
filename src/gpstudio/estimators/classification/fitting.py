"""Fit the latent functions of one structure, and see how they predict rows left out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from gpstudio.engine.arrays import Matrix, Vector
from gpstudio.engine.optimize import Optimum
from gpstudio.engine.sites import Latent
from gpstudio.estimators.blueprint import Blueprint, Inputs, Priors, draw_up, occam_factor
from gpstudio.estimators.classification.calibration import calibrate, side_by_side
from gpstudio.estimators.classification.methods import LatentMethod, Starts, link_of
from gpstudio.estimators.classification.targets import Tally
from gpstudio.estimators.description import Learned, squared_stretch
from gpstudio.estimators.optimizer import Climb, best_of
from gpstudio.estimators.summary import Structure

# A latent value of ±3 is a sure answer, and sharp boundaries need several times that.
_PRIORS = Priors(amplitude=10.0, bias=4.0)
# Codes agree exactly wherever classes do, which would pass for proof that they hold no noise.
_CODE_PRIORS = Priors(least_noise=0.02)
_SCAN_COLUMNS = 6  # among more, no table is dense enough to show fine detail
_SCAN_TOLERANCE = 4.0
_SCAN_SHRINKS = (0.0, 1.3, 2.6)  # how far below the prior's centre log length scales start


@dataclass(frozen=True)
class Problem:
    """What every candidate shares."""

    inputs: Inputs
    tally: Tally
    method: LatentMethod
    priors: bool
    optimizer: str | Callable[..., Any] | None


@dataclass(frozen=True)
class Recipe:
    structure: Structure
    scale_sd: float = 0.8  # the prior sd of each log length scale about their mean


@dataclass(frozen=True)
class Fit:
    """Latent functions that share their hyperparameters."""

    problem: Problem
    recipe: Recipe
    blueprint: Blueprint
    theta: Vector
    latents: Sequence[Latent]
    fitted_parameters: float  # how many of them the data determine, rather than the prior
    converged: bool

    @property
    def structure(self) -> Structure:
        return self.recipe.structure

    @property
    def learned(self) -> Learned:
        return self.blueprint.by_name(self.theta)

    @property
    def stretch(self) -> Vector:
        problem = self.problem
        return squared_stretch(self.blueprint.term, self.theta, problem.tally.Z, problem.inputs)

    def sites_for(self, tally: Tally) -> Starts:
        """Its sites, as a start, unless it was fitted to a sample of those rows."""
        same_rows = len(tally.Z) == len(self.problem.tally.Z)
        return [latent.sites for latent in self.latents] if same_rows else None

    @cached_property
    def _log_probabilities(self) -> Matrix:
        """With each input left out, and after calibration."""
        left_out = side_by_side([latent.left_out for latent in self.latents])
        counts, link = self.problem.tally.counts, link_of(self.problem.method.inference)
        return calibrate(link, left_out, counts).log_probabilities(left_out)

    @property
    def loss(self) -> float:
        """The labels' summed leave-one-out log loss."""
        return -float(np.vdot(self.problem.tally.counts, self._log_probabilities))

    @property
    def residuals(self) -> Matrix:
        """(inputs, latent functions): a class's share, less its leave-one-out probability."""
        tally = self.problem.tally
        shares = tally.counts / tally.counts.sum(axis=1, keepdims=True)
        missed: Matrix = (shares - np.exp(self._log_probabilities))[:, tally.favoured]
        return missed

    def restarted(self, learned: Learned) -> "Fit":
        """Only as a `related` fit: these values, the priors' centre for the rest, and its sites."""
        return replace(self, theta=self.blueprint.start(learned))


def fit(
    problem: Problem,
    recipe: Recipe,
    tolerance: float,
    related: Fit | None = None,
    restarts: int = 0,
    rng: np.random.RandomState | None = None,
    only: int | None = None,
) -> Fit:
    """It starts from where `related` ended. `only` picks one latent function to fit alone."""
    priors = replace(_PRIORS, scale_sd=recipe.scale_sd, bias=_PRIORS.bias * problem.priors)
    if problem.method.inference == "label-regression":
        priors = replace(_CODE_PRIORS, scale_sd=recipe.scale_sd)
        blueprint = draw_up(recipe.structure, problem.inputs, priors)
    else:
        blueprint = draw_up(recipe.structure, problem.inputs, priors, noise=0.0)
    if not problem.priors:
        blueprint = blueprint.without_priors()
    labels = problem.tally.one_against_rest()
    if only is not None:
        labels = [labels[only]]
    sites = related.sites_for(problem.tally) if related else None
    learn = partial(problem.method.learn, blueprint.term, problem.tally.Z, labels, sites=sites)
    climb = Climb(blueprint.bounds, tolerance, blueprint.log_prior, problem.optimizer)

    starts = [blueprint.start(related.learned if related else {})]
    if not related and problem.optimizer is not None and len(problem.inputs.names) <= _SCAN_COLUMNS:
        glance = replace(climb, tolerance=_SCAN_TOLERANCE, optimizer=None)
        starts = [_scan(blueprint, partial(learn, climb=glance))]
    if rng is not None:
        starts += climb.random_starts(starts[0], restarts, rng)
    best = best_of(partial(learn, climb=climb), starts)
    determined = occam_factor(blueprint, best)[1] if problem.priors else 0.0
    latents = best.trial.latents()
    return Fit(problem, recipe, blueprint, best.theta, latents, determined, best.converged)


def _scan(blueprint: Blueprint, glance: Callable[[Vector], Optimum[Any]]) -> Vector:
    """The best of a few length scales, lest the optimiser settle for calling fine detail noise."""
    centre = blueprint.by_name(blueprint.centre)
    if "length_scale" not in centre:
        return blueprint.centre
    lengths = [centre["length_scale"] - shrink for shrink in _SCAN_SHRINKS]
    return best_of(glance, [blueprint.start({"length_scale": each}) for each in lengths]).theta
