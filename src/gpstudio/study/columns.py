"""Which column is the target, which are inputs, and which have another role."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

from gpstudio.errors import GPStudioError
from gpstudio.locales import Message, message
from gpstudio.options import StudyOptions, flag
from gpstudio.study.roles import ROLES
from gpstudio.tables import LeftOut, Table, choose_inputs, find_column
from gpstudio.tables.cells import as_text
from gpstudio.tables.fidelity import rows_at_level, top_level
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
    related: tuple[str, ...] = ()
    level: str | None = None  # of the fidelity column: the one that is studied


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
    related = _related_columns(table, target, roles, options)
    asked = {find_column(names, name) for name in options.features}
    # Time is an input like any other. A column with another role is one only on request.
    aside = {column: role for role, column in roles.items() if role != "time"}
    aside = {column: role for column, role in aside.items() if column not in asked}
    choose = partial(
        choose_inputs,
        targets=target,
        features=options.features or None,
        categorical=options.categorical,
    )
    excluded, level, left_out = [*options.exclude, *related, *aside], None, []
    if fidelity := roles.get("fidelity"):
        level, studied = _studied_level(table, fidelity, target, options)
        suspects = choose(studied, exclude=[*excluded, fidelity]).left_out
        left_out = [*_idle_at_every_level(suspects, table, studied, fidelity)]
    inputs = choose(table, exclude=[*excluded, *(entry.name for entry in left_out)])
    left_out = [*{entry.name: entry for entry in (*inputs.left_out, *left_out)}.values()]
    reasons = {entry.name: entry.message for entry in left_out}
    reasons |= {column: message("related.note.no-input", column=column) for column in related}
    for column, role in aside.items():
        reasons[column] = message("study.note.role", column=column, option=flag(role))
    if fidelity:
        reasons[fidelity] = message("related.note.level-column", column=fidelity)
    ids = tuple(e.name for e in left_out if e.reason in ("row-number", "identifier"))
    return ColumnChoice(
        target, inputs.names, roles, tuple(reasons.items()), ids, inputs.warnings, related, level
    )


def _related_columns(
    table: Table, target: str, roles: dict[str, str], options: StudyOptions
) -> tuple[str, ...]:
    related = tuple(dict.fromkeys(find_column(table.frame.columns, n) for n in options.related))
    table.require(related)
    for column in related:
        if column == target:
            raise GPStudioError("study.column.is-target", option="--related", column=column)
        for role in (role for role in roles if roles[role] == column):
            raise GPStudioError("related.column.has-role", column=column, option=flag(role))
        if kind_of(table.frame[column]) != "number" and table.frame[column].notna().any():
            raise GPStudioError("related.column.not-numbers", column=column)
    return related


def _studied_level(
    table: Table, column: str, target: str, options: StudyOptions
) -> tuple[str, Table]:
    """The level that matters, and the table of its rows."""
    table.require([target])
    level = as_text(top_level(table.frame[column], options.fidelity_level))
    if table.frame[column].nunique() < 2:
        raise GPStudioError("related.level.only", column=column, level=level)
    rows = rows_at_level(table, column, level, target)
    if (count := int(table.frame[target][rows].count())) < MIN_ROWS:
        facts = {"level": level, "column": target, "rows": count, "needed": MIN_ROWS}
        raise GPStudioError("related.level.too-few", **facts)
    return level, replace(table, frame=table.frame[rows], source_rows=table.source_rows[rows])


def _idle_at_every_level(
    suspects: tuple[LeftOut, ...], table: Table, studied: Table, fidelity: str
) -> Iterator[LeftOut]:
    """Of the columns that the studied level has no use for, those that no other level needs.

    Among all rows a cost varies and a sample's name repeats, so both would pass for inputs.
    """
    for entry in suspects:
        if entry.reason in ("excluded", "pair") or table.frame[entry.name].nunique() < 2:
            yield entry
            continue
        values = table.frame[entry.name]
        distinct = values.groupby(table.frame[fidelity]).nunique()
        if entry.reason != "constant":
            if entry.reason == "split" or 2 * distinct.sum() > values.count():
                yield entry
        elif distinct.max() < 2 or studied.frame[entry.name].isna().all():
            yield replace(entry, message=message("related.note.of-level", column=entry.name))
