"""Latent functions for a large table. Importing this loads Numba."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from gpstudio.engine import ep, laplace
from gpstudio.engine.arrays import Gaussian, Matrix, Observations, Vector
from gpstudio.engine.links import log_odds
from gpstudio.engine.low_rank import Features
from gpstudio.engine.optimize import Optimum, Slope, Trial
from gpstudio.engine.pairs import Term
from gpstudio.engine.posterior import Posterior, noise_variance
from gpstudio.engine.sites import Labels, Latent, Sites
from gpstudio.engine.threads import one_blas_thread
from gpstudio.engine.vecchia import labels as local
from gpstudio.estimators.classification.methods import InferenceName, LatentTrial, Starts, link_of
from gpstudio.estimators.large import Vecchia, inducing_features
from gpstudio.estimators.methods import GaussianTrial, MethodName
from gpstudio.estimators.optimizer import Climb

_ALL_ROWS = 2**62
_LEARNING_NEIGHBOURS = 24
_MOST_ROUNDS = 12
_STEPS_PER_ROUND = 2
_TOLERANCE_PER_ROW = 3e-4
_SETTLED = 0.005  # how far a typical marginal would still move, in its standard deviations
_UNSETTLED = 0.05
_SWEEP_PAIRS = 2**28  # the work of one sweep over all the classes, which sets the neighbours
_HOPELESS = 1.15  # a log loss so many times the best is not mended by more sweeps


@dataclass(frozen=True)
class _Together:
    """The sum of the latent functions' trials."""

    parts: Sequence[Trial]
    offset: float
    latents: Callable[[], list[Latent]]

    @property
    def value(self) -> float:
        return self.offset + sum(part.value for part in self.parts)

    def slope(self) -> Slope:
        slopes = [part.slope() for part in self.parts]
        return Slope(*(np.sum(terms, axis=0) for terms in zip(*slopes, strict=True)))


@dataclass(frozen=True)
class LocalLatents:
    """EP or Laplace's method. Sites and hyperparameters are improved in turn."""

    inference: InferenceName
    max_steps: int
    name: MethodName = "vecchia"

    def learning_rows(self, latents: int) -> tuple[int, int]:
        return round(Vecchia.search_rows / latents**0.5), _ALL_ROWS

    def learn(
        self,
        term: Term,
        X: Matrix,
        labels: Sequence[Labels],
        start: Vector,
        climb: Climb,
        sites: Starts = None,
    ) -> Optimum[LatentTrial]:
        tolerance = max(_TOLERANCE_PER_ROW * len(X), 0.1)
        theta, steps = start, climb.loosened(0.1 * tolerance, _STEPS_PER_ROUND)
        for _ in range(_MOST_ROUNDS):
            with one_blas_thread():
                predict = local.from_neighbours(term, theta, X, _LEARNING_NEIGHBOURS)
                matched = self._match(predict, X, labels, sites, 2 if sites else 4)
            best = steps(partial(self._trial, matched, self._evidence(matched)), theta)
            step = (best.theta - theta)[np.less(*climb.bounds.T)]
            theta, sites = best.theta, [local.damped(each) for each in matched]
            if 0.5 * step @ best.curvature @ step < tolerance:
                break
        return Optimum(best.theta, best.trial, best.value, best.curvature)

    def condition(
        self, term: Term, theta: Vector, X: Matrix, labels: Sequence[Labels], sites: Starts = None
    ) -> list[Latent]:
        """On neighbours or through inducing rows, whichever predicts the labels better."""
        most = np.sqrt(2 * _SWEEP_PAIRS / (len(X) * len(labels)))
        count = 128 if most >= 128 else 64 if most >= 64 else 32
        with one_blas_thread():
            predict = local.from_neighbours(term, theta, X, count)
            best = self._match(predict, X, labels, sites, self.max_steps)
            if len(X) > count + 1:
                predict = partial(_through, inducing_features(term, theta, X))
                rival = self._match(predict, X, labels, [each.sites for each in best], 2)
                if self._loss(rival, labels) < _HOPELESS * self._loss(best, labels):
                    sites = [local.damped(each) for each in rival]
                    rival = self._match(predict, X, labels, sites, self.max_steps)
                    best = min(best, rival, key=lambda each: self._loss(each, labels))
            return self._trial(best, self._evidence(best), theta).latents()

    def _match(
        self,
        predict: local.Predictor,
        X: Matrix,
        labels: Sequence[Labels],
        starts: Starts,
        sweeps: int,
    ) -> list[local.Matched]:
        rule = laplace.sweep if self.inference == "laplace" else ep.sweep
        sites: Sequence[Sites | None] = starts or [None] * len(labels)
        return [
            local.match(rule, predict, X, own, start or local.first_sites(own), _SETTLED, sweeps)
            for own, start in zip(labels, sites, strict=True)
        ]

    def _evidence(self, matched: list[local.Matched]) -> list[Callable[[Vector], GaussianTrial]]:
        posteriors = [each.posterior for each in matched]
        return [Vecchia().evidence(each.term, each.data, each.theta) for each in posteriors]

    def _trial(
        self,
        matched: list[local.Matched],
        evidence: list[Callable[[Vector], GaussianTrial]],
        theta: Vector,
    ) -> _Together:
        """With the sites held still. Its latent functions are those that the sites came from."""
        trials = [each(theta) for each in evidence]
        latents = [
            Latent(
                each.posterior,
                each.left_out,
                trial.value + each.log_scale,
                each.sites,
                each.sweep.distance < _UNSETTLED,
            )
            for each, trial in zip(matched, trials, strict=True)
        ]
        return _Together(trials, sum(each.log_scale for each in matched), latents.copy)

    def _loss(self, matched: list[local.Matched], labels: Sequence[Labels]) -> float:
        odds = [log_odds(link_of(self.inference), each.left_out) for each in matched]
        return sum(
            float(own.weight @ np.logaddexp(0, -own.sign * each[own.at]))
            for own, each in zip(labels, odds, strict=True)
        )


