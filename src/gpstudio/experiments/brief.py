"""What is asked: each column's part, the design space and the limits. Nothing is fitted here."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gpstudio.engine.arrays import Vector
from gpstudio.errors import GPStudioError
from gpstudio.estimators.settings import FEWEST_ROWS
from gpstudio.experiments.expressions import Linear, read_relations
from gpstudio.experiments.layout import Wishes, mixtures_in
from gpstudio.experiments.options import SuggestOptions
from gpstudio.locales import Message, message
from gpstudio.tables import Table, choose_inputs, find_column
from gpstudio.tables.table import kind_of

MOST_ROWS, MOST_PENDING, MOST_INPUTS = 3000, 500, 100


@dataclass(frozen=True)
class Brief:
    target: str
    limits: dict[str, tuple[float, float]]  # other measured columns, and the range each must keep
    inputs: tuple[str, ...]  # what the models learn from
    settings: tuple[str, ...]  # what a suggestion sets: also constants, and a mixture's remainder
    counters: tuple[str, ...]  # columns that number the rows
    wishes: Wishes
    mixtures: tuple[Linear, ...]
    notes: tuple[Message, ...]

    def within_limits(self, frame: pd.DataFrame) -> Vector:
        """Whether each row was measured to meet every limit."""
        within = np.ones(len(frame), dtype=bool)
        for name, edges in self.limits.items():
            within &= frame[name].between(*edges).to_numpy(bool, na_value=False)
        return within


def read_brief(table: Table, options: SuggestOptions, listed: bool) -> Brief:
    frame, columns = table.frame, list(table.frame.columns)
    target = find_column(columns, options.target)
    limits = _limits(options.limit, columns, target)
    responses = [target, *limits]
    _check_responses(table, responses)
    wishes = Wishes.of(options, columns)
    for name in set(wishes.columns) & set(responses):
        raise GPStudioError("experiments.option.is-response", column=name)

    dates = [name for name in columns if kind_of(frame[name]) == "date"]
    # A column that the user sets is an input, even if it looks like a row number.
    insisted = [*options.categorical, *wishes.columns]
    chosen = choose_inputs(
        table,
        responses,
        features=options.features or None,
        exclude=[*options.exclude, *dates],
        categorical=insisted,
    )
    reasons = {entry.name: entry.reason for entry in chosen.left_out}
    constants = [name for name in reasons if reasons[name] == "constant" and frame[name].count()]
    if len(chosen.names) > MOST_INPUTS:
        raise GPStudioError(
            "experiments.too-many-inputs", count=len(chosen.names), most=MOST_INPUTS
        )

    mixtures = []
    if options.mixtures and not listed:
        others = [name for name in columns if name not in responses and name not in table.problems]
        found = mixtures_in(frame[others].dropna(how="all"), wishes)
        mixtures = [each for each in found if set(each.weights) & set(chosen.names)]
    components = [name for mixture in mixtures for name in mixture.weights]
    _check_named(table, wishes, chosen.names, dates)
    settings = {*chosen.names, *constants, *components, *wishes.columns} - set(table.problems)
    notes = [
        *(e.message for e in chosen.left_out if e.name not in dates and e.reason != "excluded"),
        *(message("experiments.note.date", column=name) for name in dates),
        *chosen.warnings,
        *_measured_later(frame, target, chosen.names),
        *(message("experiments.note.mixture", text=mixture.text) for mixture in mixtures),
    ]
    return Brief(
        target,
        limits,
        tuple(name for name in columns if name in chosen.names),
        tuple(name for name in columns if name in settings),
        tuple(name for name in reasons if reasons[name] == "row-number"),
        wishes,
        tuple(mixtures),
        tuple(notes),
    )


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


def _check_named(table: Table, wishes: Wishes, inputs: Sequence[str], dates: list[str]) -> None:
    """A column that the models do not use can be fixed or added up, but not chosen."""
    table.require(wishes.columns)
    summed = {name for relation in wishes.relations for name in relation.weights}
    for name in wishes.columns:
        held = "fix" in wishes.given.get(name, ()) or name in summed
        if name in dates or not table.frame[name].count() or not (name in inputs or held):
            raise GPStudioError("experiments.option.not-an-input", column=name)


def _measured_later(frame: pd.DataFrame, target: str, inputs: Sequence[str]) -> Iterator[Message]:
    """Results tend to stand after the target, or to be blank wherever it is."""
    columns, waiting = list(frame.columns), frame[target].isna()
    after = columns[columns.index(target) + 1 :]
    late = [
        name
        for name in inputs
        if (name in after and inputs[0] in columns[: columns.index(target)])
        or (waiting.any() and frame[name].isna().equals(waiting))
    ]
    if late:
        yield message("experiments.note.results-as-inputs", columns=late)
