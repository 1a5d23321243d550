"""The sections on results and explanations."""

from gpstudio.gp.summary import Relevance
from gpstudio.report.formatting import number, percent
from gpstudio.report.prose import statements
from gpstudio.report.prose.draft import Draft, Sentence
from gpstudio.report.tables.explanations import relevance_notes
from gpstudio.report.tables.settings import describe
from gpstudio.report.tasks import task_report
from gpstudio.study.result import Explanations


def write(draft: Draft) -> None:
    draft.heading("results", 1)
    _fitted(draft)
    task_report(draft.result).report_performance(draft)
    _learning_curve(draft)
    if draft.result.comparison is not None:
        verdict = statements.against_baselines(draft.result, draft.say)
        draft.subsection("baselines", [verdict], "baselines", "baseline_comparison")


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
    draft.subsection("fitted", opening, "candidates", "hyperparameters", "scales")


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
    draft.subsection("learning-curve", [change if len(curve.sizes) > 1 else None], "learning_curve")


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
        draft.present([top, *relevance_notes(relevance, say)], "feature_relevance_topN")
    else:
        draft.write(relevance)
    if (found := result.explanations) is None:
        return
    exhibits = ("importance", "permutation_importance", "sobol_indices")
    draft.present([statements.main_inputs(result, say), _variance_share(draft, found)], *exhibits)
    draft.subsection("effects", [], "effect_curves", "effect_surface", "shap_beeswarm")


def _variance_share(draft: Draft, found: Explanations) -> Sentence:
    if (sobol := found.sobol) is None or len(sobol.columns) < 2:
        return None
    first, total = (number(float(index[0]), 1.0) for index in (sobol.first, sobol.total))
    return draft("results.sobol", name=sobol.columns[0], first=first, total=total)
