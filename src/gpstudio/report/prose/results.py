"""The results and explanations. Every statement is a number of the study's, or its verdict."""

from gpstudio.estimators.summary import Relevance
from gpstudio.report import headline
from gpstudio.report.formatting import number, percent
from gpstudio.report.prose.draft import Draft, Sentence
from gpstudio.report.tables.explanations import relevance_notes
from gpstudio.report.tables.settings import describe
from gpstudio.study.result import ClassDiagnostics, Explanations


def write(draft: Draft) -> None:
    draft.heading("results", 1)
    _fitted(draft)
    if isinstance(draft.result.diagnostics, ClassDiagnostics):
        _decisions(draft, draft.result.diagnostics)
    else:
        _errors(draft)
    _learning_curve(draft)
    if draft.result.comparison is not None:
        verdict = headline.against_baselines(draft.result, draft.say)
        _subsection(draft, "baselines", [verdict], "baselines", "baseline_comparison")


def _subsection(draft: Draft, heading: str, opening: list[Sentence], *exhibits: str) -> None:
    draft.heading(heading)
    _presenting(draft, opening, *exhibits)


def _presenting(draft: Draft, opening: list[Sentence], *exhibits: str) -> None:
    draft.write(*opening, *map(draft.pointing, exhibits))
    draft.show(*exhibits)


def _fitted(draft: Draft) -> None:
    summary, classes = draft.result.summary, len(draft.result.data.classes)
    task = {0: "regression", 2: "binary"}.get(classes, "multiclass")
    structure = draft.say.lower(describe(summary.structure, draft.say))
    likelihood = number(summary.log_marginal_likelihood)
    in_methods = {"large.by-error", *(note.key for note in draft.result.model.preprocessor_.notes)}
    opening: list[Sentence] = [
        draft("results.chosen" if summary.candidates else "results.fitted", structure=structure),
        draft(f"results.{task}-likelihood", rows=summary.rows, value=likelihood),
        draft("results.jitter", jitter=number(summary.jitter)) if summary.jitter else None,
        *(note for note in summary.notes if note.key not in in_methods),
    ]
    _subsection(draft, "fitted", opening, "candidates", "hyperparameters", "scales")


def _errors(draft: Draft) -> None:
    result, say = draft.result, draft.say
    scores = headline.accuracy(result, say)
    _subsection(draft, "accuracy", [scores], "metrics", "pred_vs_true", "true_vs_pred_line")
    _presenting(draft, [], "residuals_hist", "residuals_vs_pred")
    test = result.test.metrics
    opening: list[Sentence] = [headline.uncertainty(result, say)]
    if {"coverage", "width"} <= test.keys():
        shown = {"coverage": percent(test["coverage"]), "width": number(test["width"])}
        opening.append(draft("results.test-intervals", **shown))
    exhibits = ("interval_coverage", "residuals_qq", "prediction_interval")
    _subsection(draft, "intervals", opening, *exhibits)


def _decisions(draft: Draft, checks: ClassDiagnostics) -> None:
    result, say = draft.result, draft.say
    counts = {"correct": int(checks.confusion.trace()), "rows": int(checks.confusion.sum())}
    opening: list[Sentence] = [headline.accuracy(result, say), draft("results.correct", **counts)]
    _subsection(draft, "decisions", opening, "metrics", "per-class", "confusion_matrix")
    _presenting(draft, [], "roc_curve", "pr_curve")
    opening = [headline.uncertainty(result, say)]
    _subsection(draft, "probabilities", opening, "calibration_curve", "threshold_curve")


def _learning_curve(draft: Draft) -> None:
    curve, say = draft.result.learning_curve, draft.say
    change = draft(
        "results.learning",
        metric=say.within(say.metric(curve.metric)),
        fewest=curve.sizes[0],
        most=curve.sizes[-1],
        first=number(curve.validation_mean[0]),
        last=number(curve.validation_mean[-1]),
    )
    _subsection(
        draft, "learning-curve", [change if len(curve.sizes) > 1 else None], "learning_curve"
    )


def explain(draft: Draft) -> None:
    result, say = draft.result, draft.say
    draft.heading("explanations", 1)
    draft.heading("importance")
    relevance = result.summary.relevance
    if isinstance(relevance, Relevance):
        leader = {"name": relevance.names[0], "share": percent(relevance.shares[0])}
        top = draft(
            "results.relevance" if relevance.names[1:] else "results.lone-relevance", **leader
        )
        _presenting(draft, [top, *relevance_notes(relevance, say)], "feature_relevance_topN")
    else:
        draft.write(relevance)
    if (found := result.explanations) is None:
        return
    exhibits = ("importance", "permutation_importance", "sobol_indices")
    _presenting(
        draft, [headline.main_inputs(result, say), _variance_share(draft, found)], *exhibits
    )
    _subsection(draft, "effects", [], "effect_curves", "effect_surface", "shap_beeswarm")


def _variance_share(draft: Draft, found: Explanations) -> Sentence:
    if (sobol := found.sobol) is None or len(sobol.columns) < 2:
        return None
    first, total = (number(float(index[0]), 1.0) for index in (sobol.first, sobol.total))
    return draft("results.sobol", name=sobol.columns[0], first=first, total=total)
