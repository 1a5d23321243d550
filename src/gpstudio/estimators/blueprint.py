"""From a model's structure to its engine term, its priors and its bounds.

Priors are normal in the logarithms, and assume a target of unit variance. They are centred by
each input's spread, so no unit matters.
"""

from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np

from gpstudio.engine import families, terms
from gpstudio.engine.arrays import Indices, Matrix, Vector
from gpstudio.engine.coordinates import Circular, Scaled, Warped
from gpstudio.engine.optimize import Optimum, Slope, normal_prior
from gpstudio.engine.pairs import Term
from gpstudio.estimators.summary import Structure
from gpstudio.preprocessing import Preprocessor

POLYNOMIAL_DEGREE = 2
DETAIL_NU = 1.5
_NOISE_FLOOR = 1e-10
_WARP_LEVELS = 4  # fewer distinct values leave a warp little to do


@dataclass(frozen=True)
class Inputs:
    """The kernel's q input columns, in g groups that each share a length scale."""

    names: tuple[str, ...]  # (g,)
    groups: Indices  # (q,)
    numeric: Vector  # (g,) whether the group is one numeric column
    spread: Vector  # (g,) its standard deviation; 1 for a text column
    levels: Indices  # (g,) how many distinct values a numeric column takes
    low: Vector  # (q,)
    high: Vector  # (q,)

    @classmethod
    def of(cls, preprocessor: Preprocessor, Z: Matrix) -> "Inputs":
        if not preprocessor.group_names:
            zero = np.zeros(1, dtype=int)
            return cls(("",), zero, zero > 0, zero + 1.0, zero, zero * 1.0, zero * 1.0)
        groups, numeric = preprocessor.groups, preprocessor.numeric
        first = np.searchsorted(groups, np.arange(len(numeric)))
        spread = Z.std(axis=0)[first]
        spread[~numeric | (spread == 0)] = 1.0
        sample = np.sort(Z[:: 1 + len(Z) // 5000, first], axis=0)
        levels = numeric * (1 + np.count_nonzero(np.diff(sample, axis=0), axis=0))
        return cls(preprocessor.group_names, groups, numeric, spread, levels, Z.min(0), Z.max(0))

    def column_of(self, group: int | Indices) -> Indices:
        return np.searchsorted(self.groups, group)

    @property
    def warpable(self) -> Indices:
        return np.flatnonzero(self.levels >= _WARP_LEVELS)


def kernel_inputs(preprocessor: Preprocessor, X: object) -> Matrix:
    """Where no column varies, a column of zeros leaves the model its constant."""
    Z = preprocessor.transform(X)
    return Z if Z.shape[1] else np.zeros((len(Z), 1))


@dataclass(frozen=True)
class Blueprint:
    structure: Structure
    term: Term
    slots: dict[str, Indices]  # each kind of hyperparameter's places in theta
    centre: Vector  # the priors' means, and the start
    precision: Matrix
    bounds: Matrix

    def log_prior(self, theta: Vector) -> tuple[float, Slope]:
        return normal_prior(self.centre, self.precision, theta)

    def without_priors(self) -> "Blueprint":
        return replace(self, precision=0 * self.precision)

    def start(self, known: dict[str, Vector]) -> Vector:
        """The centre, but for values learned by a related model."""
        theta = self.centre.copy()
        for name, places in self.slots.items():
            if name in known and len(known[name]) in (1, len(places)):
                theta[places] = known[name]
        return np.clip(theta, *self.bounds.T)

    def by_name(self, theta: Vector) -> dict[str, Vector]:
        return {name: theta[places] for name, places in self.slots.items()}


@dataclass(frozen=True)
class Priors:
    """Standard deviations are of logarithms."""

    amplitude: float = 1.0  # a variance
    amplitude_sd: float = 2.5
    common_scale_sd: float = 1.5  # of the mean of the log length scales
    scale_sd: float = 1.5  # of each about that mean: it keeps ARD from overfitting
    noise: float = 0.05
    noise_sd: float = 3.5
    least_noise: float = _NOISE_FLOOR
    bias: float = 0.0  # the variance of a constant term, for a target that cannot be centred


def draw_up(
    structure: Structure,
    inputs: Inputs,
    priors: Priors,
    *,
    noise: float | None = None,
    period: float = 1.0,
) -> Blueprint:
    """`noise` fixes the White level, or leaves it out if 0; `period` is a first guess."""
    plan = _Plan(inputs, priors)
    parts = [plan.main(structure)]
    if structure.detail:
        parts.append(plan.detail(structure))
    if structure.trend:
        parts.append(plan.trend())
    if structure.periodic is not None:
        parts.append(plan.periodic(inputs.names.index(structure.periodic), period))
    if priors.bias and structure.family not in ("dot", "poly"):  # those have their own offset
        parts.append(terms.Constant(int(plan.add("bias", priors.bias, 2.0, (1e-6, 1e6))[0])))
    if noise is None:
        at = plan.add("noise", priors.noise, priors.noise_sd, (priors.least_noise, 1e3))
        parts.append(terms.White(int(at[0])))
    elif noise > 0:
        parts.append(terms.White(int(plan.add("noise", noise, 1.0, (noise, noise))[0])))
    return plan.finish(structure, reduce(terms.Sum, parts))


def occam_factor(blueprint: Blueprint, optimum: Optimum[Any]) -> tuple[float, float]:
    """What integrating over the hyperparameters costs, by Laplace's method; and how many of them
    the data determine (MacKay 1992)."""
    free = np.less(*blueprint.bounds.T)
    whitener = np.linalg.inv(np.linalg.cholesky(blueprint.precision[np.ix_(free, free)]))
    sharpening = np.maximum(np.linalg.eigvalsh(whitener @ optimum.curvature @ whitener.T), 1.0)
    return -0.5 * float(np.log(sharpening).sum()), float((1 - 1 / sharpening).sum())


class _Plan:
    """Hands out places in theta, each with its prior and bounds."""

    def __init__(self, inputs: Inputs, priors: Priors) -> None:
        self.inputs, self.priors = inputs, priors
        self.columns = np.arange(len(inputs.groups))
        self.total_variance = float(inputs.spread @ inputs.spread)
        self.slots: dict[str, Indices] = {}
        self.centre: list[float] = []
        self.bounds: list[tuple[float, float]] = []
        self.precisions: list[Matrix] = []
        self.powers: Indices | None = None

    def add(
        self,
        name: str,
        centre: float | Vector,
        sd: float,
        bounds: tuple[float | Vector, float | Vector],
        common_sd: float = 0.0,
    ) -> Indices:
        centre, low, high = np.log(np.broadcast_arrays(np.atleast_1d(centre), *bounds))
        count = len(centre)
        self.slots[name] = len(self.centre) + np.arange(count)
        self.centre += list(centre)
        self.bounds += zip(low, high, strict=True)
        shared = common_sd**2 / (sd**2 + count * common_sd**2)
        self.precisions.append((np.eye(count) - shared) / sd**2)
        return self.slots[name]

    def finish(self, structure: Structure, term: Term) -> Blueprint:
        precision = np.zeros((len(self.centre), len(self.centre)))
        for places, block in zip(self.slots.values(), self.precisions, strict=True):
            precision[np.ix_(places, places)] = block
        centre, bounds = np.array(self.centre), np.array(self.bounds)
        return Blueprint(structure, term, self.slots, centre, precision, bounds)

    def variance(self, name: str, share: float = 1.0) -> Term:
        centre = share * self.priors.amplitude
        at = self.add(name, centre, self.priors.amplitude_sd, (1e-8 * centre, 1e6 * centre))
        return terms.Constant(int(at[0]))

    def main(self, structure: Structure) -> Term:
        if structure.family in ("dot", "poly"):
            degree = 1 if structure.family == "dot" else POLYNOMIAL_DEGREE
            amplitude = self.variance("amplitude", (2 * self.total_variance) ** -degree)
            dot = terms.Sum(terms.Linear(self.columns), self.offset())
            return terms.Product(amplitude, dot if degree == 1 else terms.Power(dot, degree))
        amplitude = self.variance("amplitude")
        family: families.Family = families.Matern(structure.nu or np.inf)
        if structure.family == "rq":
            family = families.RationalQuadratic(int(self.add("alpha", 1.0, 2.0, (1e-5, 1e5))[0]))
        coordinates = self.coordinates("length_scale", structure, 1.0)
        return terms.Product(amplitude, terms.Stationary(family, coordinates))

    def detail(self, structure: Structure) -> Term:
        amplitude = self.variance("detail_amplitude", 0.02)
        coordinates = self.coordinates("detail_length_scale", structure, 0.3)
        return terms.Product(amplitude, terms.Stationary(families.Matern(DETAIL_NU), coordinates))

    def trend(self) -> Term:
        slope = self.variance("trend", 1 / self.total_variance)
        return terms.Product(slope, terms.Linear(self.columns))

    def offset(self) -> Term:
        centre = self.total_variance
        return terms.Constant(int(self.add("offset", centre, 2.5, (1e-8, 1e8 * centre))[0]))

    def periodic(self, group: int, period: float) -> Term:
        amplitude = self.variance("periodic_amplitude", 0.3)
        circle = Circular(
            self.inputs.column_of(np.array([group])),
            self.add("periodic_length_scale", 1.5, 1.0, (0.05, 100.0)),
            self.add("period", period, 1.0, (period / 1.3, period * 1.3)),
        )
        return terms.Product(amplitude, terms.Stationary(families.Matern(np.inf), circle))

    def coordinates(self, name: str, structure: Structure, reach: float) -> Scaled | Warped:
        inputs, priors = self.inputs, self.priors
        if structure.ard:
            centre = reach * np.sqrt(len(inputs.spread)) * inputs.spread
        else:
            centre = np.array([reach * np.sqrt(self.total_variance)])
        bounds = (1e-5 * centre, 1e5 * centre)
        places = self.add(name, centre, priors.scale_sd, bounds, priors.common_scale_sd)
        scaled = Scaled(self.columns, places[inputs.groups if structure.ard else 0 * self.columns])
        if not structure.warped:
            return scaled
        bent = inputs.column_of(inputs.warpable)
        if self.powers is None:
            self.powers = self.add("power", np.ones(len(bent)), 0.5, (np.exp(-2.5), np.exp(3.0)))
        low, high = inputs.low[bent], inputs.high[bent]
        return Warped(scaled, bent, self.powers, low, high - low)
