"""The model of one result, made for a campaign of few rows. Only this file uses the model core."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np
from scipy.stats import skew

from gpstudio.bayesopt.encoding import Encoding
from gpstudio.bayesopt.problem import Problem
from gpstudio.engine import linalg, terms
from gpstudio.engine.arrays import (
    Array,
    Gaussian,
    Indices,
    Matrix,
    Observations,
    Vector,
    sample_rows,
)
from gpstudio.engine.families import RBF, Family, Matern
from gpstudio.engine.pairs import Term
from gpstudio.engine.parameters import Parameter, Prior
from gpstudio.engine.posterior import DensePosterior
from gpstudio.engine.transforms import Scaled
from gpstudio.gp.data import Data
from gpstudio.gp.inference.dense import Dense
from gpstudio.gp.kernel import Kernel, KernelBuilder
from gpstudio.gp.likelihoods.gaussian import GaussianLikelihood
from gpstudio.gp.noise import NoiseModel
from gpstudio.gp.optimizer import Optimizer
from gpstudio.gp.process import GP, FittedGP
from gpstudio.gp.target import TargetTransform, TransformName
from gpstudio.selection import thresholds
from gpstudio.selection.outliers import outlying

FEWEST_ROWS = thresholds.FEWEST_ROWS
TINY = 1e-12  # a variance, of the target's

_NO_NOISE = 1e-10
_OUT_OF_REACH = 10.0  # standard deviations of the target
_SKEWED = 0.5
# Expected improvement explores more than a short campaign can repay, so the search doubts less.
# Only a loosely held model of a noisy result needs all of its doubt.
_GREEDY, _QUIET = 0.7, 1e-3
_ADDITIVE_ROWS, _ADDITIVE_FACTORS = 300, 20  # beyond these, the additive terms cost too much
_WIDENING, _MOST_WIDENING = 3.0, 4.0


@dataclass(frozen=True)
class _Belief:
    """What is assumed of a result before its rows. Standard deviations are of logarithms."""

    family: Family
    additive: bool  # whether each input also acts by itself
    scale_sd: float
    variance_sd: float
    noise: Prior
    log_odds: float


# Laboratory results are rough and noisy, and a few dozen rows cannot settle one length scale for
# each input. Firm priors find more of the best settings in real campaigns.
_MEASURED = _Belief(Matern(1.5), True, 0.7, 1.0, Prior(1.5), 0.0)
# A smooth response, such as a simulator's, shows itself clearly and needs looser ones.
_SMOOTH = _Belief(Matern(2.5), False, 1.5, 2.5, Prior(3.5), 2.0)
_ANALYTIC = replace(_SMOOTH, family=RBF())


@dataclass(frozen=True, eq=False)
class Surrogate:
    """Its values are on the model's scale, where the result has unit variance."""

    name: str
    encoding: Encoding
    target: TargetTransform
    posterior: DensePosterior
    noise: float  # a new measurement's variance
    doubt_in_search: float  # multiplies the standard deviation in the acquisition
    natural_range: tuple[float, float]
    y: Vector  # the measurements, in the user's units
    r2: float  # leave-one-out
    discounted: Indices  # rows of the table that are far off, on the bad side
    finds: Indices  # those that are far off on the good side, and count in full

    def forward(self, y: Array) -> Array:
        return self.target.forward(y)

    def scaled(self, value: float) -> float:
        """A value on the model's scale. One that a transform rules out lies far below the rest."""
        if not np.isfinite(value):
            return value
        if not self.target.admits(np.array(value)):
            return float(self.posterior.data.y.min()) - _OUT_OF_REACH
        return float(self.forward(np.array(value)))

    def unscaled(self, values: Array) -> Array:
        """In the user's units. What would pass an end of the natural range piles up there."""
        return np.asarray(self.target.backward(values).clip(*self.natural_range))

    def normal(self, points: Matrix) -> tuple[Vector, Vector]:
        """The true value's mean and standard deviation."""
        latent = self.posterior.latent(self.encoding(points))
        return latent.mean, np.sqrt(latent.variance + TINY)

    def joint(self, points: Matrix) -> tuple[Vector, Matrix]:
        if not len(points):
            return np.empty(0), np.empty((0, 0))
        return self.posterior.joint(self.encoding(points))

    def against(self, others: Matrix) -> Callable[[Matrix], tuple[Gaussian, Matrix]]:
        """The true value at some points, and its covariance with that at `others`."""
        if not len(others):
            return lambda X: (self.posterior.latent(self.encoding(X)), np.empty((len(X), 0)))
        predict = self.posterior.against(self.encoding(others))
        return lambda points: predict(self.encoding(points))

    @cached_property
    def _widening(self) -> float:
        """A search goes where the model flatters most, and few rows let it flatter more."""
        hyperparameters = len(self.encoding.span) + 2
        return min(1 + _WIDENING * hyperparameters / len(self.y), _MOST_WIDENING)

    def at_chosen(self, points: Matrix, noisy: bool, tails: bool = True) -> tuple[Vector, Vector]:
        """`normal` for points that a search chose, with the noise of a measurement if `noisy`.

        The errors there are heavy in the `tails`, so their middle needs less widening.
        """
        mean, std = self.normal(points)
        return mean, np.sqrt(self._widening ** (1 + tails) * std**2 + noisy * self.noise)

    def assuming(self, points: Matrix) -> "Surrogate":
        """As if these points had been measured, and found as expected."""
        if not len(points):
            return self
        old, Z = self.posterior.data, self.encoding(points)
        known, scale = (np.broadcast_to(a, len(old)) for a in (old.known_noise, old.noise_scale))
        data = Observations(
            np.vstack([old.X, Z]),
            np.append(old.y, self.posterior.mean(Z)),
            np.append(known, np.full(len(Z), self.noise)),
            np.append(scale, np.zeros(len(Z))),
        )
        return replace(self, posterior=self.posterior.given(data))

    def open_minded(self) -> "Surrogate":
        """With no pessimism about untried regions, and all of the doubt."""
        return replace(self.recentred(0.0), doubt_in_search=self._widening)

    def recentred(self, sign: float) -> "Surrogate":
        """Choose what the model expects far from every row.

        A campaign's rows crowd round the best settings, so their plain mean would promise too much
        of every untried corner. Expect the worst that was seen or, with no direction, the
        generalised least-squares mean, which counts a crowd about once.
        """
        posterior, data = self.posterior, self.posterior.data
        if sign:
            level = sign * float((sign * posterior.mean(data.X)).min())
        else:
            shares = linalg.solve(posterior.factor, np.ones(len(data)))
            level = float(shares @ data.y / shares.sum())
        return replace(
            self,
            posterior=posterior.given(replace(data, y=data.y - level)),
            target=replace(self.target, centre=self.target.centre + level * self.target.spread),
        )


