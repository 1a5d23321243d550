"""Fitting a surrogate, with priors made for a campaign of few rows."""

from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from typing import NamedTuple

import numpy as np
from scipy.stats import skew

from gpstudio.bayesopt.encoding import Encoding
from gpstudio.bayesopt.other_levels import OtherLevels, informing_rows
from gpstudio.bayesopt.problem import Problem
from gpstudio.bayesopt.surrogate import TINY, Surrogate
from gpstudio.engine import terms
from gpstudio.engine.arrays import (
    Array,
    Gaussian,
    Indices,
    Mask,
    Vector,
    sample_rows,
)
from gpstudio.engine.families import RBF, Family, Matern
from gpstudio.engine.pairs import Term
from gpstudio.engine.parameters import Parameter, Prior
from gpstudio.engine.posterior import DensePosterior, condition
from gpstudio.engine.transforms import Scaled
from gpstudio.gp.data import Data
from gpstudio.gp.inference.dense import Dense
from gpstudio.gp.kernel import Kernel, KernelBuilder, summands
from gpstudio.gp.likelihoods.censored import Censored
from gpstudio.gp.likelihoods.gaussian import GaussianLikelihood
from gpstudio.gp.noise import NoiseModel
from gpstudio.gp.optimizer import Optimizer
from gpstudio.gp.process import GP, FittedGP
from gpstudio.gp.related import of_output
from gpstudio.gp.summary import Structure
from gpstudio.gp.target import UNBOUNDED, TransformName
from gpstudio.selection import thresholds
from gpstudio.selection.inputs import Inputs
from gpstudio.selection.kernels import Priors, build_kernel, first_loadings
from gpstudio.selection.outliers import borne_out, outlying
from gpstudio.selection.target_checks import natural_range

FEWEST_ROWS = thresholds.FEWEST_ROWS

_NO_NOISE = 1e-10
_SKEWED = 0.5
# The least correlation at which another level is worth modelling. Many rows make up for its noise,
# as if they were repeats at a few places.
_RELATED, _PLACES = 0.5, 10
# Expected improvement explores more than a short campaign can repay, so the search doubts less.
# It doubts least when screening candidates, where every good one counts. A free search for one
# noisy optimum needs all of its doubt, or the runs crowd where the noise hides their differences.
_GREEDY, _SCREENING, _QUIET = 0.7, 0.5, 1e-3
_ADDITIVE_ROWS, _ADDITIVE_FACTORS = 300, 20  # beyond these, the additive terms cost too much


@dataclass(frozen=True)
class _Belief:
    """What is assumed of a result before its rows. Standard deviations are of logarithms."""

    family: Family
    additive: bool  # whether each input also acts by itself
    scale_sd: float
    variance_sd: float
    noise: Prior


# Laboratory results are rough and noisy, and a few dozen rows cannot settle one length scale for
# each input. Firm priors find more of the best settings in real campaigns.
_MEASURED = _Belief(Matern(1.5), True, 0.7, 1.0, Prior(1.5))
# A smooth response, such as a simulator's, shows itself clearly and needs looser ones.
_SMOOTH = _Belief(Matern(2.5), False, 1.5, 2.5, Prior(3.5))
_ANALYTIC = replace(_SMOOTH, family=RBF())
# Their log odds against the first: low with categories, and among candidates with noisy results.
_SMOOTH_ODDS, _SIMULATED_ODDS, _SIMULATED_NOISE = -3.0, 2.0, 3e-3


class _Scale(NamedTuple):
    transform: TransformName
    same_unit: bool  # at every level


def fit_surrogate(problem: Problem, name: str, sign: float) -> Surrogate:
    """`sign` says which way is better, if any.

    Another level stays in the model only if it follows level 0. Otherwise its many rows would tell
    nothing, and yet decide how smooth the result is taken to be.
    """
    rows = informing_rows(problem, name)
    model = _fit_surrogate(problem, name, sign, rows)
    levels = problem.fidelity.of_row
    runs = {k: max(np.sum(levels[rows] == k) / _PLACES, 1.0) for k in model.levels}
    if unrelated := [k for k in runs if abs(model.correlation(k, runs[k])) < _RELATED]:
        rows &= ~np.isin(levels, unrelated)
        return _fit_surrogate(problem, name, sign, rows)
    return model


