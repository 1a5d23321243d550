"""Scoring predictions, with bootstrap intervals."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from gpstudio.study.metrics import Scorer, unweighted
from gpstudio.study.result import (
    LEVEL,
    Estimate,
    Evaluation,
    Floats,
    Integers,
    Metrics,
    Predictions,
)
from gpstudio.study.task import FEWEST_GROUPS, Task

_MOST_RESAMPLES, _FEWEST_RESAMPLES = 1000, 200
_RESAMPLED_CELLS = 4_000_000  # resamples × rows × classes, within those limits
_BLOCK_CELLS = 500_000


def evaluate(task: Task, predictions: Predictions, *, bootstrap: bool = False) -> Evaluation:
    """Score predictions of rows of the whole `task`."""
    scorer = partial(task.take(predictions.rows).scores, predictions)
    if not bootstrap or task.count_groups(predictions.rows) < FEWEST_GROUPS:
        return Evaluation(predictions, unweighted(scorer, len(predictions.rows)), {})
    metrics, intervals = with_intervals(scorer, task, predictions.rows)
    # With every row right, so is every resample. That is no reason to claim certainty.
    informative = {name: found for name, found in intervals.items() if found.low < found.high}
    return Evaluation(predictions, metrics, informative)


def with_intervals(
    scorer: Scorer, task: Task, rows: Integers
) -> tuple[Metrics, dict[str, Estimate]]:
    """Percentile intervals. Whole groups are drawn, since their rows are not independent."""
    metrics = unweighted(scorer, len(rows))
    groups, distinct = pd.factorize(task.groups[rows])
    if len(distinct) < 2:
        return metrics, {}
    blocks = [scorer(counts) for counts in _resamples(groups, task)]
    intervals = {}
    for name, value in metrics.items():
        values = np.concatenate([block[name] for block in blocks])
        low, high = np.quantile(values[np.isfinite(values)], [(1 - LEVEL) / 2, (1 + LEVEL) / 2])
        intervals[name] = Estimate(value, float(low), float(high))
    return metrics, intervals


def _resamples(groups: Integers, task: Task) -> Iterator[Floats]:
    random, count = task.random("bootstrap"), groups.max() + 1
    affordable = _RESAMPLED_CELLS // (len(groups) * max(1, len(task.classes) - 1))
    total = min(max(affordable, _FEWEST_RESAMPLES), _MOST_RESAMPLES)
    step = max(1, _BLOCK_CELLS // len(groups))
    for start in range(0, total, step):
        draws = random.integers(count, size=(min(step, total - start), count))
        yield np.array([np.bincount(row, minlength=count) for row in draws], dtype=float)[:, groups]