def fit_surrogate(problem: Problem, name: str, sign: float) -> Surrogate:
    """`sign` says which way is better, if any."""
    values = problem.frame[name].to_numpy(float)
    rows = np.isfinite(values)
    # A row whose setting is not known would mislead, unless there are too few others.
    complete = rows & np.isfinite(problem.points[:, problem.modelled]).all(axis=1)
    rows = complete if complete.sum() >= max(FEWEST_ROWS, 2 / 3 * rows.sum()) else rows
    encoding, y = Encoding.of(problem, rows), values[rows]
    variances = problem.noise_std.get(name, np.full(len(rows), np.nan))[rows] ** 2
    variances = np.maximum(variances, _NO_NOISE * (y.var() or 1.0))
    known = float(np.median(variances))  # NaN if the noise must be learned
    weights = np.nan_to_num(known / variances, nan=1.0)
    data, of_row = Data.of_measurements(encoding.of_factors(encoding.rows[rows]), y, weights)

    # A long tail on the good side is what the search is after, and is left as it is.
    skewed = sign <= 0 and np.isnan(known) and y.min() >= 0 and np.ptp(y) and skew(y) > _SKEWED
    transforms: list[TransformName] = ["identity"]
    if skewed:
        transforms += ["sqrt", "log"] if y.min() > 0 else ["sqrt"]
    optimising = problem.goals[0].kind != "explore"
    fitted, belief = _best_fit(data, encoding, transforms, known, optimising)
    residuals, z_scores = _left_out(fitted)
    far = np.zeros(len(data), dtype=bool)
    if len(data) >= thresholds.ROWS_FOR_OUTLIERS and np.isnan(known) and np.ptp(y):
        far = outlying(z_scores)
    good = far & (sign * residuals > 0)
    if (bad := far & ~good).any() and np.ptp(data.y[~bad]):
        factor = np.where(bad, 1e3 * residuals**2 / _noise(fitted), 1.0).clip(1)
        fitted, belief = _best_fit(
            replace(data, outlier_factor=factor), encoding, transforms, known, optimising
        )
        residuals, _ = _left_out(fitted)

    assert isinstance(fitted.posterior, DensePosterior)
    assert isinstance(fitted.likelihood, GaussianLikelihood)
    target, kept = fitted.likelihood.target, ~fitted.data.outliers
    misses = (data.y - target.backward(target.forward(data.y) - residuals))[kept] / (np.ptp(y) or 1)
    places = np.flatnonzero(rows)
    return Surrogate(
        name,
        encoding,
        target,
        fitted.posterior,
        _noise(fitted),
        _GREEDY if belief is _MEASURED or _noise(fitted) < _QUIET else 1.0,
        _natural_range(problem, name, y),
        y,
        1 - float(np.mean(misses**2) / np.var(data.y[kept] / np.ptp(y))) if np.ptp(y) else np.nan,
        places[~kept[of_row]],
        places[good[of_row]],
    ).recentred(sign)