def _fit_surrogate(problem: Problem, name: str, sign: float, informing: Mask) -> Surrogate:
    values = problem.frame[name].to_numpy(float)
    rows = np.isfinite(values)
    # A row whose setting is not known would mislead, unless there are too few others.
    complete = rows & np.isfinite(problem.points[:, problem.modelled]).all(axis=1)
    rows = complete if complete.sum() >= max(FEWEST_ROWS, 2 / 3 * rows.sum()) else rows
    y = values[rows]
    informing = informing & bool(np.ptp(y))
    encoding = Encoding.of(problem, rows | informing)
    others = OtherLevels.of(problem, name, encoding, informing) if informing.any() else None
    sides = problem.table.censored.get(name, np.zeros(len(rows), int))[rows] * bool(np.ptp(y))
    variances = problem.noise_std.get(name, np.full(len(rows), np.nan))[rows] ** 2
    variances = np.maximum(variances, _NO_NOISE * (y.var() or 1.0))
    known = float(np.median(variances))  # NaN if the noise must be learned
    Z, weights = encoding.of_factors(encoding.rows[rows]), np.nan_to_num(known / variances, nan=1)
    Z = Z if others is None else of_output(Z, 0)
    data, of_row = Data.of_measurements(Z, y, weights, sides)

    # A few costly rows may not show the long tail that many cheap ones do.
    skewed = _is_skewed(y) or (others is not None and y.min() >= 0 and _is_skewed(others.y))
    transforms: list[TransformName] = ["identity"]
    # A long tail on the good side is what the search is after, and is left as it is. So is the
    # scale of a front, whose volume counts in the user's units.
    pareto = name in problem.targets and len(problem.goals) > 1 and not problem.goals[0].weight
    if skewed and sign <= 0 and np.isnan(known) and not pareto:
        least = problem.table.frame[name][rows | informing].min()
        transforms += ["sqrt", "log"] if least > 0 else ["sqrt"] if least == 0 else []
    best = partial(_Fit.best, encoding, others, transforms, known, problem.candidates is not None)
    fit = best(data, analytic=problem.goals[0].kind != "explore")
    far = np.zeros(len(data), dtype=bool)
    if len(data) >= thresholds.ROWS_FOR_OUTLIERS and np.isnan(known) and np.ptp(y):
        far = outlying(fit.residuals / np.sqrt(fit.left_out.variance))
    good = far & (sign * fit.residuals > 0)
    if (bad := far & ~good).any() and np.ptp(data.y[~bad]):
        doubted = replace(data, outlier_factor=1 + bad * 1e3 * fit.residuals**2 / fit.noise)
        wary = best(doubted, analytic=fit.belief is _ANALYTIC)
        fit = fit if borne_out(data.y, fit.predicted, wary.predicted)[bad].any() else wary

    doubt = _GREEDY if problem.candidates is None or pareto else _SCREENING
    # Pessimism would keep the search from an input that has yet to vary, or from a front's ends.
    untried = (problem.space.width > 0) & (np.ptp(problem.points[rows | informing], axis=0) == 0)
    untried = untried[problem.modelled].any()
    greedy = (problem.is_listed or pareto) and fit.belief is _MEASURED
    if untried or (fit.noise > _QUIET and not greedy):
        doubt = 1.0
    gp, kept, places = fit.gp, ~fit.gp.data.outliers, np.flatnonzero(rows)
    assert isinstance(gp.posterior, DensePosterior)
    low, high = natural_range(y, name, sides if sides.any() else None)
    if name in problem.table.percent and 0 <= y.min() <= y.max() <= 1:
        low, high = 0.0, 1.0
    surrogate = Surrogate(
        name,
        encoding,
        fit.likelihood.target,
        gp.posterior,
        fit.noise,
        doubt,
        (0.0 if _is_skewed(y) else low, high),
        y,
        fit.r2 if np.ptp(y) else np.nan,
        places[~kept[of_row]],
        places[good[of_row]],
        () if others is None else tuple(others.levels.tolist()),
    )
    if others is not None:  # `recentred` takes over the kernel's offsets
        theta = gp.kernel.theta.copy()
        theta[gp.kernel.parameters["bias"].at] = np.log(TINY)
        posterior = condition(gp.kernel.term, theta, gp.posterior.data)
        surrogate = replace(surrogate, posterior=posterior).recentred(0.0)
    return surrogate.recentred(0.0 if pareto or untried else sign)


