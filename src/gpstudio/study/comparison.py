"""The GP against the baselines, row by row on the same held-out rows."""

from collections.abc import Sequence
from functools import partial
from typing import Literal

import numpy as np

from gpstudio.locales import message
from gpstudio.study.baselines import baseline_names, rows_learned, try_baselines
from gpstudio.study.fitting import points_of, pool
from gpstudio.study.metrics import Scores, across_folds, loss, point_metrics, with_intervals
from gpstudio.study.parallel import Job
from gpstudio.study.problem import Problem
from gpstudio.study.result import (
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
    held_out = pool(gp)
    names = baseline_names(problem)
    points = {name: np.concatenate([part[name] for part in rivals]) for name in names}

    def losses(counts: Floats) -> Scores:
        own = loss(held_out.truth, points_of(held_out), counts)
        return {"gp": own} | {n: loss(held_out.truth, points[n], counts) - own for n in names}

    values, differences = with_intervals(losses, problem, held_out.rows)
    baselines = tuple(
        Baseline(
            name,
            _cv_metrics(problem, gp[1:], [part[name] for part in rivals[1:]]),
            point_metrics(gp[0].truth, rivals[0][name], problem.positive),
            rows_learned(name, train_rows),
            differences[name],
            _verdict(differences[name]),
        )
        for name in names
    )
    rows = len(np.unique(held_out.rows))
    metric = message(f"study.loss.{problem.loss}")
    description = message("study.comparison.paired", metric=metric, rows=rows)
    if (fewest := min(baseline.train_rows for baseline in baselines)) < train_rows:
        description = message("study.comparison.capped", comparison=description, rows=fewest)
    best = min(baselines, key=lambda baseline: baseline.difference.value)
    return Comparison(problem.loss, rows, values["gp"], baselines, best, description)


def _cv_metrics(problem: Problem, folds: Sequence[Predictions], points: list[Floats]) -> Metrics:
    if problem.options.leave_one_out:
        return point_metrics(pool(folds).truth, np.concatenate(points), problem.positive)
    pairs = zip(folds, points, strict=True)
    return across_folds([point_metrics(f.truth, part, problem.positive) for f, part in pairs])[0]


def _verdict(difference: Estimate) -> Literal["gp-better", "tie", "gp-worse"]:
    return "gp-better" if difference.low > 0 else "gp-worse" if difference.high < 0 else "tie"
