"""The form in which a large table predicts: exactly, from neighbours or through inducing rows."""

import numpy as np

from gpstudio.engine.arrays import Array, Gaussian, Indices, Matrix, Vector, sample_rows
from gpstudio.engine.exact import ExactMarginalLikelihood
from gpstudio.engine.low_rank import Features, LowRankPosterior
from gpstudio.engine.pairs import Term
from gpstudio.engine.posterior import Posterior, condition
from gpstudio.engine.terms import output_column
from gpstudio.engine.threads import one_blas_thread
from gpstudio.engine.vecchia.marginal_likelihood import VecchiaMarginalLikelihood
from gpstudio.engine.vecchia.posterior import VecchiaPosterior
from gpstudio.locales import Message, message

LEARNING_NEIGHBOURS = 20
_PREDICTING_NEIGHBOURS = (32, 64, 128, 256)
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


def best_form(learned: Posterior) -> Posterior:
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


def calibration_rows(posterior: Posterior) -> Indices:
    n, (fewest, most) = len(posterior.data), _CHECKED_ROWS
    if isinstance(posterior, VecchiaPosterior):
        return sample_rows(n, min(most, fewest * (256 // posterior.neighbours) ** 2))
    return sample_rows(n, most if isinstance(posterior, LowRankPosterior) else fewest)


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
    if output_column(local.term) is not None:  # inducing rows would miss a rare output
        return None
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


def describe(posterior: Posterior) -> tuple[Message, ...]:
    """What ran, and how far it is from the exact model on a sample where that is affordable."""
    term, theta, n = posterior.term, posterior.theta, len(posterior.data)
    sample = posterior.data.subset(sample_rows(n, _GAP_ROWS))
    exact = ExactMarginalLikelihood(term, sample)(theta)
    approximate = VecchiaMarginalLikelihood(term, sample, theta, LEARNING_NEIGHBOURS)(theta)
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
