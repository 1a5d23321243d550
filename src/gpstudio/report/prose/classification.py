"""The methods and results that only a classification has."""

from gpstudio.gp.summary import ModelSummary
from gpstudio.report.prose import model, statements
from gpstudio.report.prose.draft import Draft, Sentence
from gpstudio.report.prose.study_facts import has_replicates
from gpstudio.report.tables.scores import averaging
from gpstudio.study.result import ClassDiagnostics

_LINKS = {"ep": "probit", "laplace": "logistic", "label-regression": "share"}


def describe_model(draft: Draft) -> None:
    model.prior(draft)
    draft.heading("link")
    summary = draft.result.summary
    options, classes = draft.result.options, len(draft.result.data.classes)
    link = _LINKS[summary.inference]
    draft.write(
        draft("link.one-vs-rest", classes=classes) if classes > 2 else draft("link.binary"),
        draft(f"link.{summary.inference}"),
    )
    if link == "share":
        model.gaussian_posterior(draft)
    else:
        approximate = (
            draft(f"link.{link}-where"),
            model.approximation(draft),
            draft("link.latent"),
        )
        draft.equation(f"eq_{link}", *approximate)
    _probabilities(draft, summary, link)
    draft.write(
        draft("link.weights", column=options.weight) if options.weight else None,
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


def describe_metrics(draft: Draft, bootstrap: Sentence) -> None:
    draft.write(draft("validation.decisions"))
    averaged = averaging(draft.result, draft.say)
    draft.equation("eq_decisions", draft("validation.decisions-where"), averaged)
    draft.write(draft("validation.probabilities"))
    if len(draft.result.data.classes) == 2:
        draft.equation("eq_scores_binary", draft("validation.binary-where"), bootstrap)
    else:
        draft.equation("eq_scores", draft("validation.where"), bootstrap)


def report_performance(draft: Draft) -> None:
    result, say, checks = draft.result, draft.say, draft.result.diagnostics
    assert isinstance(checks, ClassDiagnostics)
    counts = {"correct": int(checks.confusion.trace()), "rows": int(checks.confusion.sum())}
    opening: list[Sentence] = [statements.accuracy(result, say), draft("results.correct", **counts)]
    draft.subsection("decisions", opening, "metrics", "per-class", "confusion_matrix")
    draft.present([], "roc_curve", "pr_curve")
    opening = [statements.probabilities(result, say)]
    draft.subsection("probabilities", opening, "calibration_curve", "threshold_curve")
