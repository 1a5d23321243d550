"""What is asked: each column's part, the design space and the limits. Nothing is fitted here."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gpstudio.bayesopt.constraints import Constraints, design_space, mixtures_in, without_gaps
from gpstudio.bayesopt.dependent_columns import find_dependent_columns
from gpstudio.bayesopt.expressions import Linear, read_relations
from gpstudio.bayesopt.options import SuggestOptions
from gpstudio.bayesopt.space import DesignSpace
from gpstudio.engine.arrays import Vector
from gpstudio.errors import GPStudioError
from gpstudio.locales import Message, message
from gpstudio.selection.thresholds import FEWEST_ROWS
from gpstudio.tables import Inputs, Table, choose_inputs, find_column
from gpstudio.tables.table import kind_of

MOST_ROWS, MOST_PENDING, MOST_INPUTS = 3000, 500, 100
_MOST_BYSTANDERS = 30


@dataclass(frozen=True)
class Problem:
    target: str
    limits: dict[str, tuple[float, float]]  # other measured columns, and the range each must keep
    inputs: tuple[str, ...]  # what the models learn from
    settings: tuple[str, ...]  # what a suggestion sets: also constants, and a mixture's remainder
    dependents: dict[str, str]  # columns that a category decides, and that category
    counters: tuple[str, ...]  # columns that number the rows
    labels: tuple[str, ...]  # columns that name the rows or remark on them
    wishes: Constraints
    mixtures: tuple[Linear, ...]
    notes: tuple[Message, ...]

    def space(self, frame: pd.DataFrame, candidates: pd.DataFrame | None = None) -> DesignSpace:
        """By default, the ranges and categories of the table and of any candidates."""
        known = pd.concat([without_gaps(frame, self.mixtures)[list(self.settings)], candidates])
        return design_space(known, self.wishes, self.mixtures, listed=candidates is not None)

    def within_limits(self, frame: pd.DataFrame) -> Vector:
        """Whether each row was measured to meet every limit."""
        within = np.ones(len(frame), dtype=bool)
        for name, edges in self.limits.items():
            within &= frame[name].between(*edges).to_numpy(bool, na_value=False)
        return within


def read_problem(table: Table, options: SuggestOptions, listed: bool) -> Problem:
    """`listed` candidates are the user's own settings, so no rule is inferred for them."""
    frame, columns = table.frame, list(table.frame.columns)
    target = find_column(columns, options.target)
    limits = _limits(options.limit, columns, target)
    responses = [target, *limits]
    _check_responses(table, responses)
    wishes = Constraints.of(options, columns)
    chosen = _inputs(table, options, responses, wishes, ())
    if awaited := _awaited(frame, target, chosen.names, options, wishes):
        chosen = _inputs(table, options, responses, wishes, awaited)

    watched = options.mixtures and not listed
    mixtures = _mixtures(table, chosen.names, responses, wishes) if watched else []
    ruled = {*wishes.columns, *(name for mixture in mixtures for name in mixture.weights)}
    dependents = {} if listed else find_dependent_columns(frame[list(chosen.names)], ruled)
    reasons = {entry.name: entry.reason for entry in chosen.left_out}
    # A lone remark never varies either, but it is no setting to repeat.
    constants = [n for n in reasons if reasons[n] == "constant" and frame[n].notna().mean() > 0.5]
    settings = {*chosen.names, *constants, *ruled}.difference(table.problems, dependents)
    notes = [
        *(entry.message for entry in chosen.left_out if entry.reason != "excluded"),
        *(message("experiments.note.date", column=name) for name in _dates(frame)),
        *(message("experiments.note.awaited", column=name) for name in awaited),
        *chosen.warnings,
        *(() if options.features else _possible_results(frame, target, chosen.names)),
        *(message("experiments.note.mixture", text=mixture.text) for mixture in mixtures),
        *(message("experiments.note.follows", column=n, leader=by) for n, by in dependents.items()),
    ]
    return Problem(
        target,
        limits,
        tuple(name for name in columns if name in chosen.names and name not in dependents),
        tuple(name for name in columns if name in settings),
        dependents,
        tuple(name for name in reasons if reasons[name] == "row-number"),
        tuple(name for name in reasons if reasons[name] in ("identifier", "free-text")),
        wishes,
        tuple(mixtures),
        tuple(notes),
    )


def _dates(frame: pd.DataFrame) -> list[str]:
    return [name for name, values in frame.items() if kind_of(values) == "date"]


