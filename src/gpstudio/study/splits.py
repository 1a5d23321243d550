"""The test split and the cross-validation folds that the options ask for."""

import math
from dataclasses import replace
from fractions import Fraction
from typing import Literal

import numpy as np

from gpstudio.errors import GPStudioError
from gpstudio.locales import Message, message
from gpstudio.study import partition
from gpstudio.study.partition import Parts
from gpstudio.study.problem import Problem
from gpstudio.study.result import Flags, Integers, Split
from gpstudio.tables.names import some

MIN_TRAIN_ROWS = 5
MIN_FOLD_ROWS = 3  # to train on
MIN_UNITS = 3
MAX_LEAVE_ONE_OUT = 1000


def split_rows(problem: Problem, given_test: Flags | None) -> Split:
    _require_units(problem)
    split = _drawn_split(problem) if given_test is None else _given_split(problem, given_test)
    require_both_sides(len(split.train), len(split.test))
    if not can_train(problem, split.train):
        raise GPStudioError("study.split.one-class", label=_labels(problem, split.train)[0])
    # Time, groups or the user may part rows that a random split keeps together.
    if seen := int(np.isin(problem.settings[split.test], problem.settings[split.train]).sum()):
        said = message("study.split.seen", split=split.description, count=seen)
        return replace(split, description=said)
    return split


def require_both_sides(train: int, test: int) -> None:
    if train < MIN_TRAIN_ROWS or not test:
        raise GPStudioError("study.split.lopsided", train=train, test=test, needed=MIN_TRAIN_ROWS)


def _drawn_split(problem: Problem) -> Split:
    options = problem.options
    # As a float, 100 × 0.07 is just above 7.
    wanted = math.ceil(len(problem) * Fraction(str(options.test_size)))
    scheme: Literal["random", "group", "time"]
    if options.time:
        scheme, (train, test) = "time", partition.hold_out_latest(problem.units, wanted)
    else:
        scheme = "group" if options.group else "random"
        random = problem.random("split")
        train, test = partition.hold_out(problem.units, problem.strata, wanted, random)
    stratified = problem.classifies and scheme != "time"
    description = message(
        f"study.split.{'stratified' if stratified and scheme == 'random' else scheme}",
        train=len(train),
        test=len(test),
        seed=options.seed,
        column=options.time or options.group,
    )
    if scheme == "random" and len(np.unique(problem.units)) < len(problem):
        description = message("study.split.twins", split=description)
    if len(test) != wanted:
        description = message("study.split.nearest", split=description, wanted=wanted)
    return Split(scheme, train, test, stratified, description)


def _given_split(problem: Problem, is_test: Flags) -> Split:
    options, train, test = problem.options, np.flatnonzero(~is_test), np.flatnonzero(is_test)
    scheme: Literal["column", "file"] = "column" if options.split_column else "file"
    description = message(
        f"study.split.{scheme}", train=len(train), test=len(test), column=options.split_column
    )
    return Split(scheme, train, test, False, description)


def _require_units(problem: Problem) -> None:
    if (count := len(np.unique(problem.units))) < MIN_UNITS:
        column = problem.options.time or problem.options.group
        key = "study.split.few-groups" if column else "study.split.few-settings"
        raise GPStudioError(key, count=count, column=column, needed=MIN_UNITS)
    if problem.classifies:
        pairs = np.unique(np.column_stack([problem.y, problem.units]), axis=0)
        scarce = np.bincount(pairs[:, 0]) < MIN_UNITS
        if (~scarce).sum() < 2:
            labels = some(str(label) for label in problem.labels[scarce])
            raise GPStudioError("study.split.few-of-class", labels=labels, needed=MIN_UNITS)


def can_train(problem: Problem, rows: Integers) -> bool:
    varied = not problem.classifies or len(_labels(problem, rows)) > 1
    return len(rows) >= MIN_FOLD_ROWS and varied


def _labels(problem: Problem, rows: Integers) -> list[str]:
    return [str(label) for label in problem.labels[np.unique(problem.y[rows])]]


def class_notes(problem: Problem, split: Split) -> tuple[Message, ...]:
    """Name the classes that one side of the split lacks."""
    if not problem.classifies:
        return ()
    train, test = set(_labels(problem, split.train)), set(_labels(problem, split.test))
    absent = {"untested": train - test, "untrained": test - train}
    return tuple(
        message(f"study.note.{key}", labels=some(sorted(labels)))
        for key, labels in absent.items()
        if labels
    )


def k_folds(problem: Problem, repeat: int = 1) -> list[Parts]:
    count = problem.options.cv_folds
    if problem.options.time:
        return _usable(problem, partition.forward_folds(problem.units, count))
    random = problem.random(f"folds {repeat}")
    return _usable(problem, partition.k_folds(problem.units, problem.strata, count, random))


def leave_one_out_folds(problem: Problem) -> list[Parts]:
    if (count := len(np.unique(problem.units))) > MAX_LEAVE_ONE_OUT:
        raise GPStudioError("study.split.too-many-folds", count=count, limit=MAX_LEAVE_ONE_OUT)
    return _usable(problem, partition.unit_folds(problem.units, problem.strata))


def _usable(problem: Problem, folds: list[Parts]) -> list[Parts]:
    usable = [fold for fold in folds if can_train(problem, fold[0])]
    if not usable:
        raise GPStudioError("study.split.no-folds", rows=len(problem))
    return usable
