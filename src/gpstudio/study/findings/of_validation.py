"""Limits of the split and the folds, which a reader of the metrics should know."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from gpstudio.study.findings.context import LISTED, CheckContext, finding, sentence
from gpstudio.study.result import Finding, Severity
from gpstudio.study.splits import count_seen
from gpstudio.tables.names import some

_NEW_COMBINATIONS = 0.02  # the share of ordinary rows that the joint distance flags
SMALL_TEST = 20
SMALL_FOLD = 6  # distinct settings


def extrapolation(context: CheckContext) -> Iterator[Finding]:
    result, task, split = context.result, context.task, context.result.split
    if not result.test.predictions.extrapolated.any():
        return
    found = result.model.preprocessor_.extrapolation(task.X.take(split.test))
    # The split itself makes every test row's sample code, or group, a new one.
    unseen = [*context.prepared.grouping.related.codes, context.prepared.columns.roles.get("group")]
    at_fault = found.at_fault & ~pd.Index(found.names).isin(unseen)
    flags = at_fault.any(axis=1)
    if not (count := int(flags.sum())):
        return
    # In a random split, a row is the largest or smallest of each column now and then.
    in_range = (1 - 2 / (task.count_groups(split.train) + 1)) ** len(result.data.features)
    by_chance = 1 - in_range * (1 - _NEW_COMBINATIONS)
    groups = task.count_groups(split.test)
    as_many = bdtrc(math.ceil(count * groups / len(flags)) - 1, groups, by_chance)
    often = at_fault.sum(axis=0)
    columns = [found.names[j] for j in np.argsort(-often, kind="stable") if often[j]]
    facts = {"count": count, "rows": len(flags), "columns": columns[:100]}
    words = {"columns": some(columns, LISTED)}
    unusual = count >= 0.1 * len(flags) and as_many < 1e-4
    case = "expected" if as_many > 0.05 else ""
    yield finding("extrapolation", "warning" if unusual else "note", facts, case=case, words=words)


def related_rows(context: CheckContext) -> Iterator[Finding]:
    """Near-copies, or repeats of one sample: kept together, or parted by the split."""
    related, split = context.prepared.grouping.related, context.result.split
    if related.only_copies:
        return
    crossing = count_seen(related.labels, split)
    facts = {
        "near_copies": related.near_copies,
        "columns": list(related.codes),
        "groups": related.count,
        "rows": len(context.task),
        "crossing": crossing,
    }
    case = "codes" if related.codes else "near-copies"
    words = {"related": sentence(f"findings.related-rows.{case}", facts)}
    if not crossing:
        yield finding("related-rows", "note", facts, case="together", words=words)
    else:
        # Forecasting a known patient's next visit is a fair question.
        flatters = 10 * crossing >= len(split.test) and split.scheme != "time"
        severity: Severity = "warning" if flatters else "note"
        yield finding("related-rows", severity, facts, case="crossing", words=words)


def sampled_evaluation(context: CheckContext) -> Iterator[Finding]:
    cv, curve = context.result.cv.sampling, context.result.learning_curve.sampling
    if cv.sampled or curve.sampled:
        facts = {"cv_rows": cv.used, "curve_rows": curve.used, "rows": cv.available}
        yield finding("sampled-evaluation", "note", facts)


def small_test_set(context: CheckContext) -> Iterator[Finding]:
    if (rows := len(context.result.split.test)) < SMALL_TEST:
        yield finding("small-test-set", "note", {"rows": rows})


def small_folds(context: CheckContext) -> Iterator[Finding]:
    """R² divides by a fold's own variance, which a few rows can make as small as they like."""
    cv, design_points = context.result.cv, context.task.design_points
    if "r2" not in cv.std:
        return
    fewest = min(len(np.unique(design_points[f.evaluation.predictions.rows])) for f in cv.folds)
    mean, pooled = cv.mean["r2"], cv.pooled.metrics["r2"]
    if fewest < SMALL_FOLD and abs(mean - pooled) > 0.05:
        yield finding("small-folds", "note", {"settings": fewest, "mean": mean, "pooled": pooled})