def _natural_range(problem: Problem, name: str, y: Vector) -> tuple[float, float]:
    return (0.0 if y.min() >= 0 else -np.inf), np.inf


def _noise(fitted: FittedGP) -> float:
    return float(np.exp(fitted.kernel.named["noise"][0]))


def _left_out(fitted: FittedGP) -> tuple[Vector, Vector]:
    """Each measurement's leave-one-out residual, and the same in standard deviations."""
    assert isinstance(fitted.likelihood, GaussianLikelihood)
    latent, data = fitted.left_out(), fitted.data
    residuals = fitted.likelihood.residuals(data, latent)
    return residuals, residuals / np.sqrt(latent.variance + _noise(fitted) * data.noise_scale)


def _best_fit(
    data: Data,
    encoding: Encoding,
    transforms: list[TransformName],
    known_noise: float,
    optimising: bool,
) -> tuple[FittedGP, _Belief]:
    """The transform, and then the belief, under which the rows are likeliest."""

    def fit(belief: _Belief, transform: TransformName) -> tuple[float, FittedGP, _Belief]:
        likelihood = GaussianLikelihood.of(data, transform, NoiseModel())
        kernel = _kernel(encoding, belief, known_noise / likelihood.target.unit**2)
        optimizer = Optimizer(1e-2, "fmin_l_bfgs_b" if np.ptp(data.y) else None)
        gp = GP(kernel, likelihood, Dense())
        if belief is not _MEASURED and np.ptp(data.y):  # lest the optimiser call the signal noise
            scales = kernel.named["length_scale"]
            shorter = (
                kernel.starting_from({"length_scale": scales - k}).theta for k in (0, 1, 2, 3)
            )
            gp = gp.best_start(data.subset(sample_rows(len(data.X), _ADDITIVE_ROWS)), shorter)
        fitted = gp.fit(data, optimizer, left_out=True)
        return fitted.log_evidence + likelihood.log_jacobian(data) + belief.log_odds, fitted, belief

    few = len(data) <= _ADDITIVE_ROWS
    fits = {each: fit(_MEASURED if few else _SMOOTH, each) for each in transforms}
    transform = max(fits, key=lambda each: fits[each][0])
    rivals = [fits[transform], *([fit(_SMOOTH, transform)] if few else [])]
    if few and optimising and rivals[1][0] > rivals[0][0]:
        rivals += [fit(_ANALYTIC, each) for each in transforms]
    return max(rivals, key=lambda each: each[0])[1:]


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
