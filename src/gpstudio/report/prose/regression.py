"""The methods and results that only a regression has."""

import numpy as np

from gpstudio.gp.summary import ModelSummary, Structure
from gpstudio.report.formatting import brief, number, percent
from gpstudio.report.prose import model, statements
from gpstudio.report.prose.draft import BlockWriter, Draft, Sentence
from gpstudio.report.prose.study_facts import has_replicates
from gpstudio.study.result import RegressionPredictions, StudyResult, Tested


def describe_model(draft: Draft) -> None:
    result, summary = draft.result, draft.result.summary
    structure = summary.structure
    positive = structure.transform == "sqrt" and result.data.y[result.split.train].min() > 0
    additive_noise = structure.likelihood in ("gaussian", "censored")
    transform = draft(f"prior.{structure.transform if additive_noise else 'log-link'}")
    model.prior(draft, transform, draft("prior.positive") if positive else None)
    draft.heading("posterior")
    model.define(draft, "likelihood", summary.likelihood_equations)
    if summary.inference == "gaussian":
        draft.write(*_noise(draft, structure), draft("posterior.gaussian"), role="continued")
        noisy = None if structure.noise == "none" else draft("posterior.observation")
        model.gaussian_posterior(draft, noisy)
    else:
        approximate = draft(f"posterior.{summary.inference}"), model.approximation(draft)
        draft.write(*_noise(draft, structure), *approximate, draft("link.latent"), role="continued")
    draft.write(
        draft("posterior.doubt") if summary.hyperparameter_doubt else None,
        draft(f"posterior.{_intervals(summary)}"),
        None if structure.transform == "identity" else draft("posterior.back-transformed"),
        None if summary.target_range is None else _range(draft, *summary.target_range),
    )


def _intervals(summary: ModelSummary) -> str:
    if not summary.calibrated:
        return "quantiles"
    return "calibrated" if summary.hyperparameter_doubt else "widened"


def _range(draft: Draft, low: float | None, high: float | None) -> Sentence:
    ends = {
        key: draft.say.amount(brief(end))
        for key, end in {"low": low, "high": high}.items()
        if end is not None
    }
    return draft(f"posterior.range-{'-'.join(ends)}", **ends) if ends else None


def _noise(draft: Draft, structure: Structure) -> list[Sentence]:
    options = draft.result.options
    kind = "column" if structure.noise == "known" and options.noise_std else structure.noise
    return [
        draft(
            f"noise.{kind}", column=draft.say.name(options.noise_std), variance=f"{options.alpha:g}"
        ),
        draft("noise.weights", column=draft.say.name(options.weight)) if options.weight else None,
        draft("noise.new-rows") if options.weight or options.noise_std else None,
        draft("noise.robust") if structure.robust else None,
        draft("noise.replicates") if has_replicates(draft.result) else None,
    ]


def describe_metrics(draft: BlockWriter, result: Tested) -> None:
    bootstrap = draft("validation.bootstrap") if result.test.intervals else None
    draft.write(draft("validation.errors"))
    draft.equation("eq_errors")
    mape = draft("validation.mape") if "mape" in result.test.metrics else None
    draft.equation("eq_r2", draft("validation.errors-where"), mape)
    draft.write(draft("validation.intervals"), bootstrap)


def report_performance(draft: BlockWriter, result: Tested, scores: str) -> None:
    say, test, predictions = draft.say, result.test.metrics, result.test.predictions
    assert isinstance(predictions, RegressionPredictions)
    draft.subsection("accuracy", [scores], "metrics", "pred_vs_true", "true_vs_pred_line")
    residuals = predictions.residual[predictions.measured]
    errors = np.abs(residuals)
    facts = {"mean": residuals.mean(), "median": np.median(errors), "most": errors.max()}
    shown = {key: say.amount(number(value, errors.max())) for key, value in facts.items()}
    draft.present([draft("results.residuals", **shown)], "residuals_hist", "residuals_vs_pred")
    opening: list[Sentence] = [statements.intervals(result, say)]
    if {"coverage", "width"} <= test.keys():
        shown = {"coverage": percent(test["coverage"]), "width": say.amount(number(test["width"]))}
        opening.append(
            draft(
                f"results.{'test-intervals' if isinstance(result, StudyResult) else 'width'}",
                **shown,
            )
        )
    draft.subsection(
        "intervals", opening, "prediction_interval", "interval_coverage", "residuals_qq"
    )
