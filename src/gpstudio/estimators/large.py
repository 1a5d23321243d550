"""How a large table is learned and predicted. Importing this loads Numba."""

from dataclasses import dataclass

import numpy as np

from gpstudio.engine.arrays import (
    Array,
    Gaussian,
    Indices,
    Matrix,
    Observations,
    Vector,
    sample_rows,
)
from gpstudio.engine.exact import ExactEvidence
from gpstudio.engine.low_rank import Features, LowRankPosterior
from gpstudio.engine.optimize import Objective, Optimum
from gpstudio.engine.pairs import Term
from gpstudio.engine.posterior import Posterior, condition
from gpstudio.engine.threads import one_blas_thread
from gpstudio.engine.vecchia.marginal_likelihood import SquaredError, VecchiaEvidence
from gpstudio.engine.vecchia.posterior import VecchiaPosterior
from gpstudio.estimators.methods import GaussianTrial, MethodName
from gpstudio.estimators.optimizer import Climb
from gpstudio.locales import Message, message

LEARNING_NEIGHBOURS = 20
_PREDICTING_NEIGHBOURS = (32, 64, 128, 256)
_SAMPLE_ROWS = 1200  # whose densities steer the early rounds; the last round has every row's
_SAMPLE_ROWS_PER_PARAMETER = 20
_ONE_IN = 40  # a sample so large costs little beside the last round, and shortens it
_STEPS_PER_ROUND = 6
_MOST_ROUNDS = 5
_SETTLED = 0.02  # a round that gains less log likelihood per row has found its neighbours
_TOLERANCE_ROWS = 100  # the caller's tolerance is meant for a table of about this length
_TOLERANCE_PER_ROW = (2e-4, 4e-4)
_TUNING_ROWS = 800
_WORTH_DOUBLING = 0.01  # the fall in squared error that pays for twice the neighbours
_ALWAYS_DENSE_ROWS = 5000
_MOST_DENSE_ROWS = 8000
_CHECKED_ROWS = (2000, 20_000)
_INDUCING_ROWS = (250, 1000)
_LONG_ROWS = 100_000  # from here on, half as many
_NEGLIGIBLE = 1e-5
_NEAR_TIE = 0.005
_GAP_ROWS = 2000


