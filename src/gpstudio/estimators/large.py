"""How a large table is learned and predicted. Importing this loads Numba."""

from dataclasses import replace
from functools import partial

import numpy as np

from gpstudio.engine.arrays import Gaussian, Indices, Observations, Vector
from gpstudio.engine.exact import ExactEvidence
from gpstudio.engine.optimize import Objective, Optimum
from gpstudio.engine.pairs import Term
from gpstudio.engine.posterior import Posterior, condition
from gpstudio.engine.threads import one_blas_thread
from gpstudio.engine.vecchia.evidence import VecchiaEvidence
from gpstudio.engine.vecchia.posterior import VecchiaPosterior
from gpstudio.estimators.methods import GaussianTrial, MethodName
from gpstudio.estimators.optimizer import Climb
from gpstudio.estimators.preprocessing.selection import sample_rows
from gpstudio.locales import Message, message

LEARNING_NEIGHBOURS = 20
_PREDICTING_NEIGHBOURS = (32, 64, 128, 256)
_SAMPLE_ROWS = 1200  # whose densities steer the early rounds; the last round has every row's
_SAMPLE_ROWS_PER_PARAMETER = 20
_STEPS_PER_ROUND = 6
_MOST_ROUNDS = 5
_SETTLED = 0.05  # a round that gains less log likelihood per row has found its neighbours
_TOLERANCE_ROWS = 100  # the caller's tolerance is meant for a table of about this length
_TOLERANCE_PER_ROW = (3e-4, 1e-3)
_TUNING_ROWS = 800
_WORTH_DOUBLING = 0.01  # the fall in squared error that pays for twice the neighbours
_ALWAYS_DENSE_ROWS = 5000
_MOST_DENSE_ROWS = 10_000
_CHECKED_ROWS = (2000, 20_000)
_CHECKED_PAIRS = 2**25
_GAP_ROWS = 2000


class Vecchia:
    name: MethodName = "vecchia"
    search_rows = 4000

    def evidence(self, term: Term, data: Observations, near: Vector) -> Objective[GaussianTrial]:
        with one_blas_thread():
            return VecchiaEvidence(term, data, near, LEARNING_NEIGHBOURS)

    def learn(
        self, term: Term, data: Observations, start: Vector, climb: Climb
    ) -> Optimum[GaussianTrial]:
        """Neighbours depend on theta, so they are found again between rounds, never within one."""
        n, theta, free = len(data), start, np.less(*climb.bounds.T)
        sample = min(n, _SAMPLE_ROWS + _SAMPLE_ROWS_PER_PARAMETER * int(free.sum()))
        # Fitting a sample more closely than it stands for the table would only follow its noise.
        sampling_noise = 0.25 * free.sum() * (n / sample - 1)
        tolerance = n * float(np.clip(climb.tolerance / _TOLERANCE_ROWS, *_TOLERANCE_PER_ROW))
        rough = climb.loosened(max(tolerance, sampling_noise), _STEPS_PER_ROUND)
        for _ in range(0 if climb.optimizer is None else _MOST_ROUNDS):
            with one_blas_thread():
                evidence = VecchiaEvidence(term, data, theta, LEARNING_NEIGHBOURS, sample)
            optimum = rough(evidence, theta)
            theta, step = optimum.theta, (optimum.theta - theta)[free]
            if optimum.converged and 0.5 * step @ optimum.curvature @ step < _SETTLED * n:
                break
        return climb.loosened(tolerance)(self.evidence(term, data, theta), theta)

    def settle(self, learned: Posterior) -> Posterior:
        """Condition on as many rows as leave-one-out shows to be worth their time."""
        assert isinstance(learned, VecchiaPosterior)
        n = len(learned.data)
        if n > _ALWAYS_DENSE_ROWS:
            local = with_enough_neighbours(learned)
            if local.neighbours < _PREDICTING_NEIGHBOURS[-1] or n > _MOST_DENSE_ROWS:
                return local
        return condition(learned.term, learned.theta, learned.data, keep_factor=True)

    def checked_rows(self, posterior: Posterior) -> Indices:
        pairs = getattr(posterior, "neighbours", len(posterior.data)) ** 2 // 2
        return sample_rows(
            len(posterior.data), int(np.clip(_CHECKED_PAIRS // pairs, *_CHECKED_ROWS))
        )

    def notes(self, posterior: Posterior) -> tuple[Message, ...]:
        with one_blas_thread():
            return _describe(posterior)


def with_enough_neighbours(posterior: VecchiaPosterior) -> VecchiaPosterior:
    """The errors seen are noisy and the errors expected trust the model, so both have a say."""
    rows = sample_rows(len(posterior.data), _TUNING_ROWS)
    left_out = partial(posterior.finder.left_out, rows)

    def log_error(each: Gaussian) -> float:
        seen = np.mean((each.mean - posterior.data.y[rows]) ** 2)
        return 0.5 * float(np.log(seen + 1e-300) + np.log(each.variance.mean() + 1e-300))

    count, *more = _PREDICTING_NEIGHBOURS
    error = log_error(left_out(count))
    for doubled in more:
        previous, error = error, log_error(left_out(doubled))
        if previous - error < _WORTH_DOUBLING:
            break
        count = doubled
    return posterior.with_neighbours(count)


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
    if not isinstance(posterior, VecchiaPosterior):
        return learning, message("large.exact-prediction")
    rows = sample_rows(len(sample), _TUNING_ROWS)
    right, near = exact.posterior.left_out(rows), replace(posterior, data=sample).left_out(rows)
    errors = [np.mean((each.mean - sample.y[rows]) ** 2) + 1e-300 for each in (near, right)]
    prediction = message(
        "large.local-prediction",
        neighbours=posterior.neighbours,
        sample=len(sample),
        ratio=float(np.sqrt(errors[0] / errors[1])),
        shift=float(np.sqrt(np.mean((near.mean - right.mean).T ** 2 / right.variance))),
    )
    return learning, prediction
