"""The GP against the baselines, row by row on the same held-out rows."""

from collections.abc import Sequence
from functools import partial
from typing import Literal

import numpy as np
from scipy.special import stdtrit

from gpstudio.locales import message
from gpstudio.study.baselines import rows_learned, try_baselines
from gpstudio.study.diagnostics import Z_AT_LEVEL
from gpstudio.study.fitting import points_of, pool
from gpstudio.study.metrics import Scores, across_folds, loss, point_metrics, with_intervals
from gpstudio.study.parallel import Job
from gpstudio.study.problem import Problem
from gpstudio.study.result import (
    LEVEL,
    Baseline,
    Comparison,
    Estimate,
    Floats,
    Metrics,
    Predictions,
    Split,
)
from gpstudio.study.validation import Folds


def baseline_jobs(problem: Problem, split: Split, folds: Folds) -> list[Job]:
    """The test split, then each fold."""
    return [
        partial(try_baselines, problem, (split.train, split.test)),
        *(partial(try_baselines, folds.problem, parts) for parts in folds.parts),
    ]


def compare(
    problem: Problem,
    train_rows: int,
    gp: Sequence[Predictions],
    rivals: Sequence[dict[str, Floats]],
) -> Comparison:
    """`gp` and `rivals` both hold the test split, then each fold."""
    gp_loss, differences = _paired(problem, gp, rivals)
    rows, scope = len(np.unique(pool(gp).rows)), "paired"
    if problem.tests_apart(gp[0].rows) and not _beaten(differences):
        # Many good folds must not hide a loss on new data.
        on_test = _paired(problem, gp[:1], rivals[:1])
        if _beaten(on_test[1]):
            (gp_loss, differences), rows, scope = on_test, len(gp[0].rows), "on-test"
    baselines = tuple(
        Baseline(
            name,
            _cv_metrics(problem, gp[1:], [part[name] for part in rivals[1:]]),
            point_metrics(gp[0].truth, rivals[0][name], problem.positive),
            rows_learned(name, train_rows),
            differences[name],
            _verdict(differences[name]),
        )
        for name in differences
    )
    metric = message(f"study.loss.{problem.loss}")
    description = message(f"study.comparison.{scope}", metric=metric, rows=rows)
    if (fewest := min(baseline.train_rows for baseline in baselines)) < train_rows:
        description = message("study.comparison.capped", comparison=description, rows=fewest)
    best = min(baselines, key=lambda baseline: baseline.difference.value)
    return Comparison(problem.loss, rows, gp_loss, baselines, best, description)


def _paired(
    problem: Problem, gp: Sequence[Predictions], rivals: Sequence[dict[str, Floats]]
) -> tuple[float, dict[str, Estimate]]:
    """The GP's loss, and how far each baseline's lies above it."""
    held_out = pool(gp)
    points = {name: np.concatenate([part[name] for part in rivals]) for name in rivals[0]}

    def losses(counts: Floats) -> Scores:
        own = loss(held_out.truth, points_of(held_out), counts)
        return {"gp": own} | {n: loss(held_out.truth, p, counts) - own for n, p in points.items()}

    values, intervals = with_intervals(losses, problem, held_out.rows)
    units = problem.count_units(held_out.rows)
    return values["gp"], {n: _widened(intervals[n], units) for n in points}


def _widened(found: Estimate, units: int) -> Estimate:
    """A percentile interval is as wide as a normal one. On few units, Student's is right."""
    factor = float(stdtrit(units - 1, (1 + LEVEL) / 2)) / Z_AT_LEVEL * (units / (units - 1)) ** 0.5
    low, high = (found.value + factor * (end - found.value) for end in (found.low, found.high))
    return Estimate(found.value, low, high)


def _beaten(differences: dict[str, Estimate]) -> bool:
    return any(_verdict(difference) == "gp-worse" for difference in differences.values())


def _cv_metrics(problem: Problem, folds: Sequence[Predictions], points: list[Floats]) -> Metrics:
    if problem.options.leave_one_out:
        return point_metrics(pool(folds).truth, np.concatenate(points), problem.positive)
    pairs = zip(folds, points, strict=True)
    return across_folds([point_metrics(f.truth, part, problem.positive) for f, part in pairs])[0]


def _verdict(difference: Estimate) -> Literal["gp-better", "tie", "gp-worse"]:
    return "gp-better" if difference.low > 0 else "gp-worse" if difference.high < 0 else "tie"
