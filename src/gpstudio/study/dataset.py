"""From a table and the options to the rows, inputs and target that a study uses."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from gpstudio.errors import GPStudioError
from gpstudio.locales import Message, message
from gpstudio.options import StudyOptions, flag
from gpstudio.study.problem import Problem
from gpstudio.study.result import Dataset, Flags, Floats, Integers
from gpstudio.study.target import read_target
from gpstudio.tables import Table, choose_inputs, find_column
from gpstudio.tables.names import name_key
from gpstudio.tables.table import kind_of

MIN_ROWS = 10
_ROLES = ("weight", "noise_std", "group", "time", "split_column")
_TEST_WORDS = ("test", "testing", "测试", "测试集")
_TRAIN_WORDS = ("train", "training", "训练", "训练集")


@dataclass(frozen=True)
class Columns:
    """Each column's part in a study, spelt as the table spells it."""

    target: str
    features: tuple[str, ...]
    roles: dict[str, str]  # option name -> column
    left_out: tuple[tuple[str, Message], ...]
    identifiers: tuple[str, ...]  # left out because they only name or number the rows
    warnings: tuple[Message, ...]  # about inputs that may be outputs


@dataclass(frozen=True)
class Prepared:
    data: Dataset
    problem: Problem
    given_test: Flags | None  # the user's own split, if there is one
    notes: tuple[Message, ...]
    columns: Columns


def choose_columns(table: Table, options: StudyOptions) -> Columns:
    names = list(table.frame.columns)
    target = find_column(names, options.target[0])
    roles = {
        role: find_column(names, wanted)
        for role in _ROLES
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
    return Columns(target, inputs.names, roles, tuple(reasons.items()), ids, inputs.warnings)


def prepare(
    table: Table, test_table: Table | None, columns: Columns, options: StudyOptions
) -> Prepared:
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
    target = read_target(frame[columns.target], options)
    roles = _Roles(frame, source_rows, own, columns.roles)
    X = frame[list(columns.features)].copy()  # in one block, which is quick to take rows from
    settings = _numbered(X)
    units, notes = _units(settings, roles)
    problem = Problem(
        options,
        np.arange(len(frame)),
        X,
        target.y,
        target.labels,
        target.positive,
        settings,
        units,
        roles.amounts("weight"),
        roles.amounts("noise_std"),
    )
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
    )
    set_aside = {"no-target": data.rows_without_target, "no-weight": int(weightless.sum())}
    notes += tuple(message(f"study.note.{why}", count=n) for why, n in set_aside.items() if n)
    given_test = roles.test_rows() if test_table is None else ~own
    if given_test is not None:
        roles.refuse_crossing(given_test)
    return Prepared(data, problem, given_test, target.notes + notes, columns)


def _weightless(frame: pd.DataFrame, columns: Columns) -> Flags:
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


@dataclass(frozen=True)
class _Roles:
    """The columns that steer a study. A test file need not hold them."""

    frame: pd.DataFrame
    source_rows: Integers
    own: Flags  # the rows of the main file
    columns: dict[str, str]

    def values(self, role: str) -> pd.Series:
        values = self.frame[self.columns[role]]
        self.refuse(role, "blank", values.isna().to_numpy())
        return values

    def refuse(self, role: str, fault: str, rows: Flags) -> None:
        for position in np.flatnonzero(rows & self.own)[:1]:
            raise GPStudioError(
                f"study.column.{fault}",
                option=flag(role),
                column=self.columns[role],
                row=int(self.source_rows[position]),
                value=self.frame[self.columns[role]].iloc[position],
            )

    def amounts(self, role: str) -> Floats | None:
        if role not in self.columns:
            return None
        amounts = np.asarray(pd.to_numeric(self.values(role), errors="coerce"), dtype=float)
        valid = np.isfinite(amounts) & (amounts >= 0)
        self.refuse(role, "not-amount", ~valid)
        # Only a refit on all rows reads a test file's amounts.
        return np.where(valid, amounts, np.median(amounts[valid]))

    def moments(self) -> Integers:
        """Each row's rank in time. A test file's rows without a time come last."""
        values = self.values("time")
        if kind_of(values) == "category":
            self.refuse("time", "not-time", self.own)
        return np.asarray(values.rank(method="dense", na_option="bottom"), dtype=np.intp)

    def groups(self) -> Integers:
        """Each row's group. A test file's rows without one stand alone."""
        codes, names = pd.factorize(self.values("group"))
        return np.where(codes < 0, len(names) + np.arange(len(codes)), codes)

    def test_rows(self) -> Flags | None:
        if "split_column" not in self.columns:
            return None
        words = self.values("split_column").map(name_key)
        self.refuse("split_column", "not-side", ~words.isin(_TEST_WORDS + _TRAIN_WORDS).to_numpy())
        return np.asarray(words.isin(_TEST_WORDS))

    def refuse_crossing(self, is_test: Flags) -> None:
        """The user's own split must keep the promise of --group or --time."""
        if "group" in self.columns:
            groups = self.groups()
            self.refuse("group", "group-crosses", ~is_test & np.isin(groups, groups[is_test]))
        if "time" in self.columns and is_test.any():
            moments = self.moments()
            self.refuse("time", "time-crosses", ~is_test & (moments > moments[is_test].min()))


def _numbered(X: pd.DataFrame) -> Integers:
    """One number for each distinct row, blanks included."""
    return np.asarray(X.groupby(list(X.columns), dropna=False, sort=False).ngroup(), dtype=np.intp)


def _units(settings: Integers, roles: _Roles) -> tuple[Integers, tuple[Message, ...]]:
    if "time" in roles.columns:
        return roles.moments(), ()
    if "group" not in roles.columns:
        return settings, ()
    groups = roles.groups()
    offset = groups.max() + 1
    size = offset + settings.max() + 1
    links = coo_array((np.ones(len(groups)), (groups, offset + settings)), shape=(size, size))
    joined = connected_components(links, directed=False)[1][groups].astype(np.intp)
    # When every subject is measured at the same doses, equal inputs chain all groups into one.
    chained = np.bincount(joined).max() > max(len(groups) / 2, np.bincount(groups).max())
    if chained or 2 * len(np.unique(joined)) < len(np.unique(groups)):
        return groups, (message("study.note.groups-share-inputs"),)
    return joined, ()
