"""From a model's structure to its kernel tree, with priors and bounds.

Priors are normal in the logarithms, and assume a target of unit variance. They are centred by
each input's spread, so no unit matters.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce

import numpy as np

from gpstudio import registry
from gpstudio.engine import families, terms
from gpstudio.engine.arrays import Matrix, Values
from gpstudio.engine.pairs import Term
from gpstudio.engine.parameters import Parameter, Prior
from gpstudio.engine.ranks import Ranked, Ranks
from gpstudio.engine.transforms import BoxCox, Circular, InputTransform, Projected, Scaled, Warped
from gpstudio.gp.kernel import Kernel, KernelBuilder, Named
from gpstudio.gp.summary import Structure
from gpstudio.selection.inputs import Inputs
from gpstudio.selection.thresholds import MOST_DIRECTIONS, MOST_LOADINGS

DETAIL_NU = 1.5
NO_NOISE = 1e-10  # of the target's variance: a simulator's, which keeps K factorisable
WARP_OFFSET = 0.02
_POWER_BOUNDS = (-1.5, 4.0)
_PRIVATE_SCALE_SD = 0.4  # a rare output has too few rows to tell its columns apart
_LOADING_SD = 0.6  # of a learned direction's length, per standard deviation of the inputs


@dataclass(frozen=True)
class Priors:
    """Standard deviations are of logarithms."""

    amplitude: float = 1.0  # a variance
    amplitude_sd: float = 2.5
    common_scale_sd: float = 1.5  # of the mean of the log length scales
    scale_sd: float = 1.5  # of each about that mean: it keeps ARD from overfitting
    noise: float = 0.05  # 0 for no White term
    noise_sd: float = 3.5  # 0 to hold it fixed
    least_noise: float = NO_NOISE
    bias: float = 0.0  # the variance of a constant term, for a target that cannot be centred
    period: float = 1.0
    nugget_reach: float = 1.0  # the distance over which rows are of one sample
    enabled: bool = True  # otherwise they give only the start and the bounds


def projection_rank(columns: int) -> int:
    return min(MOST_DIRECTIONS, columns - 1, MOST_LOADINGS // columns)


def joint_rank(outputs: int) -> int:
    """How many functions the outputs share. A joint model serves the first, so two are enough."""
    return min(outputs - 1, 2)


def first_loadings(correlation: Matrix) -> Named:
    """A start for a joint kernel, from the outputs' correlations. Zeros would be a saddle point."""
    values, vectors = np.linalg.eigh(correlation)
    rank = joint_rank(len(correlation))
    loadings = (vectors * np.sqrt(np.maximum(values, 0.05)))[:, : -rank - 1 : -1].ravel()
    return {"output_loadings": loadings, "nugget_loadings": loadings}


def build_kernel(structure: Structure, inputs: Inputs, priors: Priors) -> Kernel:
    inputs = inputs.screened(structure.screened)
    build = _Builder(structure, inputs, priors)
    if structure.related:
        return build.finish(reduce(terms.Sum, build.joint(1 + structure.related)))
    parts = [build.main()]
    if structure.detail:
        parts.append(build.detail())
    if structure.additive:
        parts.append(build.additive())
    if structure.trend:
        parts.append(build.trend())
    if structure.periodic is not None:
        parts.append(build.periodic(inputs.names.index(structure.periodic)))
    if structure.nugget:
        parts.append(build.nugget())
    if priors.bias and structure.correlation:  # a polynomial has its own offset
        parts.append(terms.Constant(build.positive("bias", priors.bias, 2.0, 1e-6, 1e6)))
    if priors.noise:
        parts.append(build.noise())
    return build.finish(reduce(terms.Sum, parts))


