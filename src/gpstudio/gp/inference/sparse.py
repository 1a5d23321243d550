"""Inference by Vecchia's approximation. Importing this loads Numba."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from gpstudio.engine import ep, laplace, tiles
from gpstudio.engine.arrays import Indices, Observations, Vector
from gpstudio.engine.optimize import GradientAndHessian, Objective, Optimum
from gpstudio.engine.pairs import Rows, Term
from gpstudio.engine.posterior import Latent, Posterior
from gpstudio.engine.sites import Starts
from gpstudio.engine.terms import output_column
from gpstudio.engine.threads import one_blas_thread
from gpstudio.engine.vecchia.marginal_likelihood import SquaredError, VecchiaMarginalLikelihood
from gpstudio.engine.vecchia.sites import Condition, Matched, match, on_neighbours, through
from gpstudio.gp.inference import predictors
from gpstudio.gp.inference.base import Inference, Solution
from gpstudio.gp.inference.predictors import LEARNING_NEIGHBOURS
from gpstudio.gp.likelihoods.base import Observed
from gpstudio.gp.optimizer import Optimizer
from gpstudio.locales import Message

# Gaussian rows
_SAMPLE_ROWS = 1200  # whose densities steer the early rounds; the last round has every row's
_SAMPLE_ROWS_PER_PARAMETER = 20
_ONE_IN = 40  # a sample so large costs little beside the last round, and shortens it
_ROUNDS, _STEPS_PER_ROUND = 5, 6
_SETTLED_PER_ROW = 0.02  # a round that gains less log likelihood has found its neighbours
_TOLERANCE_ROWS = 100  # the caller's tolerance is meant for a table of about this length
_TOLERANCE_PER_ROW = (2e-4, 4e-4)

# Sites
_SITE_NEIGHBOURS = 24
_SITE_ROUNDS, _SITE_STEPS_PER_ROUND = 12, 2
_SITE_TOLERANCE_PER_ROW = 3e-4
_SETTLED, UNSETTLED = 0.005, 0.05  # how far a typical marginal would still move, in its sds
_SWEEP_PAIRS = 2**28  # the work of one sweep over all the classes, which sets the neighbours
_HOPELESS = 0.15  # a loss that is worse by this share is not mended by more sweeps


class Sparse(Inference):
    name = "vecchia"

    def marginal_likelihood(
        self, term: Term, observed: Observed, near: Vector
    ) -> Objective[Solution]:
        if observed.outcomes:
            sweeper = Sweeper(self, term, near, observed)
            return _SitesHeld(sweeper.on_neighbours(_SITE_NEIGHBOURS, None, 4))
        return _vecchia(term, observed.rows, near)

    def learn(
        self, term: Term, observed: Observed, start: Vector, optimizer: Optimizer, sites: Starts
    ) -> Optimum[Solution]:
        if not observed.outcomes:
            return _learn_gaussian(term, observed.rows, start, optimizer)

        def with_fresh_sites(theta: Vector) -> Objective[Solution]:
            nonlocal sites
            sweeper = Sweeper(self, term, theta, observed)
            matched = sweeper.on_neighbours(_SITE_NEIGHBOURS, sites, 2 if sites else 4)
            sites = [each.next_sites for each in matched]
            return _SitesHeld(matched)

        tolerance = max(_SITE_TOLERANCE_PER_ROW * len(observed.rows), 0.1)
        brief = optimizer.loosened(0.1 * tolerance, _SITE_STEPS_PER_ROUND)
        best = _in_rounds(with_fresh_sites, start, brief, _SITE_ROUNDS, lambda _: tolerance)
        return replace(best, converged=True)

    def condition(
        self, term: Term, theta: Vector, observed: Observed, sites: Starts
    ) -> Sequence[Latent]:
        """On neighbours or through inducing rows, whichever predicts the rows better."""
        if not observed.outcomes:
            (learned,) = _vecchia(term, observed.rows, theta)(theta).latents(left_out=False)
            return [self.finalize(learned)]
        X, sweeper = observed.rows.X, Sweeper(self, term, theta, observed)
        most = np.sqrt(2 * _SWEEP_PAIRS / (len(X) * len(observed.outcomes)))
        count = 128 if most >= 128 else 64 if most >= 64 else 32
        with one_blas_thread():
            best = sweeper.on_neighbours(count, sites, self.max_steps)
            if len(X) > count + 1 and output_column(term) is None:
                features, loss = predictors.inducing_features(term, theta, X), sweeper.loss(best)
                rival = sweeper.match(through(features), [each.sites for each in best], 2)
                if sweeper.loss(rival) < loss + _HOPELESS * abs(loss):
                    sites = [each.next_sites for each in rival]
                    rival = sweeper.match(through(features), sites, self.max_steps)
                    best = min(best, rival, key=sweeper.loss)
            return _SitesHeld(best)(theta).latents(left_out=True)

    def finalize(self, learned: Latent) -> Latent:
        return replace(learned, posterior=predictors.best_form(learned.posterior), left_out=None)

    def calibration_rows(self, posterior: Posterior) -> Indices:
        return predictors.calibration_rows(posterior)

    def notes(self, posterior: Posterior) -> tuple[Message, ...]:
        with one_blas_thread():
            return predictors.describe(posterior)


class SparseByError(Sparse):
    """It learns by squared error rather than by likelihood, which suits class codes."""

    def learn(
        self, term: Term, observed: Observed, start: Vector, optimizer: Optimizer, sites: Starts
    ) -> Optimum[Solution]:
        return _learn_gaussian(term, observed.rows, start, optimizer, by_error=True)


def _vecchia(
    term: Term, rows: Observations, near: Vector, sample: int | None = None, by_error: bool = False
) -> Objective[Solution]:
    with one_blas_thread():
        objective = VecchiaMarginalLikelihood(term, rows, near, LEARNING_NEIGHBOURS, sample)
    return SquaredError(objective) if by_error else objective


def _in_rounds(
    objective_near: Callable[[Vector], Objective[Solution]],
    theta: Vector,
    optimizer: Optimizer,
    rounds: int,
    least_gain: Callable[[Optimum[Solution]], float],
) -> Optimum[Solution]:
    """Neighbours depend on theta, so they are found again between rounds, never within one."""
    for _ in range(rounds):
        best = optimizer.maximize(objective_near(theta), theta)
        theta, step = best.theta, (best.theta - theta)[optimizer.free]
        if 0.5 * step @ best.curvature @ step < least_gain(best):
            break
    return best


def _learn_gaussian(
    term: Term, rows: Observations, theta: Vector, optimizer: Optimizer, by_error: bool = False
) -> Optimum[Solution]:
    n, free = len(rows), len(optimizer.free)
    sample = min(n, max(_SAMPLE_ROWS + _SAMPLE_ROWS_PER_PARAMETER * free, n // _ONE_IN))
    # Fitting a sample more closely than it stands for the table would only follow its noise.
    sampling_noise = 0.25 * free * (n / sample - 1)
    tolerance = n * float(np.clip(optimizer.tolerance / _TOLERANCE_ROWS, *_TOLERANCE_PER_ROW))
    if optimizer.method is not None:
        theta = _in_rounds(
            lambda near: _vecchia(term, rows, near, sample, by_error),
            theta,
            optimizer.loosened(max(tolerance, sampling_noise), _STEPS_PER_ROUND),
            _ROUNDS,
            lambda best: _SETTLED_PER_ROW * n * best.converged,
        ).theta
    return optimizer.loosened(tolerance).maximize(
        _vecchia(term, rows, theta, None, by_error), theta
    )


class Sweeper:
    """Matches the sites of every latent function, at one theta."""

    def __init__(self, inference: Inference, term: Term, theta: Vector, observed: Observed) -> None:
        self._rule = laplace.sweep if inference.approximation == "laplace" else ep.sweep
        self._term, self._theta, self._observed, rows = term, theta, observed, observed.rows
        self._prior = tiles.diagonal(term, Rows(rows.X, theta), rows.noise_scale)

    def on_neighbours(self, count: int, starts: Starts, sweeps: int) -> list[Matched]:
        with one_blas_thread():
            condition = on_neighbours(self._term, self._theta, self._observed.rows.X, count)
            return self.match(condition, starts, sweeps)

    def match(self, condition: Condition, starts: Starts, sweeps: int) -> list[Matched]:
        outcomes, prior = self._observed.outcomes, self._prior
        return [
            match(
                self._rule,
                condition,
                own,
                start or ep.first_sites(own, prior),
                prior,
                _SETTLED,
                sweeps,
            )
            for own, start in zip(outcomes, starts or [None] * len(outcomes), strict=True)
        ]

    def loss(self, matched: list[Matched]) -> float:
        """Minus the log probability of all that was observed, each row from the others."""
        total = 0.0
        for own, each in zip(self._observed.outcomes, matched, strict=True):
            ones, exact = np.ones(len(own.at)), each.left_out.at(own.exact)
            total -= own.weight @ own.likelihood.tilted(own.y, each.left_out.at(own.at), ones).value
            squares = (own.rows.y[own.exact] - exact.mean) ** 2 / exact.variance
            total += 0.5 * np.sum(squares + np.log(exact.variance))
        return total


class _SitesHeld:
    """The marginal likelihood with the sites held still."""

    def __init__(self, matched: list[Matched]) -> None:
        posteriors, self._matched = [each.posterior for each in matched], matched
        self._objectives = [_vecchia(each.term, each.data, each.theta) for each in posteriors]

    def __call__(self, theta: Vector) -> "_SitesHeldValue":
        return _SitesHeldValue(self._matched, [each(theta) for each in self._objectives])


@dataclass(frozen=True)
class _SitesHeldValue:
    matched: list[Matched]
    parts: list[Solution]

    @property
    def value(self) -> float:
        return sum(each.log_likelihood for each in self.latents(left_out=True))

    def derivatives(self) -> GradientAndHessian:
        return GradientAndHessian.total(part.derivatives() for part in self.parts)

    def latents(self, left_out: bool) -> list[Latent]:
        """Those that the sites came from."""
        return [
            Latent(
                each.posterior,
                part.value + each.log_scale,
                each.left_out,
                each.sites,
                each.sweep.distance < UNSETTLED,
            )
            for each, part in zip(self.matched, self.parts, strict=True)
        ]
