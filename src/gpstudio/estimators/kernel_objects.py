"""Learning a kernel object's hyperparameters, the same way for both estimators."""

import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process.kernels import Kernel
from sklearn.utils import check_random_state

from gpstudio.engine.arrays import Matrix, Vector
from gpstudio.engine.optimize import AnyTrial, Objective, Optimum, gradient_of
from gpstudio.engine.threads import one_blas_thread
from gpstudio.estimators.optimizer import Climb, best_of
from gpstudio.estimators.summary import Hyperparameter
from gpstudio.kernels.translation import Translation
from gpstudio.locales import message

_CHEAP_ROWS = 150  # up to here a step costs so little that the optimum is found to many digits
_SECOND_LOOK_ROWS = 500
_REPLACEABLE = 10.0  # the variance inflation at which other columns can stand in for one
_DEMOTION = 2.5  # in log length scale


def optimize_kernel(
    estimator: Any,
    model: Translation,
    X: Matrix,
    random_state: Any,
    learn: Callable[[Vector, Climb], Optimum[AnyTrial]],
) -> Optimum[AnyTrial]:
    """`learn` climbs from one start; the estimator's arguments say how, and from how many."""
    climb = Climb(
        model.bounds, 1e-10 if len(X) <= _CHEAP_ROWS else 3e-3, optimizer=estimator.optimizer
    )
    rng = check_random_state(random_state)
    starts = [model.theta, *climb.random_starts(model.theta, estimator.n_restarts_optimizer, rng)]
    best = best_of(lambda start: learn(start, climb), starts)
    if isinstance(estimator.optimizer, str) and len(X) <= _SECOND_LOOK_ROWS:
        for start in _without_stand_ins(model, best.theta, X):
            glance = learn(start, climb.loosened(0.1))
            if glance.value > best.value - 0.5:
                best = max(best, learn(glance.theta, climb), key=lambda optimum: optimum.value)
    if not best.converged:
        warnings.warn(str(message("model.not-converged")), ConvergenceWarning, stacklevel=4)
    return best


def likelihood_at(
    model: Translation, theta: Vector, evidence: Callable[[Vector], Objective[Any]], slope: bool
) -> tuple[float, Vector]:
    """At a kernel's own theta. `evidence` gives the objective about a point.

    The gradient is zero unless `slope` asks for it, and the value is −inf where K has no factor.
    """
    whole, gradient = model.with_free(theta), np.zeros(len(theta))
    with one_blas_thread():
        try:
            trial = evidence(whole)(whole)
        except (np.linalg.LinAlgError, OverflowError):
            return -np.inf, gradient
        return trial.value, gradient_of(trial)[model.free] if slope else gradient


def _without_stand_ins(model: Translation, theta: Vector, X: Matrix) -> Iterator[Vector]:
    """Where columns can stand in for each other, the likelihood has a peak for each choice.

    So start once more with the leading such column set aside and the idle ones revived.
    """
    for scaled in model.lengths:
        if scaled.scales[0] == scaled.scales[-1]:  # one length scale for all the columns
            continue
        columns = X[:, scaled.columns]
        spread = columns.std(axis=0)
        if len(X) <= 2 * len(spread) or not spread.all():
            continue
        # The pseudo-inverse passes over exact copies, such as one-hot pairs, which do no harm.
        inverse = np.linalg.pinv(np.corrcoef(columns.T), rtol=1e-10, hermitian=True)
        replaceable = np.flatnonzero(inverse.diagonal() > _REPLACEABLE)
        if len(replaceable):
            lengths = theta[scaled.scales] - np.log(spread)
            lengths = np.minimum(lengths, lengths.min() + _DEMOTION)
            lengths[replaceable[lengths[replaceable].argmin()]] += _DEMOTION
            start = theta.copy()
            start[scaled.scales] = lengths + np.log(spread)
            yield np.clip(start, *model.bounds.T)


def fitted_kernel(
    kernel: Kernel, model: Translation, theta: Vector, X: Matrix, optimized: bool
) -> Kernel:
    """A copy at theta. It warns of a bound that held the fit back, but not of a harmless one."""
    fitted = clone(kernel)
    if optimized and len(model.free):
        fitted.theta = theta[model.free]
        if held := _held_back(fitted, model, theta, X):
            text = str(message("model.at-bound", names=held))
            warnings.warn(text, ConvergenceWarning, stacklevel=4)
    return fitted


def _held_back(kernel: Kernel, model: Translation, theta: Vector, X: Matrix) -> list[str]:
    """A length scale beyond its column's range means an idle column, and a small variance an
    unneeded term."""
    at_lower, at_upper = np.abs(theta[model.free] - model.bounds[model.free].T) < 1e-6
    if not (at_lower.any() or at_upper.any()):
        return []
    short = np.zeros(len(theta), dtype=bool)
    for scaled in model.lengths:
        within = np.exp(theta[scaled.scales]) < np.ptp(X[:, scaled.columns], axis=0)
        short[scaled.scales[within]] = True
    names = [
        h.name + (f"[{k}]" if h.n_elements > 1 else "")
        for h in kernel.hyperparameters
        if not h.fixed
        for k in range(h.n_elements)
    ]
    is_length = np.array(["length_scale" in name or name.endswith("alpha") for name in names])
    held = np.where(is_length, at_lower | (at_upper & short[model.free]), at_upper)
    return [names[k] for k in np.flatnonzero(held)]


def warn_of_jitter(jitter: float) -> None:
    if jitter:
        warnings.warn(str(message("model.jitter", jitter=jitter)), RuntimeWarning, stacklevel=4)


def kernel_parameters(kernel: Kernel) -> tuple[Hyperparameter, ...]:
    values = kernel.get_params()
    return tuple(
        Hyperparameter("kernel_parameter", float(value), column=described.name)
        for described in kernel.hyperparameters
        for value in np.ravel(values[described.name])
    )
