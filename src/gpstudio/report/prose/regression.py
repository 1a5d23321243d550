"""The methods and results that only a regression has."""

from gpstudio.gp.summary import Structure
from gpstudio.report.formatting import number, percent
from gpstudio.report.prose import model, statements
from gpstudio.report.prose.draft import Draft, Sentence
from gpstudio.report.prose.study_facts import has_replicates


def describe_model(draft: Draft) -> None:
    result, summary = draft.result, draft.result.summary
    structure = summary.structure
    positive = structure.transform == "sqrt" and result.data.y[result.split.train].min() > 0
    transform = draft(f"prior.{structure.transform}")
    model.prior(draft, transform, draft("prior.positive") if positive else None)
    draft.heading("posterior")
    draft.write(*_noise(draft, structure), draft("posterior.gaussian"))
    model.gaussian_posterior(
        draft, None if structure.noise == "none" else draft("posterior.observation")
    )
    draft.write(
        draft("posterior.calibrated" if summary.calibrated else "posterior.quantiles"),
        None if structure.transform == "identity" else draft("posterior.back-transformed"),
    )


def _noise(draft: Draft, structure: Structure) -> list[Sentence]:
    options = draft.result.options
    kind = "column" if structure.noise == "known" and options.noise_std else structure.noise
    return [
        draft(f"noise.{kind}", column=options.noise_std, variance=f"{options.alpha:g}"),
        draft("noise.weights", column=options.weight) if options.weight else None,
        draft("noise.new-rows") if options.weight or options.noise_std else None,
        draft("noise.robust") if structure.robust else None,
        draft("noise.replicates") if has_replicates(draft.result) else None,
    ]


def describe_metrics(draft: Draft, bootstrap: Sentence) -> None:
    draft.write(draft("validation.errors"))
    draft.equation("eq_errors")
    mape = draft("validation.mape") if "mape" in draft.result.test.metrics else None
    draft.equation("eq_r2", draft("validation.errors-where"), mape)
    draft.write(draft("validation.intervals"), bootstrap)


def report_performance(draft: Draft) -> None:
    result, say = draft.result, draft.say
    scores = statements.accuracy(result, say)
    draft.subsection("accuracy", [scores], "metrics", "pred_vs_true", "true_vs_pred_line")
    draft.present([], "residuals_hist", "residuals_vs_pred")
    test = result.test.metrics
    opening: list[Sentence] = [statements.intervals(result, say)]
    if {"coverage", "width"} <= test.keys():
        shown = {"coverage": percent(test["coverage"]), "width": number(test["width"])}
        opening.append(draft("results.test-intervals", **shown))
    exhibits = ("interval_coverage", "residuals_qq", "prediction_interval")
    draft.subsection("intervals", opening, *exhibits)