def _is_skewed(y: Vector) -> bool:
    return bool(y.min() >= 0 and np.ptp(y) > 1e-3 * y.max() and skew(y / y.max()) > _SKEWED)


@dataclass(frozen=True)
class _Fit:
    gp: FittedGP
    likelihood: GaussianLikelihood
    belief: _Belief
    log_evidence: float  # in the user's units
    scale: _Scale

    @classmethod
    def of(
        cls,
        data: Data,
        encoding: Encoding,
        others: OtherLevels | None,
        belief: _Belief,
        scale: _Scale,
        known: float,
    ) -> "_Fit":
        kind = Censored if np.any(data.censored) else GaussianLikelihood
        likelihood, varies = (
            kind.of(data, scale.transform, NoiseModel(), UNBOUNDED),
            bool(np.ptp(data.y)),
        )
        if others is None:
            kernel, jacobian = _kernel(encoding, belief, known / likelihood.target.unit**2), 0.0
        else:
            data, target, jacobian = others.beside(data, likelihood.target, scale.same_unit)
            likelihood = replace(likelihood, target=target)
            kernel = _joint_kernel(encoding, belief, known / target.unit**2, others)
        gp = GP(kernel, likelihood, Dense())
        if belief is not _MEASURED and varies:  # lest the optimiser call the signal noise
            scales = kernel.named["length_scale"]
            shorter = (kernel.starting_from({"length_scale": scales - k}).theta for k in range(4))
            gp = gp.best_start(data.subset(sample_rows(len(data.X), _ADDITIVE_ROWS)), shorter)
        fitted = gp.fit(data, Optimizer(1e-2, "fmin_l_bfgs_b" if varies else None), left_out=True)
        evidence = fitted.log_evidence + likelihood.log_jacobian(data) + jacobian
        return cls(
            fitted.finalized() if kind is Censored else fitted, likelihood, belief, evidence, scale
        )

    @classmethod
    def best(
        cls,
        encoding: Encoding,
        others: OtherLevels | None,
        transforms: list[TransformName],
        known: float,
        listed: bool,
        data: Data,
        analytic: bool,
    ) -> "_Fit":
        """The likeliest transform and belief. Only a smooth result may prove `analytic`."""

        def odds(fit: _Fit) -> float:
            rough = encoding.categories.any() or (listed and fit.noise > _SIMULATED_NOISE)
            prior = _SMOOTH_ODDS if rough else _SIMULATED_ODDS
            return fit.log_evidence + prior * (fit.belief is not _MEASURED)

        def likeliest(belief: _Belief, among: list[_Scale]) -> _Fit:
            fits = (cls.of(data, encoding, others, belief, each, known) for each in among)
            return max(fits, key=odds)

        units = [False] if others is None else [True, False]
        scales = [_Scale(transform, same) for transform in transforms for same in units]
        if len(data) + (0 if others is None else len(others.y)) > _ADDITIVE_ROWS:
            return likeliest(_SMOOTH, scales)
        fits = [likeliest(_MEASURED, scales)]
        fits.append(likeliest(_SMOOTH, [fits[0].scale]))
        if analytic and odds(fits[1]) > odds(fits[0]):
            scales = [each for each in scales if each.same_unit == fits[0].scale.same_unit]
            fits.append(likeliest(_ANALYTIC, scales))
        return max(fits, key=odds)

    @property
    def noise(self) -> float:
        return float(np.exp(self.gp.kernel.named["noise"][0]))

    @cached_property
    def left_out(self) -> Gaussian:
        """Each measurement, noise included, as the other settings predict it."""
        latent = self.gp.left_out(whole_rows=False)
        return Gaussian(latent.mean, latent.variance + self.noise * self.gp.data.noise_scale)

    @cached_property
    def residuals(self) -> Vector:
        return self.likelihood.residuals(self.gp.data, self.left_out)

    @property
    def predicted(self) -> Vector:
        return self.likelihood.target.backward(self.left_out.mean)

    @property
    def r2(self) -> float:
        """Leave-one-out, without the outliers. A censored row is met anywhere beyond its limit."""
        data = self.gp.data
        misses, kept, span = data.y - self.predicted, ~data.outliers, np.ptp(data.y)
        misses = np.where(misses * data.censored < 0, 0.0, misses)
        return 1 - float(np.mean((misses[kept] / span) ** 2) / np.var(data.y[kept] / span))


