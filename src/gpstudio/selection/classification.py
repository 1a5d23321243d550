"""Fit a classifier without a kernel object."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from gpstudio.engine.arrays import Gaussian, Indices, Vector
from gpstudio.engine.pairs import Term
from gpstudio.engine.threads import one_blas_thread
from gpstudio.gp.average import Average
from gpstudio.gp.data import Data
from gpstudio.gp.inference.base import Approximation, Inference
from gpstudio.gp.inference.choice import choose_inference
from gpstudio.gp.inference.clustered import SITE_TOLERANCE_PER_ROW, Clustered, StartedOnClusters
from gpstudio.gp.likelihoods.labels import ClassCodes, LabelLikelihood, Logistic, Probit, favoured
from gpstudio.gp.model import Model, Provenance, row_map
from gpstudio.gp.noise import NoiseModel
from gpstudio.gp.probabilities import Softmax, fit_softmax
from gpstudio.gp.process import FittedGP
from gpstudio.locales import Message, message
from gpstudio.selection import thresholds
from gpstudio.selection.averaging import (
    averaged,
    classification_members,
    classification_weights,
    fit_members,
    may_average,
)
from gpstudio.selection.classification_fit import ClassificationFit, ClassificationTask
from gpstudio.selection.classification_moves import MOVES
from gpstudio.selection.kernels import Priors
from gpstudio.selection.options import ModelOptions
from gpstudio.selection.preparation import TrainingRows, prepare
from gpstudio.selection.repeated_labels import are_trials, as_evidence, sample_classes
from gpstudio.selection.search import Search, Spec
from gpstudio.selection.shared_moves import blank_inputs, with_input_noise

# A latent value of ±3 is a sure answer, and sharp boundaries need several times that.
_PRIORS = Priors(amplitude=10.0, bias=4.0, noise=0.0, scale_sd=thresholds.NAMED_SCALES)
# Codes agree exactly wherever classes do, which would pass for proof that they hold no noise.
_CODE_PRIORS = Priors(least_noise=0.02, scale_sd=thresholds.NAMED_SCALES)

_WIDE_COLUMNS = 20  # among more, neighbours are slow to find and say little
_MOST_REFIT_ROWS = 100_000  # more would take minutes, to move a few dozen values very little
_WIDE_REFIT_ROWS = 3000  # so many length scales still gain from more rows than the usual refit's


def label_model(
    options: ModelOptions, rows: int, columns: int, classes: int, term: Term | None = None
) -> tuple[LabelLikelihood, Inference]:
    """`term` is a kernel object's."""
    laplace = options.inference == "laplace" or (options.inference == "auto" and term is not None)
    approximation: Approximation = "laplace" if laplace else "ep"
    work = 1.0 if term else max(1.0, classes / thresholds.FEW_CLASSES)
    latents = len(favoured(classes)) if options.priors else 1
    chosen = choose_inference(
        options.method, rows, columns, term, work, options.device, latents, options.automatic
    )
    ours = options.priors and term is None
    if chosen.name != "exact" and ours and options.inference == "auto" and work > 1:
        from gpstudio.gp.inference.sparse import SparseByError  # it loads Numba

        return ClassCodes(NoiseModel(typical_scale=0.0)), SparseByError()
    kind, tolerance = type(chosen), ours * thresholds.FINAL_SITE_TOLERANCE
    if kind is Clustered:
        kind, tolerance = StartedOnClusters, SITE_TOLERANCE_PER_ROW * rows
    inference = kind(approximation, options.max_iter_predict, tolerance, chosen.device)
    return Logistic() if laplace else Probit(), inference


def fit_classification(options: ModelOptions, X: Any, y: Indices, weights: Vector) -> list[Model]:
    """One model for all the classes or, without priors, one for each against the rest."""
    rows = prepare(X, y, weights, options, classification=True)
    y = y[weights > 0]
    classes = int(y.max()) + 1
    labels = [y] if options.priors else [(y == k).astype(int) for k in favoured(classes)]
    with one_blas_thread():
        return [_fit(options, rows, each, weights, classes) for each in labels]


def _fit(
    options: ModelOptions,
    rows: TrainingRows,
    y: Indices,
    weights: Vector,
    classes: int,
) -> Model:
    data, of_row = Data.of_labels(rows.Z, y, weights[weights > 0])
    likelihood, inference = label_model(options, len(data.X), data.X.shape[1], classes)
    data = rows.described(data, of_row, 1.0)
    learnt_from, counted = as_evidence(data) if options.priors else (data, data)
    learner, inference = _by_size(options, data, likelihood, inference)
    wide = learner.name != inference.name
    task = ClassificationTask(options, rows, learner, learnt_from, likelihood, wide)
    search, average = _search(task), None

    def final(fit: ClassificationFit) -> FittedGP:
        gp = replace(_on_more_rows(task, fit).gp, inference=inference)
        return gp.finalized(with_input_noise(counted, gp))

    best = search.best
    if options.automatic and options.optimizer and may_average(task, best):
        fits = [best, *fit_members(task, classification_members(task.inputs, best))]
        if wide:  # each member would take as long again on all the rows
            best = min(fits, key=lambda each: each.charged_loss)
        else:
            best, average = averaged(fits, classification_weights(fits), final)
    gp, calibration = final(best), None
    if options.priors:
        calibration = _calibrate(gp, average, learnt_from.weight.sum(), are_trials(data))
    provenance = Provenance(
        options.priors,
        gp.log_likelihood / len(favoured(int(y.max()) + 1)),
        None if options.optimizer is None else search.stretch(),
        search.candidates() if options.automatic and options.optimizer else (),
        tuple(_notes(task, gp)),
    )
    used = row_map(weights > 0, of_row)
    return Model(
        gp,
        best.structure,
        rows.preprocessor,
        calibration,
        used,
        provenance,
        rows.draws,
        average=average,
    )