def _through(features: Features, data: Observations) -> tuple[Posterior, Gaussian]:
    posterior = features.given(data)
    return posterior, posterior.leave_one_out()


@dataclass(frozen=True)
class LabelRegression:
    """Regression on each class's 0/1 codes. All the classes share one factorisation per row."""

    inference: InferenceName = "label-regression"
    name: MethodName = "vecchia"

    def learning_rows(self, latents: int) -> tuple[int, int]:
        return Vecchia.search_rows, _ALL_ROWS

    def learn(
        self,
        term: Term,
        X: Matrix,
        labels: Sequence[Labels],
        start: Vector,
        climb: Climb,
        sites: Starts = None,
    ) -> Optimum[LatentTrial]:
        best = Vecchia(by_error=True).learn(term, _codes(X, labels), start, climb)
        trial = best.trial

        def latents() -> list[Latent]:
            return [_shared(trial.posterior, trial.leave_one_out(), trial.value)]

        whole = _Together([trial], 0.0, latents)
        return Optimum(best.theta, whole, best.value, best.curvature, best.converged)

    def condition(
        self, term: Term, theta: Vector, X: Matrix, labels: Sequence[Labels], sites: Starts = None
    ) -> list[Latent]:
        trial = Vecchia().evidence(term, _codes(X, labels), theta)(theta)
        posterior = Vecchia().settle(trial.posterior)
        return [_shared(posterior, posterior.leave_one_out(), trial.value)]


def _codes(X: Matrix, labels: Sequence[Labels]) -> Observations:
    """Each class's share at each input, scaled to a mean square of about 1."""
    weights = labels[0].total(labels[0].weight)
    codes = np.column_stack([own.total((own.sign > 0) * own.weight) / weights for own in labels])
    return Observations(X, codes * len(labels) ** 0.5, noise_scale=1 / weights)


def _shared(posterior: Posterior, noisy: Gaussian, log_likelihood: float) -> Latent:
    """One `Latent` stands for every class."""
    data = posterior.data
    noise = noise_variance(posterior.term, posterior.theta, data.X) * data.noise_scale
    left_out = Gaussian(noisy.mean, np.maximum(noisy.variance - noise, 0.0))
    return Latent(posterior, left_out, log_likelihood / data.y.shape[1])
