"""The section on results."""

from gpstudio.report.formatting import number
from gpstudio.report.prose import clinical, comparison, related, statements
from gpstudio.report.prose.draft import Draft, Sentence
from gpstudio.report.tables.settings import describe
from gpstudio.report.tasks import task_report


def write(draft: Draft) -> None:
    result = draft.result
    _fitted(draft)
    task_report(result).report_performance(draft, result, statements.accuracy(result, draft.say))
    draft.present([], "applicability_domain")
    clinical.report(draft, result.clinical)
    related.report(draft)
    _learning_curve(draft)
    comparison.report(draft)


def _fitted(draft: Draft) -> None:
    summary, classes = draft.result.summary, len(draft.result.data.classes)
    task = {0: "regression", 2: "binary"}.get(classes, "multiclass")
    structure = draft.say.lower(describe(summary.structure, draft.say))
    likelihood = number(summary.log_marginal_likelihood)
    told_elsewhere = {
        "large.by-error",
        "model.idle-columns",
        "model.assumed-range-both",
        "model.assumed-range-low",
        *(note.key for note in draft.result.model.preprocessor_.notes),
    }
    form = "averaged" if summary.members else "chosen" if summary.candidates else "fitted"
    opening: list[Sentence] = [
        draft(f"results.{form}", structure=structure, count=len(summary.members)),
        draft(f"results.{task}-likelihood", rows=summary.rows, value=likelihood),
        draft("results.jitter", jitter=number(summary.jitter)) if summary.jitter else None,
        *(note for note in summary.notes if note.key not in told_elsewhere),
    ]
    draft.subsection("fitted", opening, "candidates", "members", "hyperparameters", "scales")


def _learning_curve(draft: Draft) -> None:
    curve, say = draft.result.learning_curve, draft.say
    change = draft(
        "results.learning",
        metric=say.within(say.metric(curve.metric)),
        fewest=curve.sizes[0],
        most=curve.sizes[-1],
        first=say.metric_amount(curve.metric, number(curve.validation_mean[0])),
        last=say.metric_amount(curve.metric, number(curve.validation_mean[-1])),
    )
    draft.subsection("learning-curve", [change if len(curve.sizes) > 1 else None], "learning_curve")
