"""The sentences that state a study's main results, in its summary and again in its text."""

from gpstudio.gp.summary import Relevance
from gpstudio.report.formatting import number, percent, typical_size
from gpstudio.report.translation import Translator
from gpstudio.study.result import (
    LEVEL,
    ClassDiagnostics,
    Estimate,
    Explanations,
    RegressionDiagnostics,
    StudyResult,
)

_LEADING = ("r2", "rmse", "mae", "accuracy", "f1", "auc")  # each task has three of them
_LEADING_IF_LOPSIDED = ("recall", "precision", "auc", "accuracy")  # accuracy would flatter
_MAIN_INPUTS = 3


def leading_scores(result: StudyResult) -> dict[str, str]:
    """The test metrics that a reader asks for first."""
    metrics = result.test.metrics
    lopsided = _found(result, "poor-recall") or _found(result, "class-imbalance")
    leading = _LEADING_IF_LOPSIDED if lopsided else _LEADING
    return {key: number(metrics[key]) for key in leading if key in metrics}


def accuracy(result: StudyResult, say: Translator) -> str:
    test, cv, leading = result.test, result.cv, leading_scores(result)
    scores = [_score(result, key, value, say) for key, value in leading.items()]
    first = next(iter(leading))
    if first in test.intervals:
        scores[0] = say.qualified(scores[0], _range(test.intervals[first], say))
    rows = len(test.predictions.rows)
    tested = say(
        f"headline.{'test' if rows > 1 else 'test-row'}", rows=rows, scores=say.series(scores)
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


def _score(result: StudyResult, metric: str, value: str, say: Translator) -> str:
    averaged = len(result.data.classes) > 2 and metric != "accuracy"
    name = say.lower(say.metric(metric))
    return say("headline.macro-score" if averaged else "headline.score", metric=name, value=value)


def _cross_validated(result: StudyResult, metric: str, say: Translator) -> str:
    cv = result.cv
    if metric == "r2" and _found(result, "small-folds"):
        return say("headline.cv-pooled", value=number(cv.pooled.metrics[metric]))
    mean = cv.mean[metric]
    if metric not in cv.std:
        return number(mean)
    return say("headline.cv-spread", mean=number(mean), std=number(cv.std[metric], mean))


def _found(result: StudyResult, code: str) -> bool:
    return any(finding.code == code for finding in result.findings)


def intervals(result: StudyResult, say: Translator) -> str:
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
    grid = say(
        "headline.intervals.levels",
        columns=list(between.columns),
        rmse=number(between.metrics["rmse"]),
        usual=number(result.cv.pooled.metrics["rmse"]),
        observed=percent(between.coverage.at_level.value),
    )
    return say.sentences(verdict, grid)


def probabilities(result: StudyResult, say: Translator) -> str:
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
    # A loss or a tie is told even where the baseline with the lowest loss was clearly beaten.
    gravest_first = ("gp-worse", "tie", "gp-better")
    best = min(
        (comparison.best, *comparison.baselines), key=lambda b: gravest_first.index(b.verdict)
    )
    gap = best.difference
    if best.verdict == "gp-worse":
        gap = Estimate(-gap.value, -gap.high, -gap.low)
    return say(
        f"headline.baselines.{best.verdict}",
        count=len(comparison.baselines),
        rival=say.lower(say(f"study.baseline.{best.name}")),
        metric=say.within(say.metric(comparison.metric)),
        difference=number(gap.value, _size(gap)),
        range=_range(gap, say),
    )


def main_inputs(result: StudyResult, say: Translator) -> str:
    for code in ("no-signal", "too-few-to-say", "repeats-only"):
        if _found(result, code):
            return say(f"headline.inputs.{code}")
    if len(result.data.features) == 1:
        return say("headline.inputs.only", name=result.data.features[0])
    if result.explanations is not None:
        return _by_permutation(result.explanations, say)
    relevance = result.summary.relevance
    if not isinstance(relevance, Relevance):
        return say.sentences(relevance)
    leading = list(zip(relevance.names, relevance.shares, strict=True))[:_MAIN_INPUTS]
    named = [say.qualified(name, percent(share)) for name, share in leading if share >= 0.01]
    key = "components" if relevance.by_component else "relevance"
    return say(f"headline.inputs.{key}", inputs=named)


def _by_permutation(found: Explanations, say: Translator) -> str:
    shuffled = found.permutation
    lines = zip(shuffled.columns, shuffled.mean, shuffled.std, strict=True)
    # An increase within the scatter of the shuffles, or a sliver of the largest, is no evidence.
    least = 0.01 * shuffled.mean.max()
    clear = [(name, mean) for name, mean, std in lines if mean > max(std, least, 0)]
    named = [
        say.qualified(name, say("headline.inputs.rise", value=number(mean)))
        for name, mean in clear[:_MAIN_INPUTS]
    ]
    key = "permutation" if named else "unclear"
    return say(
        f"headline.inputs.{key}", inputs=named, metric=say.within(say.metric(shuffled.metric))
    )


def _size(estimate: Estimate) -> float:
    return typical_size([estimate.low, estimate.high])


def _range(estimate: Estimate, say: Translator) -> str:
    size = _size(estimate)
    return say("headline.range", low=number(estimate.low, size), high=number(estimate.high, size))


def _share_range(estimate: Estimate, say: Translator) -> str:
    return say("headline.range", low=percent(estimate.low), high=percent(estimate.high))
