"""Learn a regression without a kernel object, from the user's table."""

from dataclasses import replace
from typing import Any

import numpy as np

from gpstudio.engine.arrays import Vector
from gpstudio.engine.threads import one_blas_thread
from gpstudio.errors import GPStudioError
from gpstudio.estimators.choice import Choice
from gpstudio.estimators.methods import choose_method
from gpstudio.estimators.preparation import prepare
from gpstudio.estimators.regression.fitting import NO_NOISE, Fit, Problem, Recipe, fit
from gpstudio.estimators.regression.model import NoiseModel, Regression
from gpstudio.estimators.regression.search import choose
from gpstudio.estimators.regression.settling import settle
from gpstudio.estimators.replicates import Measurements
from gpstudio.estimators.settings import first_structure, is_automatic, restart_generator
from gpstudio.estimators.summary import Noise
from gpstudio.locales import message

_TOLERANCE = 1e-3


def learn_regression(
    estimator: Any, X: Any, y: Vector, weights: Vector, known: Vector | None
) -> Regression:
    """`known` is each row's noise variance in the user's units, if it is known."""
    used = weights > 0
    preprocessor, inputs, Z = prepare(X, y, weights, estimator.preprocessing, classification=False)
    y, scales = y[used], 1 / weights[used]
    if known is not None:
        scales *= np.maximum(known[used], NO_NOISE * (y.var() or 1.0))
    rows = Measurements.of(Z, y, scales)
    typical = float(np.median(rows.noise_scale))
    weight_unit = 1.0 if known is not None else 1 / typical
    rows = rows.noisier(weight_unit)
    if estimator.noise_free and len(rows) > len(rows.Z):
        raise GPStudioError("model.noise-free-replicates")

    noise: Noise = "none" if estimator.noise_free else "constant" if known is None else "known"
    method = choose_method(estimator.method, *rows.Z.shape)
    problem = Problem(inputs, rows, method, estimator.priors, estimator.optimizer)
    learnable = estimator.optimizer is not None and np.ptp(y) > 0 and len(rows.Z) > 1
    with one_blas_thread():
        choice = _choose(estimator, problem, noise, search=learnable and is_automatic(estimator))
        best = choice.fit
        posterior, shape = settle(best)

    notes = [] if np.ptp(y) else [message("model.constant-target", value=float(y[0]))]
    if not best.converged:
        notes.append(message("model.not-converged"))
    return Regression(
        preprocessor,
        inputs,
        best.structure,
        best.recipe.start,
        best.target,
        NoiseModel(best.noise_level, typical * weight_unit, weight_unit, best.recipe.noise_curve),
        shape,
        method.name,
        posterior,
        rows.noisier(best.recipe.noise_factor),
        np.full(len(rows), best.recipe.outlier_factor),
        used,
        estimator.priors,
        best.log_likelihood,
        choice.stretch(inputs) if learnable else None,
        choice.candidates,
        tuple(notes),
    )


def _choose(estimator: Any, problem: Problem, noise: Noise, search: bool) -> Choice[Fit]:
    structure = replace(first_structure(estimator), noise=noise)
    restarts = estimator.n_restarts_optimizer
    rng = restart_generator(estimator)
    if not search:
        return Choice(fit(problem, Recipe(structure), _TOLERANCE, restarts, rng))
    choice = choose(problem, structure, estimator.ard, estimator.nu)
    if not restarts:
        return choice
    return replace(choice, fit=fit(problem, choice.fit.recipe, _TOLERANCE, restarts, rng))
