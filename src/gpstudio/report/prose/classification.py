"""The methods and results that only a classification has."""

import numpy as np

from gpstudio.gp.summary import ModelSummary
from gpstudio.report.prose import model, statements
from gpstudio.report.prose.draft import BlockWriter, Draft, Sentence
from gpstudio.report.prose.study_facts import has_replicates
from gpstudio.report.tables.scores import averaging
from gpstudio.study.result import ClassDiagnostics, Tested

_LINKS = {"ep": "probit", "laplace": "logistic", "label-regression": "share"}


def describe_model(draft: Draft) -> None:
    model.prior(draft)
    draft.heading("link")
    summary = draft.result.summary
    options, classes = draft.result.options, len(draft.result.data.classes)
    link = _LINKS[summary.inference]
    draft.write(draft("link.one-vs-rest", classes=classes) if classes > 2 else draft("link.binary"))
    model.define(draft, "likelihood", summary.likelihood_equations)
    if link == "share":
        draft.write(draft("link.label-regression"), role="continued")
        model.gaussian_posterior(draft)
    else:
        probit = draft("link.probit-where") if link == "probit" else None
        approximate = draft(f"posterior.{summary.inference}"), model.approximation(draft)
        draft.write(probit, *approximate, draft("link.latent"), role="continued")
    _probabilities(draft, summary, link)
    draft.write(
        draft("link.weights", column=draft.say.name(options.weight)) if options.weight else None,
        draft("link.balanced") if options.class_weight else None,
        draft("link.replicates") if summary.priors and has_replicates(draft.result) else None,
    )


def _probabilities(draft: Draft, summary: ModelSummary, link: str) -> None:
    several, decision = len(draft.result.data.classes) > 2, draft("link.decision")
    if summary.calibrated:
        form = "softmax" if several else "sigmoid"
        draft.write(draft("link.calibrated"))
        draft.equation(f"eq_{form}", draft(f"link.{link}-score"), draft(f"link.{form}"), decision)
    else:
        draft.write(draft("link.averaged"))
        normalised = draft("link.normalised") if several else None
        draft.equation(f"eq_{link}_prediction", normalised, decision)


def describe_metrics(draft: BlockWriter, result: Tested) -> None:
    bootstrap = draft("validation.bootstrap") if result.test.intervals else None
    draft.write(draft("validation.decisions"))
    averaged = averaging(result, draft.say)
    draft.equation("eq_decisions", draft("validation.decisions-where"), averaged)
    draft.write(draft("validation.probabilities"))
    if len(result.data.classes) == 2:
        draft.equation("eq_scores_binary", draft("validation.binary-where"), bootstrap)
    else:
        draft.equation("eq_scores", draft("validation.where"), bootstrap)


def report_performance(draft: BlockWriter, result: Tested, scores: str) -> None:
    say, checks = draft.say, result.diagnostics
    assert isinstance(checks, ClassDiagnostics)
    counts = {"correct": int(checks.confusion.trace()), "rows": int(checks.confusion.sum())}
    opening: list[Sentence] = [scores, draft("results.correct", **counts)]
    mistakes = checks.confusion - np.diag(checks.confusion.diagonal())
    if mistakes.any():
        true, called = (
            say.name(result.data.classes[k]) for k in divmod(int(mistakes.argmax()), len(mistakes))
        )
        opening.append(draft("results.confused", true=true, called=called, count=mistakes.max()))
    draft.subsection("decisions", opening, "metrics", "per-class", "confusion_matrix")
    draft.present([], "roc_curve", "pr_curve")
    opening = [statements.probabilities(result, say)]
    draft.subsection("probabilities", opening, "calibration_curve", "threshold_curve")