@dataclass(frozen=True)
class Vecchia:
    by_error: bool = False  # learn by squared error rather than by likelihood
    name: MethodName = "vecchia"
    search_rows = 4000

    def evidence(
        self, term: Term, data: Observations, near: Vector, sample: int | None = None
    ) -> Objective[GaussianTrial]:
        with one_blas_thread():
            evidence = VecchiaEvidence(term, data, near, LEARNING_NEIGHBOURS, sample)
        return SquaredError(evidence) if self.by_error else evidence

    def learn(
        self, term: Term, data: Observations, start: Vector, climb: Climb
    ) -> Optimum[GaussianTrial]:
        """Neighbours depend on theta, so they are found again between rounds, never within one."""
        n, theta, free = len(data), start, np.less(*climb.bounds.T)
        sample = _SAMPLE_ROWS + _SAMPLE_ROWS_PER_PARAMETER * int(free.sum())
        sample = min(n, max(sample, n // _ONE_IN))
        # Fitting a sample more closely than it stands for the table would only follow its noise.
        sampling_noise = 0.25 * free.sum() * (n / sample - 1)
        tolerance = n * float(np.clip(climb.tolerance / _TOLERANCE_ROWS, *_TOLERANCE_PER_ROW))
        rough = climb.loosened(max(tolerance, sampling_noise), _STEPS_PER_ROUND)
        for _ in range(0 if climb.optimizer is None else _MOST_ROUNDS):
            optimum = rough(self.evidence(term, data, theta, sample), theta)
            theta, step = optimum.theta, (optimum.theta - theta)[free]
            if optimum.converged and 0.5 * step @ optimum.curvature @ step < _SETTLED * n:
                break
        return climb.loosened(tolerance)(self.evidence(term, data, theta), theta)

    def settle(self, learned: Posterior) -> Posterior:
        """Condition on as many rows as leave-one-out shows to be worth their time."""
        assert isinstance(learned, VecchiaPosterior)
        term, theta, data = learned.term, learned.theta, learned.data
        if len(data) > _ALWAYS_DENSE_ROWS:
            rows = sample_rows(len(data), _TUNING_ROWS)
            local, left_out = _with_enough_neighbours(learned, rows)
            if smooth := _low_rank_if_better(local, rows, left_out):
                return smooth
            if local.neighbours < _PREDICTING_NEIGHBOURS[-1] or len(data) > _MOST_DENSE_ROWS:
                return local
        return condition(term, theta, data, keep_factor=True)

    def checked_rows(self, posterior: Posterior) -> Indices:
        n, (fewest, most) = len(posterior.data), _CHECKED_ROWS
        if isinstance(posterior, VecchiaPosterior):
            return sample_rows(n, min(most, fewest * (256 // posterior.neighbours) ** 2))
        return sample_rows(n, most if isinstance(posterior, LowRankPosterior) else fewest)

    def notes(self, posterior: Posterior) -> tuple[Message, ...]:
        with one_blas_thread():
            return _describe(posterior)


def _log_error(left_out: Gaussian, y: Array) -> float:
    """The errors seen are noisy and the errors expected trust the model, so both have a say."""
    seen, expected = np.mean((left_out.mean - y) ** 2), left_out.variance.mean()
    return 0.5 * float(np.log(seen + 1e-300) + np.log(expected + 1e-300))


def _with_enough_neighbours(
    learned: VecchiaPosterior, rows: Indices
) -> tuple[VecchiaPosterior, Gaussian]:
    y, (first, *more) = learned.data.y[rows], map(learned.with_neighbours, _PREDICTING_NEIGHBOURS)
    best, left_out = first, first.left_out(rows)
    for doubled in more:
        closer = doubled.left_out(rows)
        if _log_error(left_out, y) - _log_error(closer, y) < _WORTH_DOUBLING:
            break
        best, left_out = doubled, closer
    return best, left_out


def _low_rank_if_better(local: Posterior, rows: Indices, left_out: Gaussian) -> Posterior | None:
    """It wins a near tie, since its predictions are smooth and quick."""
    sample = local.data.subset(rows)
    with one_blas_thread():
        features = inducing_features(local.term, local.theta, local.data.X)
        if features.observed(sample)[1].mean() > left_out.variance.mean():
            return None  # it would be less sure even with endless data
    smooth = features.given(local.data)
    excess = _log_error(smooth.left_out(rows), sample.y) - _log_error(left_out, sample.y)
    return smooth if excess < _NEAR_TIE else None


def inducing_features(term: Term, theta: Vector, X: Matrix) -> Features:
    """A few inducing rows if those explain nearly all the variance, or else many."""
    few, many = _INDUCING_ROWS
    shuffled = X[np.random.default_rng(1).choice(len(X), min(len(X), many), replace=False)]
    features = Features(term, theta, shuffled[:few])
    explained, rest = features.of(shuffled)
    if rest.sum() < _NEGLIGIBLE * explained.var(axis=0).sum() * len(rest):
        return features
    return Features(term, theta, shuffled[: many if len(X) < _LONG_ROWS else many // 2])


def _describe(posterior: Posterior) -> tuple[Message, ...]:
    """What ran, and how far it is from the exact model on a sample where that is affordable."""
    term, theta, n = posterior.term, posterior.theta, len(posterior.data)
    sample = posterior.data.subset(sample_rows(n, _GAP_ROWS))
    exact = ExactEvidence(term, sample)(theta)
    approximate = VecchiaEvidence(term, sample, theta, LEARNING_NEIGHBOURS)(theta)
    learning = message(
        "large.learning",
        rows=n,
        neighbours=LEARNING_NEIGHBOURS,
        sample=len(sample),
        gap=abs(exact.value - approximate.value) / sample.y.size,
    )
    if isinstance(posterior, VecchiaPosterior):
        key, count = "large.local-prediction", posterior.neighbours
    elif isinstance(posterior, LowRankPosterior):
        key, count = "large.low-rank-prediction", len(posterior.features.inducing)
    else:
        return learning, message("large.exact-prediction")
    rows = sample_rows(len(sample), _TUNING_ROWS)
    right, near = exact.posterior.left_out(rows), posterior.given(sample).left_out(rows)
    # Each row counts by its precision, since a label's stand-in may have almost none.
    errors = [
        np.sum((each.mean - sample.y[rows]).T ** 2 / right.variance) for each in (near, right)
    ]
    gap = message(
        "large.gap",
        sample=len(sample),
        ratio=float(np.sqrt((errors[0] + 1e-300) / (errors[1] + 1e-300))),
        shift=float(np.sqrt(np.mean((near.mean - right.mean) ** 2) / (right.mean.var() or 1.0))),
    )
    return learning, message(key, count=count, gap=gap)
