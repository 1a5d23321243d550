"""Fit one regression model of a given structure, and see how it predicts rows left out."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from gpstudio.engine.arrays import Gaussian, Observations, Vector, sample_rows
from gpstudio.engine.optimize import Slope
from gpstudio.engine.posterior import Posterior
from gpstudio.estimators.blueprint import Blueprint, Inputs, Priors, draw_up, occam_factor
from gpstudio.estimators.description import squared_stretch
from gpstudio.estimators.methods import GaussianTrial, Method
from gpstudio.estimators.optimizer import Climb, best_of
from gpstudio.estimators.regression.calibration import calibrate
from gpstudio.estimators.regression.noise_curve import NoiseCurve
from gpstudio.estimators.regression.predictive import (
    GAUSSIAN,
    Predictive,
    ResidualShape,
    TargetScale,
)
from gpstudio.estimators.replicates import Measurements
from gpstudio.estimators.summary import Structure

NO_NOISE = 1e-10  # of the target's variance: a simulator's, which keeps K factorisable
_SCAN_ROWS = 400
_SCAN_SHRINKS = (0.0, 1.2, 2.4, 3.6)  # how far below the prior's centre log length scales start


@dataclass(frozen=True)
class Problem:
    """What every candidate shares."""

    inputs: Inputs
    rows: Measurements
    method: Method
    priors: bool
    optimizer: str | Callable[..., Any] | None


@dataclass(frozen=True)
class Recipe:
    """A structure, with whatever else the search has settled for it."""

    structure: Structure
    start: dict[str, Vector] = field(default_factory=dict)  # empty for a fresh start
    period: float = 1.0
    noise_curve: NoiseCurve | None = None
    noise_factor: Vector | float = 1.0  # per measurement, from the curve
    outlier_factor: Vector | float = 1.0  # per measurement; above 1 for an outlier

    def changed(self, **structure: Any) -> "Recipe":
        return replace(self, structure=replace(self.structure, **structure))

    def outliers(self, rows: Measurements) -> Vector:
        return np.broadcast_to(np.greater(self.outlier_factor, 1), len(rows))


@dataclass(frozen=True)
class Fit:
    problem: Problem
    recipe: Recipe  # its `start` holds the learned values
    blueprint: Blueprint
    target: TargetScale
    posterior: Posterior
    left_out: Gaussian  # the latent function at each measurement, without its setting's data
    log_likelihood: float  # of the target in the user's units
    evidence: float  # the same, with the hyperparameters integrated out
    fitted_parameters: float  # how many of them the data determine, rather than the prior
    converged: bool

    @property
    def structure(self) -> Structure:
        return self.recipe.structure

    @property
    def stretch(self) -> Vector:
        fitted = self.posterior
        return squared_stretch(fitted.term, fitted.theta, fitted.data.X, self.problem.inputs)

    @property
    def noise_level(self) -> float:
        return float(np.exp(self.recipe.start["noise"][0]))

    @property
    def noise(self) -> Vector:
        """Each measurement's noise variance, as if none were an outlier."""
        return self.noise_level * self.problem.rows.noise_scale * self.recipe.noise_factor

    @cached_property
    def residuals(self) -> Vector:
        return self.target.forward(self.problem.rows.y) - self.left_out.mean

    @cached_property
    def residual_std(self) -> Vector:
        std: Vector = np.sqrt(self.left_out.variance + self.noise)
        return std

    @property
    def outliers(self) -> Vector:
        return self.recipe.outliers(self.problem.rows)

    @cached_property
    def shape(self) -> ResidualShape:
        if not self.problem.priors or self.target.spread == 0:
            return GAUSSIAN
        standardised = self.residuals / self.residual_std
        # A few outliers count towards the tails without stretching them. More than a few will
        # come again, so the bounds must reach them.
        if self.outliers.sum() <= max(4, 0.025 * len(standardised)):
            largest = np.abs(standardised[~self.outliers]).max()
            standardised = np.clip(standardised, -largest, largest)
        curve = self.recipe.noise_curve
        return calibrate(standardised, self.fitted_parameters + (curve.freedom if curve else 0))

    @cached_property
    def predictive(self) -> Predictive:
        """Leave-one-out, per measurement."""
        return Predictive(self.left_out.mean, self.residual_std, self.shape, self.target)