def _inputs(
    table: Table,
    options: SuggestOptions,
    responses: list[str],
    wishes: Constraints,
    awaited: Sequence[str],
) -> Inputs:
    dates = _dates(table.frame)
    chosen = choose_inputs(
        table,
        responses,
        features=options.features or None,
        exclude=[*options.exclude, *dates, *awaited],
        # A column that the user sets is an input, even if it looks like a row number.
        categorical=[*options.categorical, *wishes.columns],
    )
    if (count := len(chosen.names)) > MOST_INPUTS:
        raise GPStudioError("experiments.too-many-inputs", count=count, most=MOST_INPUTS)
    table.require(wishes.columns)
    summed = {name for relation in wishes.relations for name in relation.weights}
    for name in wishes.columns:
        if name in responses:
            raise GPStudioError("experiments.option.is-response", column=name)
        # A column that the models do not use can be fixed or added up, but not chosen.
        usable = name in chosen.names or name in summed or "fix" in wishes.given.get(name, ())
        if name in dates or not table.frame[name].count() or not usable:
            raise GPStudioError("experiments.option.not-an-input", column=name)
    return chosen


def _mixtures(
    table: Table, inputs: Sequence[str], responses: list[str], wishes: Constraints
) -> list[Linear]:
    """A component that was left out of the inputs, as a solvent often is, counts all the same."""
    unfit = {*inputs, *responses, *table.problems}
    watched = {*inputs, *[name for name in table.frame if name not in unfit][:_MOST_BYSTANDERS]}
    frame = table.frame[[name for name in table.frame if name in watched]].dropna(how="all")
    return [each for each in mixtures_in(frame, wishes) if set(each.weights) & set(inputs)]


def _limits(
    texts: Sequence[str], columns: list[str], target: str
) -> dict[str, tuple[float, float]]:
    limits: dict[str, tuple[float, float]] = {}
    for text in texts:
        for relation in read_relations(text, columns):
            (name, weight), *more = relation.weights.items()
            if more or name == target or relation.low == relation.high:
                raise GPStudioError("experiments.option.limit", text=text)
            low, high = sorted((relation.low / weight, relation.high / weight))
            old_low, old_high = limits.get(name, (-math.inf, math.inf))
            limits[name] = max(low, old_low), min(high, old_high)
            if limits[name][0] >= limits[name][1]:
                raise GPStudioError("experiments.option.limits-clash", column=name, limits=texts)
    return limits


def _check_responses(table: Table, responses: list[str]) -> None:
    table.require(responses)
    for name in responses:
        values = table.frame[name]
        if (rows := int(values.count())) < FEWEST_ROWS:
            raise GPStudioError(
                "experiments.too-few-rows", column=name, rows=rows, needed=FEWEST_ROWS
            )
        if kind_of(values) != "number":
            raise GPStudioError("experiments.not-numbers", column=name)
        if rows > MOST_ROWS:
            raise GPStudioError("experiments.too-many-rows", column=name, rows=rows, most=MOST_ROWS)
    if (pending := int(table.frame[responses[0]].isna().sum())) > MOST_PENDING:
        raise GPStudioError("experiments.too-many-pending", rows=pending, most=MOST_PENDING)


def _signs_of_results(
    frame: pd.DataFrame, target: str, inputs: Sequence[str]
) -> tuple[list[str], list[str]]:
    """The inputs that stand after the target, and those that are blank just where it is."""
    place, waiting = frame.columns.get_loc, frame[target].isna()
    after = [name for name in inputs if place(name) > place(target)]
    blank = [name for name in inputs if waiting.any() and frame[name].isna().equals(waiting)]
    # What holds of every input tells nothing.
    return after if len(after) < len(inputs) else [], blank if len(blank) < len(inputs) else []


def _awaited(
    frame: pd.DataFrame,
    target: str,
    inputs: Sequence[str],
    options: SuggestOptions,
    wishes: Constraints,
) -> list[str]:
    """Results beyond doubt, and remarks on a few rows. Nobody could set them."""
    if options.features:
        return []
    after, blank = _signs_of_results(frame, target, inputs)
    worded = (name for name in after if kind_of(frame[name]) == "category")
    remarks = [name for name in worded if frame[name].isna().mean() > 0.5]
    return [name for name in after if name in (*blank, *remarks) and name not in wishes.columns]


def _possible_results(frame: pd.DataFrame, target: str, inputs: Sequence[str]) -> Iterator[Message]:
    after, blank = _signs_of_results(frame, target, inputs)
    if late := [name for name in inputs if name in after or name in blank]:
        yield message("experiments.note.results-as-inputs", columns=late)
