"""From a table's related columns and cheaper levels to `RelatedRows`."""

from dataclasses import replace

import numpy as np
import pandas as pd

from gpstudio.locales import Message, message
from gpstudio.options import StudyOptions
from gpstudio.preprocessing.groups import row_groups
from gpstudio.selection.thresholds import FEWEST_ROWS
from gpstudio.study.grouping import Grouping, encoded, equal_inputs
from gpstudio.study.related import RelatedRows, is_informative
from gpstudio.study.result import Flags, Floats, Integers, Quantity
from gpstudio.study.roles import RoleColumns
from gpstudio.tables import Table
from gpstudio.tables.cells import as_text
from gpstudio.tables.inputs import TEST_WORDS
from gpstudio.tables.names import name_key

Values = dict[Quantity, Floats]  # at every row of the main file, then of the test file


def related_values(
    tables: list[Table],
    target: str,
    related: tuple[str, ...],
    fidelity: str | None,
    top: Flags,
) -> Values:
    """The related columns at the `top` level, and the target at the main file's other levels."""

    def exact(name: str) -> Floats:
        return np.concatenate([exact_values(each, name) for each in tables])

    values = {Quantity(name, name): np.where(top, exact(name), np.nan) for name in related}
    if fidelity is not None:
        levels = tables[0].frame[fidelity].map(as_text, na_action="ignore")
        levels = levels.reindex(range(len(top)))
        for level in levels[~top].dropna().unique():
            cheap = Quantity(f"{target} @ {level}", target, level)
            values[cheap] = np.where(levels == level, exact(target), np.nan)
    return values


def exact_values(table: Table, name: str) -> Floats:
    """A column's numbers, with NaN for limits such as <0.01, or throughout if it is absent."""
    if name not in table.frame:
        return np.full(len(table.frame), np.nan)
    values = pd.to_numeric(table.frame[name], errors="coerce").to_numpy(float)
    return np.where(table.censored.get(name, 0) == 0, values, np.nan)


def related_rows(
    values: Values,
    every: RoleColumns,
    used: Flags,
    X: pd.DataFrame,
    others: list[str],
    grouping: Grouping,
    options: StudyOptions,
) -> tuple[RelatedRows | None, tuple[Message, ...]]:
    """`every` holds all rows, of which the study scores the `used` ones. `X` is their inputs.

    The `others` are the columns that may hold sample codes.
    """
    usable, notes = _usable(values, every, used)
    if not usable:
        return None, notes
    matrix = np.column_stack(list(usable.values()))
    unscored = np.flatnonzero(~used & ~np.isnan(matrix).all(axis=1))
    order = np.concatenate([np.flatnonzero(used), unscored])
    frame = every.frame.iloc[order].reset_index(drop=True)
    roles = replace(every, frame=frame, own=np.zeros(len(frame), bool))  # so blanks are no error
    inputs = pd.concat([X, frame[X.columns][len(X) :]]) if len(unscored) else X
    tested = ~every.own[order]
    if "split_column" in roles.columns:
        tested = roles.values("split_column").map(name_key).isin(TEST_WORDS).to_numpy()
    found = RelatedRows(tuple(usable), inputs, matrix[order], len(X), equal_inputs(inputs), tested)
    if not len(unscored):
        return found, notes
    if "time" in roles.columns:
        return replace(found, times=roles.time_ranks()), notes
    return _tied(found, roles, frame[others], grouping, options), notes


def _usable(values: Values, every: RoleColumns, used: Flags) -> tuple[Values, tuple[Message, ...]]:
    aside, notes, usable = every.weightless(), [], {}
    if "time" in every.columns:  # a row without a time may be later than any
        undated = ~used & every.frame[every.columns["time"]].isna().to_numpy()
        aside = aside | undated
        informing = ~np.isnan(list(values.values())).all(axis=0)
        if count := int((undated & informing).sum()):
            notes.append(message("related.note.undated", count=count))
    for quantity, given in values.items():
        kept = np.where(aside, np.nan, given)
        if is_informative(kept[~np.isnan(kept)]):
            usable[quantity] = kept
        else:
            notes.append(message("related.note.too-few", name=quantity.title, needed=FEWEST_ROWS))
    return usable, tuple(notes)


def _tied(
    related: RelatedRows,
    roles: RoleColumns,
    others: pd.DataFrame,
    grouping: Grouping,
    options: StudyOptions,
) -> RelatedRows:
    """Tie the unscored rows to the study's by all that its splits keep together.

    A cheaper level's rows are tied by the user's groups alone: to predict where the cheap result
    is known is the purpose.
    """
    alike = ~related.cheap

    def among_alike(labels: Integers) -> Integers:
        spread = np.full(len(alike), -1)
        spread[alike] = labels
        return spread

    groups = [roles.groups()] if "group" in roles.columns else []
    if alike.sum() == related.studied or options.keep_together == "none":
        return replace(related, groups=tuple(groups))
    X = related.X[alike]
    twins = related.design_points[alike]
    if options.keep_together == "auto":
        twins = row_groups(encoded(X)[0], others[alike]).labels
    if groups:  # where all groups share their inputs, the study's own copies cross its splits
        return replace(related, groups=(*groups, among_alike(twins)))
    levels = (pd.factorize(X[name])[0] for name in grouping.levels if name in X)
    return replace(related, twins=among_alike(twins), groups=tuple(map(among_alike, levels)))