def fit(
    problem: Problem,
    recipe: Recipe,
    tolerance: float,
    restarts: int = 0,
    rng: np.random.RandomState | None = None,
) -> Fit:
    structure, method = recipe.structure, problem.method
    target = TargetScale.of(problem.rows.y, structure.transform, ~recipe.outliers(problem.rows))
    rows = problem.rows.noisier(recipe.noise_factor * recipe.outlier_factor)
    data, scatter = rows.averaged(target.forward(rows.y))
    fixed_noise = _fixed_noise(structure, target)
    blueprint = draw_up(
        structure, problem.inputs, Priors(), noise=fixed_noise, period=recipe.period
    )
    noise_at = int(blueprint.slots["noise"][0])
    if not problem.priors:
        blueprint = blueprint.without_priors()

    def penalty(theta: Vector) -> tuple[float, Slope]:
        prior, (gradient, curvature) = blueprint.log_prior(theta)
        value, slope, bend = scatter.log_likelihood(theta[noise_at])
        curvature = curvature.copy()
        gradient[noise_at] += slope
        curvature[noise_at, noise_at] += bend
        return prior + value, Slope(gradient, curvature)

    optimizer = problem.optimizer if target.spread else None
    climb = Climb(blueprint.bounds, tolerance, penalty, optimizer)
    starts = [blueprint.start(recipe.start)]
    if not recipe.start and optimizer is not None:
        starts = [_scan(method, blueprint, data, climb)]
    if rng is not None:
        starts += climb.random_starts(starts[0], restarts, rng)
    best = best_of(lambda start: method.learn(blueprint.term, data, start, climb), starts)

    # A zero has no density under a square root, so the Jacobian takes it at the smallest value.
    positive = np.maximum(rows.y, rows.y[rows.y > 0].min(initial=np.inf))
    value = best.value + float(target.log_slope(positive).sum())
    occam, determined = occam_factor(blueprint, best) if problem.priors else (0.0, 0.0)
    noise = np.exp(best.theta[noise_at]) * data.noise_scale
    return Fit(
        problem,
        replace(recipe, start=blueprint.by_name(best.theta)),
        blueprint,
        target,
        best.trial.posterior,
        rows.latent_left_out(best.trial.leave_one_out(), noise),
        log_likelihood=float(value - blueprint.log_prior(best.theta)[0]),
        evidence=float(value + occam),
        fitted_parameters=determined,
        converged=best.converged,
    )


def _fixed_noise(structure: Structure, target: TargetScale) -> float | None:
    if structure.noise == "known":  # the rows' noise scales are variances in the user's units
        return float((target.spread or 1.0) ** -2)
    return NO_NOISE if structure.noise == "none" else None


def _scan(method: Method, blueprint: Blueprint, data: Observations, climb: Climb) -> Vector:
    """The best of a few length scales, lest the optimiser settle for calling the signal noise."""
    starts = [blueprint.centre]
    if "length_scale" in blueprint.slots:
        centre = blueprint.by_name(blueprint.centre)
        starts = [
            blueprint.start({"length_scale": centre["length_scale"] - shrink, "noise": noise})
            for shrink in _SCAN_SHRINKS
            for noise in np.log([[0.02], [0.4]])
        ]
    evidence: Callable[[Vector], GaussianTrial] = method.evidence(
        blueprint.term, data.subset(sample_rows(len(data), _SCAN_ROWS)), starts[0]
    )
    return max(starts, key=lambda start: evidence(start).value + climb.penalty(start)[0])