def _joint_kernel(
    encoding: Encoding, belief: _Belief, known_noise: float, others: OtherLevels
) -> Kernel:
    """The kernel of related targets, with this belief's priors and the levels expected to agree."""
    factors = len(encoding.span)
    names, spread = tuple(map(str, range(factors))), np.where(encoding.categories, 1.0, 0.3)
    unused = np.zeros(factors, dtype=int), np.zeros((2, len(encoding.factor)))
    inputs = Inputs(names, encoding.factor, ~encoding.categories, spread, *unused)
    nu, learned = getattr(belief.family, "nu", None), np.isnan(known_noise)
    structure = Structure("matern" if nu else "rbf", nu, ard=True, related=len(others.levels))
    noise = (0.1, belief.noise.sd) if learned else (known_noise, 0.0)
    priors = Priors(1.0, belief.variance_sd, belief.scale_sd, belief.scale_sd, *noise)
    kernel = build_kernel(structure, inputs, priors)
    theta = kernel.starting_from(first_loadings(np.ones((1 + structure.related,) * 2))).theta
    # The level with the most rows has no private part, as in Kennedy & O'Hagan (2000). Its rows
    # would use one to fit themselves better, and level 0 would not get what went there.
    richest = np.bincount(others.X[:, -1].astype(int)).argmax()
    place, bounds = kernel.parameters["private_variance"].places[richest], kernel.bounds.copy()
    theta[place] = bounds[place] = np.log(TINY)
    # A candidate may have quirks that every level sees. Among free settings, a nugget would only
    # pass noise off as something to find.
    parts = (
        part
        for part in summands(kernel.term)
        if others.listed or not any(isinstance(leaf, terms.Nugget) for leaf in terms.leaves(part))
    )
    return replace(kernel, term=reduce(terms.Sum, parts), theta=theta, bounds=bounds, centre=theta)


def _kernel(encoding: Encoding, belief: _Belief, known_noise: float) -> Kernel:
    """A Matérn kernel of all the inputs, one of each by itself, and a drift along each sequence."""
    build = KernelBuilder()

    def positive(name: str, centre: Array | float, prior: Prior, reach: float = 1e5) -> Parameter:
        logs = np.log(np.atleast_1d(centre))
        return build.add(name, logs, logs[:, None] + np.log([1 / reach, reach]), prior)

    def variance(name: str, centre: float) -> Term:
        return terms.Constant(positive(name, centre, Prior(belief.variance_sd), 1e7))

    def stationary(family: Family, factors: Indices | int, scale: Parameter) -> Term:
        columns = np.flatnonzero(np.isin(encoding.factor, factors))
        entries = encoding.factor[columns] if len(scale.places) > 1 else 0 * columns
        return terms.Stationary(family, Scaled(columns, scale, entries))

    inputs = np.flatnonzero(~encoding.sequences)
    centre = np.sqrt(len(inputs)) * np.where(encoding.categories, 1.0, 0.3)
    scale = positive("length_scale", centre, Prior(belief.scale_sd, belief.scale_sd))
    parts: list[Term] = [
        terms.Product(variance("amplitude", 1.0), stationary(belief.family, inputs, scale))
    ]
    if belief.additive and 1 < len(inputs) <= _ADDITIVE_FACTORS:
        each = reduce(
            terms.Sum, (stationary(belief.family, factor, scale) for factor in inputs.tolist())
        )
        parts.append(terms.Product(variance("additive", 0.5 / len(inputs)), each))
    for factor in np.flatnonzero(encoding.sequences).tolist():
        drift = stationary(Matern(0.5), factor, positive(f"drift_scale_{factor}", 0.5, Prior(1.0)))
        parts.append(terms.Product(variance(f"drift_{factor}", 0.1), drift))
    if np.isnan(known_noise):
        noise = positive("noise", 0.1, belief.noise, 0.1 / _NO_NOISE)
    else:
        noise = positive("noise", known_noise, belief.noise, 1.0)
    parts.append(terms.White(noise))
    return build.finish(reduce(terms.Sum, parts))