class _Builder(KernelBuilder):
    def __init__(self, structure: Structure, inputs: Inputs, priors: Priors) -> None:
        super().__init__()
        self.structure, self.inputs, self.priors = structure, inputs, priors
        self.columns = np.arange(len(inputs.groups))
        self.total_variance = float(inputs.spread @ inputs.spread)

    def prior(self, sd: float, common_sd: float = 0.0) -> Prior | None:
        return Prior(sd, common_sd) if self.priors.enabled else None

    def positive(
        self, name: str, centre: Values, sd: float, low: Values, high: Values, common_sd: float = 0
    ) -> Parameter:
        logs = np.log(np.broadcast_arrays(np.atleast_1d(centre), low, high))
        return self.add(name, logs[0], logs[1:].T, self.prior(sd, common_sd))

    def variance(self, name: str, share: float) -> Term:
        centre, sd = share * self.priors.amplitude, self.priors.amplitude_sd
        return terms.Constant(self.positive(name, centre, sd, 1e-8 * centre, 1e6 * centre))

    def main(self) -> Term:
        if family := self.structure.correlation:
            reach = 3.0 if self.structure.view == "projection" else 1.0
            return self.stationary("", family, 0.3 if self.structure.additive else 1.0, reach)
        degree, total = registry.POLYNOMIALS[self.structure.family], self.total_variance
        amplitude = self.variance("amplitude", (2 * total) ** -degree)
        offset = terms.Constant(self.positive("offset", total, 2.5, 1e-8, 1e8 * total))
        dot = terms.Sum(terms.Linear(self.columns), offset)
        return terms.Product(amplitude, dot if degree == 1 else terms.Power(dot, degree))

    def stationary(self, prefix: str, family: families.Family, share: float, reach: float) -> Term:
        """`share` of the variance is expected, over `reach` times the usual length scales."""
        amplitude = self.variance(f"{prefix}amplitude", share)
        return terms.Product(amplitude, self.correlation(prefix, family, reach))

    def correlation(
        self, prefix: str, family: families.Family, reach: float, sd: float = 0
    ) -> Term:
        shape = tuple(self.positive(prefix + name, 1.0, 2.0, 1e-5, 1e5) for name in family.shape)
        return terms.Stationary(family, self.transform(f"{prefix}length_scale", reach, sd), shape)

    def transform(self, name: str, reach: float, sd: float) -> InputTransform:
        inputs, priors, ard = self.inputs, self.priors, self.structure.ard
        usual = np.sqrt(len(inputs.spread)) * inputs.spread if ard else np.sqrt(self.total_variance)
        centre, sds = reach * usual, (sd or priors.scale_sd, priors.common_scale_sd)
        scale = self.positive(name, centre, sds[0], 1e-5 * centre, 1e5 * centre, sds[1])
        scaled = Scaled(self.columns, scale, inputs.groups if ard else 0 * self.columns)
        if (view := self.structure.view) == "projection":
            return self.projected(scaled)
        if view != "columns":
            return self.ranked(scale, apart=view == "steps")
        if not self.structure.warped:
            return scaled
        bent = inputs.column_of(inputs.warpable)
        bounds = np.tile(_POWER_BOUNDS, (len(bent), 1))
        power = self.add("power", np.ones(len(bent)), bounds, self.prior(0.5), signed=True)
        low, high = inputs.quantiles[0, bent], inputs.quantiles[-1, bent]
        return Warped(scaled, BoxCox(bent, low, high - low, WARP_OFFSET), power)

    def projected(self, scaled: Scaled) -> Projected:
        width = len(self.columns)
        count, prior = width * projection_rank(width), self.prior(_LOADING_SD / np.sqrt(width))
        bounds = np.tile([-50.0, 50.0], (count, 1))
        loadings = self.add("loadings", np.zeros(count), bounds, prior, signed=True)
        return Projected(scaled, loadings, self.inputs.spread[self.inputs.groups])

    def ranked(self, scale: Parameter, apart: bool) -> Ranked:
        ranked = self.inputs.column_of(self.inputs.warpable)
        spread = self.inputs.spread[self.inputs.warpable]
        ranks = Ranks(ranked, self.inputs.quantiles[:, ranked], spread, apart)
        groups = self.inputs.groups[ranks.sources(len(self.columns))]
        return Ranked(ranks, Scaled(np.arange(len(groups)), scale, groups))

    def additive(self) -> Term:
        """A product of Laplace kernels with long length scales is nearly their sum."""
        amplitude = self.positive("additive_amplitude", 8 * self.priors.amplitude, 1.0, 1e-8, 1e4)
        centre = 4 * np.sqrt(len(self.inputs.spread)) * self.inputs.spread
        scale = self.positive(
            "additive_length_scale", centre, 1.0, 1e-3 * centre, 1e4 * centre, 1.0
        )
        return terms.Product(
            terms.Constant(amplitude),
            terms.Stationary(families.RBF(), self.ranked(scale, apart=True)),
        )

    def nugget(self) -> Term:
        amplitude, reach = self.variance("nugget_amplitude", 0.01), self.priors.nugget_reach
        scale = self.positive("nugget_length_scale", reach, 1.0, reach, reach)
        close = terms.Stationary(families.RBF(), Scaled(self.columns, scale, 0 * self.columns))
        return terms.Product(amplitude, close)

    def detail(self) -> Term:
        return self.stationary("detail_", families.Matern(DETAIL_NU), 0.02, 0.3)

    def trend(self) -> Term:
        slopes = self.variance("trend", 1 / self.total_variance)
        return terms.Product(slopes, terms.Linear(self.columns))

    def noise(self) -> Term:
        level, sd = self.priors.noise, self.priors.noise_sd
        limits = (self.priors.least_noise, 1e3) if sd else (level, level)
        return terms.White(self.positive("noise", level, sd or 1.0, *limits))

    def joint(self, outputs: int) -> Iterator[Term]:
        """A linear model of coregionalisation, whose last input column numbers the outputs.

        Its parts: a shared function, a private one, an offset or a line, a nugget, and noise.
        """
        family, ones = self.structure.correlation, np.ones(outputs)
        assert family is not None

        def between(parameter: Parameter | None = None) -> Term:
            return terms.Coregion(len(self.columns), outputs, parameter)

        def mixed(name: str) -> Term:
            count = outputs * joint_rank(outputs)
            bounds = np.tile([-50.0, 50.0], (count, 1))
            return between(self.add(name, np.zeros(count), bounds, self.prior(1.0), signed=True))

        loadings, shared = mixed("output_loadings"), self.stationary("", family, 1.0, 1.0)
        shared = terms.Sum(shared, self.detail()) if self.structure.detail else shared
        yield terms.Product(loadings, shared)
        own = self.positive("private_variance", 0.1 * ones, self.priors.amplitude_sd, 1e-9, 1e6)
        yield terms.Product(
            between(own), self.correlation("private_", family, 1.5, _PRIVATE_SCALE_SD)
        )
        line: Term = terms.Constant(self.positive("bias", 1.0, 1.0, 1.0, 1.0))
        if self.structure.trend:
            line = terms.Sum(line, self.trend())
        yield terms.Product(between(), line)
        sharing = terms.Product(self.variance("nugget_amplitude", 0.01), mixed("nugget_loadings"))
        unit = self.positive("nugget_length_scale", 1.0, 1.0, 1.0, 1.0)
        yield terms.Product(sharing, terms.Nugget(Scaled(self.columns, unit, 0 * self.columns)))
        # The first output has the noise itself, which may be known.
        free, usual = np.arange(outputs) > 0, Priors.noise / self.priors.noise
        centre, limits = np.where(free, usual, 1.0), (1e-10**free, 1e13**free)
        ratios = self.positive("noise_ratio", centre, Priors.noise_sd, *limits)
        yield terms.Product(between(ratios), self.noise())

    def periodic(self, group: int) -> Term:
        amplitude, period = self.variance("periodic_amplitude", 0.3), self.priors.period
        circle = Circular(
            self.inputs.column_of(np.array([group])),
            self.positive("periodic_length_scale", 1.5, 1.0, 0.05, 100.0),
            self.positive("period", period, 1.0, period / 1.3, period * 1.3),
        )
        return terms.Product(amplitude, terms.Stationary(families.RBF(), circle))
