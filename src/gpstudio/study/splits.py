"""The test split and the cross-validation folds that the options ask for."""

import math
from dataclasses import replace
from fractions import Fraction
from typing import Literal

import numpy as np

from gpstudio.errors import GPStudioError
from gpstudio.locales import message
from gpstudio.preprocessing.groups import RowGroups
from gpstudio.study import partition
from gpstudio.study.partition import Parts
from gpstudio.study.result import Flags, Integers, Question, Split
from gpstudio.study.task import MIN_GROUPS, Task

MIN_TRAIN_ROWS = 5
MAX_LEAVE_ONE_OUT = 1000
_FEW_REPEATS = 0.9  # with more groups per row than this, a new row is simply a new combination


def split_rows(task: Task, given_test: Flags | None, related: RowGroups) -> Split:
    _require_groups(task)
    split = _drawn_split(task, related) if given_test is None else _given_split(task, given_test)
    require_both_sides(len(split.train), len(split.test))
    split = replace(split, question=_question(task, split, related))
    # Time, groups or the user may part rows that a random split keeps together.
    if seen := count_seen(task.design_points, split):
        said = message("study.split.seen", split=split.description, count=seen)
        return replace(split, description=said)
    return split


def count_seen(labels: Integers, split: Split) -> int:
    """How many test rows share their label with a training row."""
    return int(np.isin(labels[split.test], labels[split.train]).sum())


def _question(task: Task, split: Split, related: RowGroups) -> Question:
    if task.options.time or task.options.group:
        return "later" if task.options.time else "new-groups"
    if 2 * count_seen(related.labels, split) > len(split.test):
        return "repeats"
    return "new-inputs" if related.count <= _FEW_REPEATS * len(task) else "new-rows"


def require_both_sides(train: int, test: int) -> None:
    if train < MIN_TRAIN_ROWS or not test:
        raise GPStudioError("study.split.lopsided", train=train, test=test, needed=MIN_TRAIN_ROWS)


def _drawn_split(task: Task, related: RowGroups) -> Split:
    options = task.options
    # As a float, 100 × 0.07 is just above 7.
    wanted = math.ceil(len(task) * Fraction(str(options.test_size)))
    scheme: Literal["random", "group", "time"]
    if options.time:
        scheme, (train, test) = "time", partition.hold_out_latest(task.groups, wanted)
    else:
        scheme = "group" if options.group else "random"
        random = task.random("split")
        train, test = partition.hold_out(task.groups, task.strata, wanted, random)
    stratified = bool(task.classes) and scheme != "time"
    description = message(
        f"study.split.{'stratified' if stratified and scheme == 'random' else scheme}",
        train=len(train),
        test=len(test),
        seed=options.seed,
        column=options.time or options.group,
    )
    if (
        scheme == "random"
        and options.keep_together != "none"
        and task.design_points.max() + 1 < len(task)
    ):
        description = message("study.split.twins", split=description)
    if scheme == "random" and options.keep_together == "auto":
        if related.near_copies:
            description = message("study.split.near-copies", split=description)
        if related.codes:
            description = message("study.split.codes", split=description, columns=related.codes)
    if len(test) != wanted:
        description = message("study.split.nearest", split=description, wanted=wanted)
    return Split(scheme, train, test, stratified, description)


def _given_split(task: Task, is_test: Flags) -> Split:
    options, train, test = task.options, np.flatnonzero(~is_test), np.flatnonzero(is_test)
    scheme: Literal["column", "file"] = "column" if options.split_column else "file"
    description = message(
        f"study.split.{scheme}", train=len(train), test=len(test), column=options.split_column
    )
    return Split(scheme, train, test, False, description)


def _require_groups(task: Task) -> None:
    if (count := len(np.unique(task.groups))) < MIN_GROUPS:
        column = task.options.time or task.options.group
        key = "study.split.few-groups" if column else "study.split.few-settings"
        raise GPStudioError(key, count=count, column=column, needed=MIN_GROUPS)
    task.check_splittable()


def k_folds(task: Task, repeat: int = 1) -> list[Parts]:
    count = task.options.cv_folds
    if task.options.time:
        return _usable(task, partition.forward_folds(task.groups, count))
    random = task.random(f"folds {repeat}")
    return _usable(task, partition.k_folds(task.groups, task.strata, count, random))


def leave_one_out_folds(task: Task) -> list[Parts]:
    if (count := len(np.unique(task.groups))) > MAX_LEAVE_ONE_OUT:
        raise GPStudioError("study.split.too-many-folds", count=count, limit=MAX_LEAVE_ONE_OUT)
    return _usable(task, partition.group_folds(task.groups, task.strata))


def _usable(task: Task, folds: list[Parts]) -> list[Parts]:
    usable = [fold for fold in folds if task.can_train(fold[0])]
    if not usable:
        raise GPStudioError("study.split.no-folds", rows=len(task))
    return usable
