"""The sentences that state a study's main results, in its summary and again in its text."""

from collections.abc import Iterator

from gpstudio.gp.summary import Relevance
from gpstudio.report.formatting import number, percent, typical_size
from gpstudio.report.translation import Translator
from gpstudio.study.explanations import acting_inputs
from gpstudio.study.result import (
    KERNELS,
    LEVEL,
    Baseline,
    ClassDiagnostics,
    Comparison,
    Estimate,
    Explanations,
    RegressionDiagnostics,
    StudyResult,
    Tested,
)

_LEADING = ("r2", "rmse", "mae", "accuracy", "f1", "auc")  # each task has three of them
_LEADING_IF_LOPSIDED = ("recall", "precision", "auc", "accuracy")  # accuracy would flatter
_MAIN_INPUTS = 3


def leading_scores(result: Tested) -> dict[str, str]:
    """The test metrics that a reader asks for first."""
    metrics = result.test.metrics
    lopsided = _found(result, "poor-recall") or _found(result, "class-imbalance")
    leading = _LEADING_IF_LOPSIDED if lopsided else _LEADING
    return {key: number(metrics[key]) for key in leading if key in metrics}


def test_scores(result: Tested, say: Translator) -> str:
    """The leading metrics in a row, the first with its interval."""
    leading, intervals = leading_scores(result), result.test.intervals
    scores = [_score(result, key, value, say) for key, value in leading.items()]
    if (first := next(iter(leading))) in intervals:
        scores[0] = say.qualified(scores[0], _range(intervals[first], say))
    return say.series(scores)


def accuracy(result: StudyResult, say: Translator) -> str:
    cv, first, rows = result.cv, next(iter(leading_scores(result))), len(result.split.test)
    tested = say(
        f"headline.{'test' if rows > 1 else 'test-row'}", rows=rows, scores=test_scores(result, say)
    )
    if (question := result.split.question) != "new-rows":
        tested = say.sentences(say(f"headline.question.{question}"), tested)
    if first not in cv.mean:
        return tested
    value = _cross_validated(result, first, say)
    key = "headline.cv-sampled" if cv.sampling.sampled else "headline.cv"
    return say.sentences(
        tested, say(key, metric=say.lower(say.metric(first)), value=value, rows=cv.sampling.used)
    )


def _score(result: Tested, metric: str, value: str, say: Translator) -> str:
    averaged = len(result.data.classes) > 2 and metric != "accuracy"
    name, value = say.lower(say.metric(metric)), say.metric_amount(metric, value)
    return say("headline.macro-score" if averaged else "headline.score", metric=name, value=value)


def _cross_validated(result: StudyResult, metric: str, say: Translator) -> str:
    cv = result.cv
    if metric == "r2" and _found(result, "small-folds"):
        return say("headline.cv-pooled", value=number(cv.pooled.metrics[metric]))
    mean = cv.mean[metric]
    if metric not in cv.std:
        return number(mean)
    return say("headline.cv-spread", mean=number(mean), std=number(cv.std[metric], mean))


def _found(result: Tested, code: str) -> bool:
    return isinstance(result, StudyResult) and any(each.code == code for each in result.findings)


def without_signal(result: StudyResult) -> str | None:
    """The code of the finding, if any, by which the explanations mean little."""
    codes = ("no-signal", "too-few-to-say", "repeats-only")
    return next((code for code in codes if _found(result, code)), None)


def intervals(result: Tested, say: Translator) -> str:
    assert isinstance(result.diagnostics, RegressionDiagnostics)
    found = result.diagnostics.coverage
    verdict = say(
        f"headline.intervals.{_judged(found.verdict, found.at_level, LEVEL)}",
        rows=found.rows,
        observed=percent(found.at_level.value),
        range=_share_range(found.at_level, say),
    )
    if (between := result.diagnostics.interpolation) is None:
        return verdict
    assert isinstance(result, StudyResult)
    grid = say(
        "headline.intervals.levels",
        columns=say.spaced(say.listed(say.stems(between.columns))),
        rmse=say.amount(number(between.metrics["rmse"])),
        usual=say.amount(number(result.cv.pooled.metrics["rmse"])),
        observed=percent(between.coverage.at_level.value),
    )
    return say.sentences(verdict, grid)


