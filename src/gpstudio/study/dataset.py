"""From a table and the options to the rows, inputs and target that a study uses."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from gpstudio.errors import GPStudioError
from gpstudio.locales import Message, message
from gpstudio.options import StudyOptions, flag
from gpstudio.preprocessing import MistypedCell, mistyped_cells
from gpstudio.study.classification import ClassificationTask
from gpstudio.study.grouping import Grouping, group_rows
from gpstudio.study.regression import RegressionTask
from gpstudio.study.result import Dataset, Flags, Integers
from gpstudio.study.roles import ROLES, RoleColumns
from gpstudio.study.splits import require_both_sides
from gpstudio.study.target import Target, TargetColumn, read_target
from gpstudio.study.task import Task
from gpstudio.tables import Table, choose_inputs, find_column
from gpstudio.tables.table import kind_of

MIN_ROWS = 10


@dataclass(frozen=True)
class ColumnChoice:
    """The target, the inputs and the other columns, spelt as the table spells them."""

    target: str
    features: tuple[str, ...]
    roles: dict[str, str]  # option name -> column
    left_out: tuple[tuple[str, Message], ...]
    identifiers: tuple[str, ...]  # left out because they only name or number the rows
    warnings: tuple[Message, ...]  # about inputs that may be outputs


@dataclass(frozen=True)
class PreparedData:
    data: Dataset
    task: Task
    given_test: Flags | None  # the user's own split, if there is one
    notes: tuple[Message, ...]
    columns: ColumnChoice
    grouping: Grouping


def choose_columns(table: Table, options: StudyOptions) -> ColumnChoice:
    names = list(table.frame.columns)
    target = find_column(names, options.target[0])
    roles = {
        role: find_column(names, wanted)
        for role in ROLES
        if (wanted := getattr(options, role)) is not None
    }
    for role, column in roles.items():
        if column == target:
            raise GPStudioError("study.column.is-target", option=flag(role), column=column)
    table.require(roles.values())
    asked = {find_column(names, name) for name in options.features}
    # Time is an input like any other. A column with another role is one only on request.
    aside = {column: role for role, column in roles.items() if role != "time"}
    aside = {column: role for column, role in aside.items() if column not in asked}
    inputs = choose_inputs(
        table,
        target,
        features=options.features or None,
        exclude=[*options.exclude, *aside],
        categorical=options.categorical,
    )
    reasons = {entry.name: entry.message for entry in inputs.left_out}
    for column, role in aside.items():
        reasons[column] = message("study.note.role", column=column, option=flag(role))
    ids = tuple(e.name for e in inputs.left_out if e.reason in ("row-number", "identifier"))
    return ColumnChoice(target, inputs.names, roles, tuple(reasons.items()), ids, inputs.warnings)


def prepare(
    table: Table, test_table: Table | None, columns: ColumnChoice, options: StudyOptions
) -> PreparedData:
    frame, source_rows, external = _stack(table, test_table)
    known = frame[columns.target].notna().to_numpy()
    weightless = known & ~external & _weightless(frame, columns)
    used = known & ~weightless
    frame, source_rows, own = frame[used].reset_index(drop=True), source_rows[used], ~external[used]
    if own.sum() < MIN_ROWS:
        raise GPStudioError(
            "study.too-few-weighted" if weightless.any() else "study.too-few-rows",
            rows=int(own.sum()),
            column=columns.target,
            needed=MIN_ROWS,
        )
    roles = RoleColumns(frame, source_rows, own, columns.roles)
    given_test = _given_test(roles, test_table is not None)
    learned = own if given_test is None else ~given_test
    tables = [table] if test_table is None else [table, test_table]
    column = _target_column(tables, columns.target, used, roles)
    target = read_target(column, options, learned)
    frame[columns.target] = column.written
    data = Dataset(
        frame,
        source_rows,
        columns.target,
        columns.features,
        target.task,
        target.y,
        tuple(str(label) for label in target.labels),
        target.positive,
        int((~known).sum()),
        columns.left_out,
        censored=target.censored,
        mistyped=_mistyped(frame[list(columns.features)], target, learned),
    )
    X = data.inputs()
    others = frame.drop(columns=[columns.target, *columns.roles.values(), *table.parts])
    grouping = group_rows(X, others, roles, learned, options)
    task = _task_type(target, roles)(
        options=options,
        rows=np.arange(len(frame)),
        X=X,
        y=target.y,
        design_points=grouping.design_points,
        groups=grouping.groups,
        weights=roles.amounts("weight"),
    )
    set_aside = {"no-target": data.rows_without_target, "no-weight": int(weightless.sum())}
    notes = tuple(message(f"study.note.{why}", count=n) for why, n in set_aside.items() if n)
    notes = target.notes + grouping.notes + notes
    return PreparedData(data, task, given_test, notes, columns, grouping)


def _task_type(target: Target, roles: RoleColumns) -> Callable[..., Task]:
    if target.task == "classification":
        classes = tuple(target.labels.tolist())
        return partial(ClassificationTask, classes=classes, positive=target.positive)
    noise_std = roles.amounts("noise_std")
    return partial(
        RegressionTask, noise_std=noise_std, censored=target.censored, target_range=target.range
    )


def _target_column(tables: list[Table], name: str, used: Flags, roles: RoleColumns) -> TargetColumn:
    sides = [each.censored.get(name, np.zeros(len(each.frame), np.int8)) for each in tables]
    censored = np.concatenate(sides)[used]
    values, percent = roles.frame[name], name in tables[0].percent
    if not censored.any():
        return TargetColumn(values, values, None, percent, roles.row_name)
    written = pd.concat([each.with_limits()[name] for each in tables])[used]
    return TargetColumn(values, written.reset_index(drop=True), censored, percent, roles.row_name)


def _mistyped(X: pd.DataFrame, target: Target, learned: Flags) -> tuple[MistypedCell, ...]:
    """Found before the split, or one may fall among the test rows and decide the score.

    The user's own test rows stay as they are. A slip there shows as an extrapolation.
    """
    rows, y = np.flatnonzero(learned), target.y[learned] if target.task == "regression" else None
    found = mistyped_cells(X if learned.all() else X[learned], y)
    return tuple(replace(cell, row=int(rows[cell.row])) for cell in found)


def _given_test(roles: RoleColumns, from_file: bool) -> Flags | None:
    is_test = ~roles.own if from_file else roles.test_rows()
    if is_test is None:
        return None
    if from_file and not is_test.any():
        raise GPStudioError("study.split.no-test-target")
    require_both_sides(int((~is_test).sum()), int(is_test.sum()))
    roles.refuse_crossing(is_test)
    return is_test


def _weightless(frame: pd.DataFrame, columns: ColumnChoice) -> Flags:
    if "weight" not in columns.roles:
        return np.zeros(len(frame), dtype=bool)
    return np.asarray(frame[columns.roles["weight"]] == 0)


def _stack(table: Table, test_table: Table | None) -> tuple[pd.DataFrame, Integers, Flags]:
    if test_table is None:
        return table.frame, table.source_rows, np.zeros(len(table.frame), dtype=bool)
    shared = [name for name in table.frame.columns if name in test_table.frame.columns]
    frame = pd.concat([table.frame, test_table.frame[shared]], ignore_index=True)
    for name in shared:
        if kind_of(table.frame[name]) == "category" and frame[name].dtype == object:
            frame[name] = frame[name].map(str, na_action="ignore")  # True here, "True" there
    source_rows = np.concatenate([table.source_rows, test_table.source_rows])
    return frame, source_rows, np.arange(len(frame)) >= len(table.frame)
