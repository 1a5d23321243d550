"""Fit the latent functions of one structure, and see how they predict rows left out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from gpstudio.engine.arrays import Vector
from gpstudio.engine.sites import Latent
from gpstudio.estimators.blueprint import Blueprint, Inputs, Priors, draw_up
from gpstudio.estimators.classification.calibration import Calibration, calibrate, side_by_side
from gpstudio.estimators.classification.methods import LatentMethod, link_of
from gpstudio.estimators.classification.targets import Tally
from gpstudio.estimators.description import Learned
from gpstudio.estimators.optimizer import Climb, best_of
from gpstudio.estimators.regression.fitting import occam_factor
from gpstudio.estimators.summary import Structure

PRIORS = Priors(amplitude=10.0, amplitude_sd=2.5, scale_sd=0.8)


@dataclass(frozen=True)
class Problem:
    """What every candidate shares."""

    inputs: Inputs
    tally: Tally
    method: LatentMethod
    priors: bool
    optimizer: str | Callable[..., Any] | None


@dataclass(frozen=True)
class Fit:
    """Latent functions that share their hyperparameters."""

    problem: Problem
    blueprint: Blueprint
    theta: Vector
    latents: Sequence[Latent]
    evidence: float  # the log likelihood, with the hyperparameters integrated out
    fitted_parameters: float  # how many of them the data determine, rather than the prior
    converged: bool

    @property
    def structure(self) -> Structure:
        return self.blueprint.structure

    @property
    def learned(self) -> Learned:
        return self.blueprint.by_name(self.theta)

    @cached_property
    def calibration(self) -> Calibration:
        left_out = side_by_side([latent.left_out for latent in self.latents])
        link = link_of(self.problem.method.inference)
        return calibrate(link, left_out, self.problem.tally.counts)

    @cached_property
    def losses(self) -> Vector:
        """The log loss at each input, left out."""
        left_out = side_by_side([latent.left_out for latent in self.latents])
        logs = self.calibration.log_probabilities(left_out)
        losses: Vector = -np.vecdot(self.problem.tally.counts, logs)
        return losses


def fit(
    problem: Problem,
    structure: Structure,
    tolerance: float,
    related: Fit | None = None,
    restarts: int = 0,
    rng: np.random.RandomState | None = None,
    only: int | None = None,
) -> Fit:
    """It starts from where `related` ended. `only` picks one latent function to fit alone."""
    blueprint = draw_up(structure, problem.inputs, PRIORS, noise=0.0)
    if not problem.priors:
        blueprint = replace(blueprint, precision=0 * blueprint.precision)
    climb = Climb(blueprint.bounds, tolerance, blueprint.log_prior, problem.optimizer)
    starts = [blueprint.start(related.learned if related else {})]
    if rng is not None:
        starts += climb.random_starts(starts[0], restarts, rng)
    labels, sites = problem.tally.one_against_rest(), None
    if only is not None:
        labels = [labels[only]]
    if related and related.problem is problem:
        sites = [latent.sites for latent in related.latents]
    term, Z = blueprint.term, problem.tally.Z
    best = best_of(lambda start: problem.method.learn(term, Z, labels, start, climb, sites), starts)
    occam, determined = occam_factor(blueprint, best) if problem.priors else (0.0, 0.0)
    latents = best.trial.latents()
    return Fit(
        problem, blueprint, best.theta, latents, best.value + occam, determined, best.converged
    )