def probabilities(result: Tested, say: Translator) -> str:
    checks = result.diagnostics
    assert isinstance(checks, ClassDiagnostics)
    return say(
        f"headline.probabilities.{_judged(checks.verdict, checks.hit_rate, checks.confidence)}",
        confidence=percent(checks.confidence),
        observed=percent(checks.hit_rate.value),
        range=_share_range(checks.hit_rate, say),
    )


def _judged(verdict: str, observed: Estimate, promised: float) -> str:
    """The verdict, or "close" where the gap is measurable but too small to matter."""
    return (
        "close" if verdict == "hold" and not observed.low <= promised <= observed.high else verdict
    )


def against_baselines(result: StudyResult, say: Translator) -> str:
    if (comparison := result.comparison) is None:
        return say("headline.baselines.skipped")
    best, others = comparison.best, [b for b in comparison.baselines if b.name not in KERNELS]
    gap = best.difference
    if best.verdict == "gp-worse":
        gap = Estimate(-gap.value, -gap.high, -gap.low)
    verdict = say(
        f"headline.baselines.{best.verdict}",
        count=len(others),
        rival=say.model_within(best.name),
        metric=say.within(say.metric(comparison.metric)),
        difference=say.metric_change(comparison.metric, number(gap.value, _size(gap))),
        range=_range(gap, say),
    )
    return say.sentences(
        verdict,
        *_by_verdict([b for b in others if b is not best], "also", say, ("gp-worse", "tie")),
    )


def against_kernels(comparison: Comparison, say: Translator) -> str:
    kernels = [each for each in comparison.baselines if each.name in KERNELS]
    return say.sentences(*_by_verdict(kernels, "kernels", say, ("gp-better", "tie", "gp-worse")))


def _by_verdict(
    baselines: list[Baseline], key: str, say: Translator, verdicts: tuple[str, ...]
) -> Iterator[str]:
    for verdict in verdicts:
        names = [b.name for b in baselines if b.verdict == verdict]
        worded = [say(f"report.kernel.{n}") if n in KERNELS else say.model_within(n) for n in names]
        if names:
            yield say(
                f"headline.baselines.{key}-{verdict}",
                models=say.spaced(say.listed([w.strip() for w in worded])),
            )


def main_inputs(result: StudyResult, say: Translator) -> str:
    if code := without_signal(result):
        return say(f"headline.inputs.{code}")
    if len(result.data.features) == 1:
        return say("headline.inputs.only", name=say.name(result.data.features[0]))
    if result.explanations is not None:
        return _by_permutation(result, result.explanations, say)
    relevance = result.summary.relevance
    if not isinstance(relevance, Relevance):
        return say.sentences(relevance)
    leading = list(zip(say.stems(relevance.names), relevance.shares, strict=True))[:_MAIN_INPUTS]
    named = [say.qualified(name, percent(share)) for name, share in leading if share >= 0.01]
    key = "components" if relevance.by_component else "relevance"
    return say(f"headline.inputs.{key}", inputs=named)


def _by_permutation(result: StudyResult, found: Explanations, say: Translator) -> str:
    shuffled = found.permutation
    lines = zip(say.stems(shuffled.columns), shuffled.mean, shuffled.std, strict=True)
    # An increase within the scatter of the shuffles, or a sliver of the largest, is no evidence.
    least = 0.01 * shuffled.mean.max()
    acting = say.stems(acting_inputs(found.shap, result.summary))
    clear = [(n, mean) for n, mean, std in lines if mean > max(std, least, 0) and n in acting]
    named = [
        say.qualified(
            name,
            say("headline.inputs.rise", value=say.metric_change(shuffled.metric, number(mean))),
        )
        for name, mean in clear[:_MAIN_INPUTS]
    ]
    key = "permutation" if named else "unclear"
    return say(
        f"headline.inputs.{key}",
        inputs=say.spaced(say.listed(named)),
        metric=say.within(say.metric(shuffled.metric)),
    )


def _size(estimate: Estimate) -> float:
    return typical_size([estimate.low, estimate.high])


def _range(estimate: Estimate, say: Translator) -> str:
    size = _size(estimate)
    return say("headline.range", low=number(estimate.low, size), high=number(estimate.high, size))


def _share_range(estimate: Estimate, say: Translator) -> str:
    return say("headline.range", low=percent(estimate.low), high=percent(estimate.high))
