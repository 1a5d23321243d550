"""From a table and the options to the rows, inputs and target that a study uses."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from gpstudio.errors import GPStudioError
from gpstudio.locales import Message, message
from gpstudio.options import StudyOptions
from gpstudio.preprocessing import MistypedCell, mistyped_cells
from gpstudio.study.classification import ClassificationTask
from gpstudio.study.columns import MIN_ROWS, ColumnChoice
from gpstudio.study.grouping import Grouping, group_rows
from gpstudio.study.regression import RegressionTask
from gpstudio.study.related import RelatedRows
from gpstudio.study.related_columns import related_rows, related_values
from gpstudio.study.result import Dataset, Flags, Integers
from gpstudio.study.roles import RoleColumns
from gpstudio.study.splits import require_both_sides
from gpstudio.study.target import Target, TargetColumn, read_target
from gpstudio.study.task import Task
from gpstudio.tables import Table
from gpstudio.tables.fidelity import looks_like_levels, rows_at_level
from gpstudio.tables.table import kind_of


@dataclass(frozen=True)
class PreparedData:
    data: Dataset
    task: Task
    given_test: Flags | None  # the user's own split, if there is one
    notes: tuple[Message, ...]
    columns: ColumnChoice
    grouping: Grouping


def prepare(
    table: Table, test_table: Table | None, columns: ColumnChoice, options: StudyOptions
) -> PreparedData:
    tables = [table] if test_table is None else [table, test_table]
    every = RoleColumns(*_stack(table, test_table), columns.roles)
    top = np.concatenate([_at_level(each, columns) for each in tables])
    known = top & every.frame[columns.target].notna().to_numpy()
    weightless = known & every.weightless()
    used = known & ~weightless
    roles = every.take(used)
    frame, source_rows, own = roles.frame, roles.source_rows, roles.own
    if own.sum() < MIN_ROWS:
        raise GPStudioError(
            "study.too-few-weighted" if weightless.any() else "study.too-few-rows",
            rows=int(own.sum()),
            column=columns.target,
            needed=MIN_ROWS,
        )
    given_test = _given_test(roles, test_table is not None)
    learned = own if given_test is None else ~given_test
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
        int((top & ~known).sum()),
        columns.left_out,
        censored=target.censored,
        mistyped=_mistyped(frame[list(columns.features)], target, learned),
    )
    X = data.inputs()
    taken = [columns.target, *columns.related, *columns.roles.values(), *table.parts]
    others = frame.drop(columns=taken)
    grouping = group_rows(X, others, roles, learned, options)
    related = None
    about_related: tuple[Message, ...] = ()
    if options.borrow and (columns.related or columns.level):
        fidelity = columns.roles.get("fidelity")
        values = related_values(tables, columns.target, columns.related, fidelity, top)
        related, about_related = related_rows(values, every, used, X, [*others], grouping, options)
    task = _task_type(target, roles, related)(
        options=options,
        rows=np.arange(len(frame)),
        X=X,
        y=target.y,
        design_points=grouping.design_points,
        groups=grouping.groups,
        weights=roles.amounts("weight"),
    )
    unscored = _unscored(data, int(weightless.sum()), related)
    if columns.level is not None:
        cheap = int(every.frame[columns.target][~top].count())
        unscored = (*_level_notes(columns, len(frame), cheap, related), *unscored)
    elif target.task == "regression":
        sources = (n for n, v in X.items() if kind_of(v) == "category" and looks_like_levels(v))
        unscored += tuple(message("related.note.pooled", column=name) for name in sources)
    notes = (*target.notes, *grouping.notes, *unscored, *about_related)
    return PreparedData(data, task, given_test, notes, columns, grouping)


def _at_level(table: Table, columns: ColumnChoice) -> Flags:
    if columns.level is None:
        return np.ones(len(table.frame), dtype=bool)
    return rows_at_level(table, columns.roles["fidelity"], columns.level, columns.target)


def _unscored(data: Dataset, weightless: int, related: RelatedRows | None) -> tuple[Message, ...]:
    informing = 0 if related is None else int((~related.cheap).sum()) - related.studied
    counts = {
        "related.note.informing": informing,
        "study.note.no-target": data.rows_without_target - informing,
        "study.note.no-weight": weightless,
    }
    return tuple(message(key, count=count) for key, count in counts.items() if count)


def _level_notes(
    columns: ColumnChoice, rows: int, cheap: int, related: RelatedRows | None
) -> Iterator[Message]:
    yield message(
        "related.note.level", column=columns.roles["fidelity"], level=columns.level, rows=rows
    )
    informing = 0 if related is None else int(related.cheap.sum())
    if informing:
        yield message("related.note.cheap", count=informing)
    if unused := cheap - informing:
        yield message("related.note.cheap-unused", count=unused)


def _task_type(
    target: Target, roles: RoleColumns, related: RelatedRows | None
) -> Callable[..., Task]:
    if target.task == "classification":
        classes = tuple(target.labels.tolist())
        return partial(ClassificationTask, classes=classes, positive=target.positive)
    noise_std = roles.amounts("noise_std")
    return partial(
        RegressionTask,
        noise_std=noise_std,
        censored=target.censored,
        target_range=target.range,
        related=related,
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


def _stack(table: Table, test_table: Table | None) -> tuple[pd.DataFrame, Integers, Flags]:
    """Both files' rows and their numbers, and which are the main file's."""
    if test_table is None:
        return table.frame, table.source_rows, np.ones(len(table.frame), dtype=bool)
    shared = [name for name in table.frame.columns if name in test_table.frame.columns]
    frame = pd.concat([table.frame, test_table.frame[shared]], ignore_index=True)
    for name in shared:
        if kind_of(table.frame[name]) == "category" and frame[name].dtype == object:
            frame[name] = frame[name].map(str, na_action="ignore")  # True here, "True" there
    source_rows = np.concatenate([table.source_rows, test_table.source_rows])
    return frame, source_rows, np.arange(len(frame)) < len(table.frame)
