"""Learn a classifier without a kernel object, from the user's table."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gpstudio.engine.arrays import Gaussian, Matrix, Vector
from gpstudio.engine.sites import Latent
from gpstudio.engine.threads import one_blas_thread
from gpstudio.estimators.blueprint import Inputs
from gpstudio.estimators.choice import Choice
from gpstudio.estimators.classification.calibration import Calibration, calibrate, side_by_side
from gpstudio.estimators.classification.fitting import Fit, Problem, Recipe, fit
from gpstudio.estimators.classification.methods import choose_latent_method, link_of
from gpstudio.estimators.classification.model import Classification
from gpstudio.estimators.classification.search import choose
from gpstudio.estimators.classification.targets import Tally, Targets
from gpstudio.estimators.preparation import prepare
from gpstudio.estimators.settings import first_structure, is_automatic, restart_generator
from gpstudio.locales import Message, message

_TOLERANCE = 0.01
_RIDGE_TOLERANCE = 1e-4  # without priors the likelihood has long, nearly level ridges
_REFIT_TOLERANCE = 1.0  # on all the rows, from the optimum on a sample
_FEW_ROWS = 5


def learn_classification(estimator: Any, X: Any, targets: Targets) -> Classification:
    used, steps = targets.weights > 0, estimator.preprocessing
    preprocessor, inputs, Z = prepare(X, targets.codes, targets.weights, steps, classification=True)
    tally = Tally.of(Z, targets.codes[used], targets.weights[used])
    method = choose_latent_method(estimator, tally.Z, tally.counts.shape[1], as_written=False)
    learnt_from, counted = tally.as_evidence() if estimator.priors else (tally, tally)
    problem = Problem(inputs, learnt_from, method, estimator.priors, estimator.optimizer)
    with one_blas_thread():
        choices = _choose(estimator, problem)
        fits = [choice.fit for choice in choices]
        latents = _condition(fits, counted)
        calibration = _calibrate(problem, latents, counted, tally.are_trials)
    calibration = calibration.tempered(fits[0].fitted_parameters / learnt_from.counts.sum())
    return Classification(
        preprocessor,
        inputs,
        targets.classes,
        fits[0].structure,
        tuple(each.learned for each in fits),
        method.inference,
        method.name,
        tuple(latent.posterior for latent in latents),
        calibration,
        int(used.sum()),
        float(np.mean([latent.log_likelihood for latent in latents])),
        None if estimator.optimizer is None else _stretch(choices, inputs),
        choices[0].candidates,
        tuple(_notes(targets, fits, latents)),
    )


def _choose(estimator: Any, problem: Problem) -> list[Choice[Fit]]:
    """One for all the latent functions or, in the textbook model, one for each."""
    structure = replace(first_structure(estimator), noise="none")
    restarts = estimator.n_restarts_optimizer
    rng = restart_generator(estimator)
    latents = len(problem.tally.favoured)
    if not estimator.priors:
        return [
            Choice(fit(problem, Recipe(structure), _RIDGE_TOLERANCE, None, restarts, rng, only=k))
            for k in range(latents)
        ]
    search_rows, refit_rows = problem.method.learning_rows(latents)
    sample = replace(problem, tally=problem.tally.sample(search_rows))
    if estimator.optimizer is None or not is_automatic(estimator):
        choice = Choice(fit(sample, Recipe(structure), _TOLERANCE, None, restarts, rng))
    else:
        choice = choose(sample, structure, estimator.ard, estimator.nu)
        if restarts:
            best = fit(sample, choice.fit.recipe, _TOLERANCE, choice.fit, restarts, rng)
            choice = replace(choice, fit=best)
    more_rows = min(refit_rows, len(problem.tally.Z)) > len(sample.tally.Z)
    if more_rows and estimator.optimizer is not None:
        larger = replace(problem, tally=problem.tally.sample(refit_rows))
        choice = replace(choice, fit=fit(larger, choice.fit.recipe, _REFIT_TOLERANCE, choice.fit))
    return [choice]


def _condition(fits: Sequence[Fit], tally: Tally) -> list[Latent]:
    """On every row at its full weight, with the sites fully settled."""
    labels, latents = tally.one_against_rest(), list[Latent]()
    for each in fits:
        own = labels if len(fits) == 1 else [labels[len(latents)]]
        sites = each.sites_for(tally)
        latents += each.problem.method.condition(
            each.blueprint.term, each.theta, tally.Z, own, sites
        )
    return latents


def _calibrate(
    problem: Problem, latents: Sequence[Latent], tally: Tally, trials: bool
) -> Calibration:
    link = link_of(problem.method.inference)
    if not problem.priors:
        return Calibration(link)
    if trials and all(latent.sites for latent in latents):
        return calibrate(link, *_each_trial_left_out(latents, tally))
    # Weights say which rows matter most, but add nothing to how much the rows tell.
    counts = tally.counts * (problem.tally.counts.sum() / tally.counts.sum())
    return calibrate(link, side_by_side([latent.left_out for latent in latents]), counts)


def _each_trial_left_out(latents: Sequence[Latent], tally: Tally) -> tuple[Gaussian, Matrix]:
    """One row per input and class, with its counts.

    The next trial is likely to repeat an input, and a few inputs left out whole would calibrate
    for guesses that the model never has to make.
    """
    at, own = np.nonzero(tally.counts)
    cavities, classes = [], np.eye(tally.counts.shape[1])
    for k, latent, labels in zip(tally.favoured, latents, tally.one_against_rest(), strict=True):
        assert latent.sites is not None
        answer = np.searchsorted(2 * labels.at + (labels.sign > 0), 2 * at + (own == k))
        cavity = latent.sites.cavities(labels, latent.left_out)
        cavities.append(Gaussian(cavity.mean[answer], cavity.variance[answer]))
    return side_by_side(cavities), classes[own] * tally.counts[at]


def _stretch(choices: Sequence[Choice[Fit]], inputs: Inputs) -> Vector | None:
    """Where classes have their own length scales, each class has an equal say."""
    shares = []
    for choice in choices:
        if (stretch := choice.stretch(inputs)) is None:
            return None
        shares.append(stretch / (stretch.sum() or 1.0))
    total: Vector = np.sum(shares, axis=0)
    return total


def _notes(targets: Targets, fits: Sequence[Fit], latents: Sequence[Latent]) -> Iterator[Message]:
    classes = targets.classes
    if not classes.seen.all():
        names = list(map(str, classes.labels[~classes.seen]))
        yield message("classification.unweighted-classes", classes=names)
    rare = np.bincount(targets.codes[targets.weights > 0]) < _FEW_ROWS
    if rare.any():
        names = list(map(str, classes.modelled[rare]))
        yield message("classification.rare-classes", classes=names, rows=_FEW_ROWS)
    if (sampled := len(fits[0].problem.tally.Z)) < (rows := len(latents[0].posterior.data)):
        yield message("classification.sampled", sampled=sampled, rows=rows)
    if not all(each.converged for each in fits):
        yield message("model.not-converged")
    if not all(latent.converged for latent in latents):
        yield message("classification.unsettled")
