"""The GP against the baselines, row by row on the same held-out rows."""

from collections.abc import Sequence
from functools import partial
from typing import Literal

import numpy as np
from scipy.special import stdtrit

from gpstudio.locales import message
from gpstudio.study.baselines import Lineup, fit_baselines, rows_learned
from gpstudio.study.diagnostics import Z_AT_LEVEL
from gpstudio.study.evaluation import with_intervals
from gpstudio.study.metrics import Scores, across_folds
from gpstudio.study.parallel import Job
from gpstudio.study.result import (
    LEVEL,
    Baseline,
    Comparison,
    Estimate,
    Floats,
    Integers,
    Metrics,
    Predictions,
    Split,
    pool,
)
from gpstudio.study.task import Task
from gpstudio.study.validation import Folds


def baseline_jobs(task: Task, split: Split, folds: Folds, lineup: Lineup) -> list[Job]:
    """The test split, then each fold. A full comparison also predicts the training rows."""
    scored = np.concatenate([split.test, split.train]) if lineup else split.test
    return [
        partial(fit_baselines, task, (split.train, scored), lineup),
        *(partial(fit_baselines, folds.task, parts, lineup) for parts in folds.parts),
    ]


def compare(
    task: Task,
    train: Integers,
    gp: Sequence[Predictions],
    baseline_points: Sequence[dict[str, Floats]],
) -> Comparison:
    """`gp` and `baseline_points` both hold the test split, then each fold."""
    tested, (whole, *on_folds) = len(gp[0].rows), baseline_points
    on_train = {name: points[tested:] for name, points in whole.items() if len(points) > tested}
    baseline_points = [{name: points[:tested] for name, points in whole.items()}, *on_folds]
    gp_loss, differences = _paired(task, gp, baseline_points)
    rows, scope = len(np.unique(pool(gp).rows)), "paired"
    if task.judges_test_alone(gp[0].rows) and not _beaten(differences):
        # Many good folds must not hide a loss on new data.
        on_test = _paired(task, gp[:1], baseline_points[:1])
        if _beaten(on_test[1]):
            (gp_loss, differences), rows, scope = on_test, len(gp[0].rows), "on-test"
    baselines = tuple(
        Baseline(
            name,
            _cv_metrics(task, gp[1:], [part[name] for part in baseline_points[1:]]),
            task.take(gp[0].rows).point_metrics(baseline_points[0][name]),
            rows_learned(name, len(train)),
            differences[name],
            _verdict(differences[name]),
            task.take(train).point_metrics(on_train[name]) if on_train else {},
            baseline_points[0][name],
        )
        for name in differences
    )
    metric = message(f"study.loss.{task.loss_metric}")
    description = message(f"study.comparison.{scope}", metric=metric, rows=rows)
    if (fewest := min(baseline.train_rows for baseline in baselines)) < len(train):
        description = message("study.comparison.capped", comparison=description, rows=fewest)
    return Comparison(task.loss_metric, rows, gp_loss, baselines, description)


def _paired(
    task: Task, gp: Sequence[Predictions], baseline_points: Sequence[dict[str, Floats]]
) -> tuple[float, dict[str, Estimate]]:
    """The GP's loss, and how far each baseline's lies above it."""
    held_out = pool(gp)
    loss = task.take(held_out.rows).loss
    points = {
        name: np.concatenate([part[name] for part in baseline_points])
        for name in baseline_points[0]
    }

    def losses(counts: Floats) -> Scores:
        own = loss(held_out.points, counts)
        return {"gp": own} | {n: loss(p, counts) - own for n, p in points.items()}

    values, intervals = with_intervals(losses, task, held_out.rows)
    groups = task.count_groups(held_out.rows)
    return values["gp"], {n: _widened(intervals[n], groups) for n in points}


def _widened(found: Estimate, groups: int) -> Estimate:
    """A percentile interval is as wide as a normal one. On few groups, Student's is right."""
    factor = (
        float(stdtrit(groups - 1, (1 + LEVEL) / 2)) / Z_AT_LEVEL * (groups / (groups - 1)) ** 0.5
    )
    low, high = (found.value + factor * (end - found.value) for end in (found.low, found.high))
    return Estimate(found.value, low, high)


def _beaten(differences: dict[str, Estimate]) -> bool:
    return any(_verdict(difference) == "gp-worse" for difference in differences.values())


def _cv_metrics(task: Task, folds: Sequence[Predictions], points: list[Floats]) -> Metrics:
    if task.options.leave_one_out:
        return task.take(pool(folds).rows).point_metrics(np.concatenate(points))
    pairs = zip(folds, points, strict=True)
    return across_folds([task.take(f.rows).point_metrics(part) for f, part in pairs])[0]


def _verdict(difference: Estimate) -> Literal["gp-better", "tie", "gp-worse"]:
    return "gp-better" if difference.low > 0 else "gp-worse" if difference.high < 0 else "tie"