def _by_size(
    options: ModelOptions, data: Data, likelihood: LabelLikelihood, inference: Inference
) -> tuple[Inference, Inference]:
    """What to learn by, and what to condition by.

    Among many columns, an exact model of a sample learns more than neighbours do from every row.
    """
    free = options.automatic and options.method == "auto" and options.optimizer is not None
    wide, long = data.X.shape[1] > _WIDE_COLUMNS, len(data.X) > _MOST_REFIT_ROWS
    sparse_sites = inference.name != "exact" and not isinstance(likelihood, ClassCodes)
    if not (free and sparse_sites and (wide or long)):
        return inference, inference
    from gpstudio.gp.inference.probed import Probed  # it loads Numba

    how = inference.approximation, inference.max_steps, inference.tolerance
    return StartedOnClusters(*how) if wide else inference, Probed(*how)


def _search(task: ClassificationTask) -> Search[ClassificationFit]:
    options, data = task.options, task.data
    priors = _CODE_PRIORS if isinstance(task.likelihood, ClassCodes) else _PRIORS
    first = Spec(replace(options.first_structure, noise="none"), data, priors)
    if not options.priors:
        textbook = first.with_priors(bias=0.0, enabled=False)
        return Search(task, textbook, thresholds.TEXTBOOK_LABEL_TOLERANCE, restarts=True)
    first = first.on(sample_classes(data, _learning_rows(task)[0]))
    if options.optimizer is None or not options.automatic:
        search = Search(task, first, thresholds.NAMED_LABEL_TOLERANCE, restarts=True)
        blank_inputs(search)
    else:
        first = first.with_priors(scale_sd=thresholds.TIGHT_SCALES)
        search = Search(task, first, thresholds.LABEL_CANDIDATE_TOLERANCE, restarts=False)
        search.run(MOVES)
    return search


def _on_more_rows(task: ClassificationTask, fit: ClassificationFit) -> ClassificationFit:
    """A fit that was chosen on a sample, refitted on as many rows as are worth their time."""
    data = sample_classes(task.data, _learning_rows(task)[1])
    if task.options.optimizer is None or len(data.X) <= len(fit.gp.data.X):
        return fit
    return task.fit(fit.spec.on(with_input_noise(data, fit.gp)), thresholds.LABEL_REFIT_TOLERANCE)


def _learning_rows(task: ClassificationTask) -> tuple[int, int]:
    """The most rows to choose the model on, and to refit its hyperparameters on."""
    shared = isinstance(task.likelihood, ClassCodes)
    latents = 1 if shared else len(favoured(task.data.counts.shape[1]))
    most = task.options.search_rows if task.options.automatic else len(task.data.X)
    if task.inference.name != "exact":
        capped = task.options.automatic and task.options.method == "auto" and not shared
        refit = _MOST_REFIT_ROWS if capped else len(task.data.X)
        return min(round(thresholds.SEARCH_ROWS["vecchia"] / latents**0.5), most), refit
    limits = thresholds.LABEL_SEARCH_ROWS, thresholds.LABEL_REFIT_ROWS
    search, refit = (round(rows / latents ** (1 / 3)) for rows in limits)
    refit = len(task.data.X) if task.inference.device.name == "cuda" else refit
    search = max(search, min(thresholds.ROWS_PER_CLASS * latents, limits[0] // 2))
    refit = round(_WIDE_REFIT_ROWS / latents ** (1 / 3)) if task.wide else min(refit, most)
    return min(search, most), refit


def _calibrate(gp: FittedGP, average: Average | None, rows: float, trials: bool) -> Softmax:
    """Weights say which rows matter most, but in all they tell only as much as so many `rows`."""
    assert isinstance(gp.likelihood, LabelLikelihood)
    data, fitted = gp.data, gp.fitted_parameters
    left_out = _each_trial_left_out if trials and gp.observed.outcomes else FittedGP.left_out
    latent = left_out(gp) if average is None else average.left_out(gp, left_out)
    for member in average.others if average else ():
        fitted += member.weight * (member.gp.fitted_parameters - gp.fitted_parameters)
    scores = gp.likelihood.scores(Gaussian.side_by_side([latent]))
    softmax = fit_softmax(scores, data.y, data.weight * (rows / data.weight.sum()))
    return softmax.tempered(fitted / rows)


def _each_trial_left_out(gp: FittedGP) -> Gaussian:
    """The next trial is likely to repeat an input, and a few inputs left out whole would calibrate
    for guesses that the model never has to make."""
    data, cavities = gp.data, []
    classes = favoured(data.counts.shape[1])
    for k, latent, own in zip(classes, gp.latents, gp.observed.outcomes, strict=True):
        assert latent.sites is not None
        assert latent.left_out is not None
        outcome = np.searchsorted(2 * own.at + (own.y > 0), 2 * data.at + (data.y == k))
        cavities.append(own.cavities(latent.sites, latent.left_out).at(outcome))
    return Gaussian.side_by_side(cavities)


def _notes(task: ClassificationTask, final: FittedGP) -> Iterator[Message]:
    most = _learning_rows(task)[task.options.optimizer is not None]
    sampled, rows = len(sample_classes(task.data, most).X), len(final.data.X)
    if task.options.priors and sampled < rows:
        yield message("classification.sampled", sampled=sampled, rows=rows)
    if not final.converged:
        yield message("model.not-converged")
    if not all(latent.converged for latent in final.latents):
        yield message("classification.unsettled")
