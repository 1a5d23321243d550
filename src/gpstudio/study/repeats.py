"""Repeating the test split, to show how much the test metrics owe to the rows drawn."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from gpstudio.preprocessing.groups import RowGroups
from gpstudio.study.baselines import Lineup, fit_baselines
from gpstudio.study.evaluation import evaluate
from gpstudio.study.parallel import Job
from gpstudio.study.result import GP, Metrics, RepeatedSplits, Split, StudyResult
from gpstudio.study.splits import split_rows
from gpstudio.study.task import Task


def repeat_jobs(task: Task, related: RowGroups, lineup: Lineup) -> list[Job]:
    """One job for each split after the study's own: the split that the next seed would draw."""
    seeds = _seeds(task.options.seed, task.options.repeats)[1:]
    reseeded = (replace(task, options=task.options.changed(seed=seed)) for seed in seeds)
    return [
        partial(_score_split, each, split_rows(each, None, related), lineup) for each in reseeded
    ]


def _seeds(first: int, count: int) -> tuple[int, ...]:
    return tuple((first + step) % 2**32 for step in range(count))


def _score_split(task: Task, split: Split, lineup: Lineup) -> dict[str, Metrics]:
    test = task.take(split.test)
    scores = {GP: evaluate(task, test.predict(task.take(split.train).fit())).metrics}
    others = {} if task.options.quick else fit_baselines(task, (split.train, split.test), lineup)
    return scores | {name: test.point_metrics(points) for name, points in others.items()}


def repeated_splits(result: StudyResult, later: Sequence[dict[str, Metrics]]) -> RepeatedSplits:
    baselines = result.comparison.baselines if result.comparison else ()
    first = {GP: result.test.metrics} | {baseline.name: baseline.test for baseline in baselines}
    return RepeatedSplits(
        _seeds(result.options.seed, 1 + len(later)),
        {name: tuple(scores[name] for scores in (first, *later)) for name in first},
    )
