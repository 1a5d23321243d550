"""Whether the model predicts anything, and whether the held-out rows are enough to say."""

import math
from collections.abc import Iterator

import numpy as np
from scipy.special import fdtrc

from gpstudio.locales import message
from gpstudio.study.diagnostics import proportion
from gpstudio.study.evaluation import evaluate
from gpstudio.study.findings.context import LISTED, CheckContext, finding, sentence
from gpstudio.study.result import (
    ClassPredictions,
    Estimate,
    Evaluation,
    Finding,
    Integers,
    Severity,
)
from gpstudio.study.task import Task
from gpstudio.tables.names import some
from gpstudio.tables.table import kind_of

POOR_RECALL = 0.5
_FEWEST_JUDGED = 8  # held-out rows; fewer may all come out right, or all wrong, by luck
_FACTOR_LEVELS = 20  # a number with more distinct values is measured, not set
_REPEATS_P, _REPEATS_SHARE = 1e-3, 0.1


def signal(context: CheckContext) -> Iterator[Finding]:
    """Tell "no signal" from "too few rows to say", and a new combination from a repeat."""
    result, task, skill = context.result, context.task, context.task.skill
    together = evaluate(task, context.held_out, bootstrap=True)
    # Folds of a sample can miss what the final model finds, and so can those before a test set.
    alone = result.cv.sampling.sampled or task.judges_test_alone(result.split.test)
    judged = (together, result.cv.pooled, *([result.test] if alone else []))
    scores = [score for each in judged if (score := _score(each, task)) is not None]
    if not scores or any(s.low > skill.chance and s.value > skill.negligible for s in scores):
        return
    score, rows = scores[0], task.count_groups(task.rows)
    facts = {"metric": skill.metric, "value": score.value, "low": score.low, "high": score.high}
    said = sentence(
        "findings.skill",
        facts
        | {
            "subject": message(f"findings.subject.{result.split.question}"),
            "metric": message(f"study.metric.{skill.metric}"),
            "range": sentence("findings.range", facts) if score.low < score.high else "",
            "chance": skill.chance,
        },
    )
    low = score.high < skill.weak or score.value < (skill.chance + skill.weak) / 2
    absent = low and rows * task.balance >= _rows_needed(task)
    related = context.prepared.grouping.related
    repeats = _repeats(task, related.labels) if result.split.question == "new-inputs" else None
    if repeats is not None and related.only_copies and (not absent or _is_factorial(task)):
        yield finding("repeats-only", "note", facts | repeats, words={"skill": said})
    elif absent:
        case = "repeats" if repeats else ""
        words = {"skill": said}
        yield finding("no-signal", "serious", facts | (repeats or {}), case=case, words=words)
    else:
        yield finding("too-few-to-say", "note", facts | {"samples": rows}, words={"skill": said})


def _score(evaluation: Evaluation, task: Task) -> Estimate | None:
    metric = task.skill.metric
    if metric not in evaluation.metrics or len(evaluation.predictions.rows) < _FEWEST_JUDGED:
        return None
    return evaluation.intervals.get(metric) or Estimate(*[evaluation.metrics[metric]] * 3)


def _rows_needed(task: Task) -> int:
    """On fewer independent rows, a model often fails to find even a strong, smooth relation."""
    return 25 + 3 * len(task.X.columns)


def _repeats(task: Task, labels: Integers) -> dict[str, float] | None:
    """A one-way analysis of variance between the sets of repeats, if it shows that they differ.

    Classes are coded one column each (Light & Margolin, 1971).
    """
    Y, sizes = task.target_matrix, np.bincount(labels)
    means = np.column_stack([np.bincount(labels, column) for column in Y.T]) / sizes[:, None]
    within, total = ((Y - means[labels]) ** 2).sum(), ((Y - Y.mean(axis=0)) ** 2).sum()
    between_dof, within_dof = len(sizes) - 1, len(Y) - len(sizes)
    if within <= 1e-20 * total:  # mere copies, which agree whatever the truth
        return None
    ratio = (total - within) / between_dof / (within / within_dof)
    columns = max(1, Y.shape[1] - 1)
    p = float(fdtrc(between_dof * columns, within_dof * columns, ratio))
    share = float(1 - within / within_dof / (total / (len(Y) - 1)))
    found = {"combinations": len(sizes), "share": share, "p": max(p, 1e-300)}
    return found if p < _REPEATS_P and share > _REPEATS_SHARE else None


def _is_factorial(task: Task) -> bool:
    """Whether the rows are a designed experiment that has tried most of its combinations."""
    levels = task.X.nunique()
    set_by_hand = all(
        kind_of(task.X[name]) == "category" or count <= _FACTOR_LEVELS
        for name, count in levels.items()
    )
    return set_by_hand and math.prod(levels.tolist()) <= 2 * (task.design_points.max() + 1)


def gap_between_test_and_folds(context: CheckContext) -> Iterator[Finding]:
    """The test rows and the folds tell different stories."""
    result, skill = context.result, context.task.skill
    evaluations = (result.test, result.cv.pooled)
    if any(skill.metric not in each.metrics for each in evaluations):
        return
    test, cv = (each.metrics[skill.metric] for each in evaluations)
    if abs(test - cv) < skill.gap or max(test, cv) < skill.weak:
        return
    bounds = [each.intervals.get(skill.metric) for each in evaluations]
    apart = bool(bounds[0] and bounds[1]) and max(b.low for b in bounds if b) > min(
        b.high for b in bounds if b
    )
    # Folds learn from fewer rows, which on a small table or a sample explains a better test score.
    enough = len(result.split.test) >= _FEWEST_JUDGED and not result.cv.sampling.sampled
    severity: Severity = "warning" if enough and (apart or cv < skill.weak) else "note"
    facts = {"metric": skill.metric, "test": test, "cv": cv, "rows": len(result.split.test)}
    drawn = result.split.scheme in ("random", "group")
    words = {"metric": message(f"study.metric.{skill.metric}")}
    yield finding("test-cv-gap", severity, facts, case="" if drawn else "chosen", words=words)


def poor_recall(context: CheckContext) -> Iterator[Finding]:
    """Classes of which the model misses most, among all held-out rows or the test rows alone."""
    for scope, rows in (("held-out", context.held_out), ("test", context.result.test.predictions)):
        if not isinstance(rows, ClassPredictions):
            return
        missed, sure = [], False
        for k, label in enumerate(context.result.data.classes):
            hits = rows.predicted[rows.truth == k] == k
            if len(hits) >= 5 and hits.mean() < POOR_RECALL:
                missed.append({"label": label, "missed": int((~hits).sum()), "rows": len(hits)})
                recall = proportion(hits, context.task.groups[rows.rows[rows.truth == k]])
                sure |= scope == "held-out" and recall.high < 0.7
        if missed:
            words = {
                "classes": some((sentence("findings.missed", each) for each in missed), LISTED),
                "scope": message(f"findings.scope.{scope}"),
            }
            facts = {"scope": scope, "classes": missed[:100]}
            yield finding("poor-recall", "warning" if sure else "note", facts, words=words)
            return
