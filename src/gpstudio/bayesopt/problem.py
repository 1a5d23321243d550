"""What is asked: the goals, each column's part and the design space. Nothing is fitted here."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from gpstudio.bayesopt import inferred_rules
from gpstudio.bayesopt.candidates import Candidates
from gpstudio.bayesopt.constraints import Constraints, naming_the_line
from gpstudio.bayesopt.context import Context
from gpstudio.bayesopt.expressions import Vocabulary
from gpstudio.bayesopt.fidelity import Fidelity, Runs
from gpstudio.bayesopt.goals import Goal, Limits, by_target, read_goals, read_limits
from gpstudio.bayesopt.options import SuggestOptions
from gpstudio.bayesopt.roles import Roles, assign_roles
from gpstudio.bayesopt.space import DesignSpace
from gpstudio.bayesopt.space_builder import build_space, fill_conditional
from gpstudio.engine.arrays import Indices, Mask, Matrix, Vector
from gpstudio.errors import GPStudioError
from gpstudio.locales import Message, message
from gpstudio.tables import Table
from gpstudio.tables.names import matching, name_key
from gpstudio.tables.table import kind_of

MOST_ROWS, MOST_PENDING = 3000, 500
_LISTED = 4096
_MOST_BYSTANDERS = 30
_FAILED = re.compile(r"fail(ed|ure)?|aborted|crashed|fehlgeschlagen|(实验|试验)?失败|未成功")


@dataclass(frozen=True, eq=False)
class Problem:
    table: Table  # as read
    # The same, with the blanks filled that the rules explain, and only level 0's results.
    frame: pd.DataFrame
    fidelity: Fidelity
    goals: tuple[Goal, ...]
    limits: Limits
    roles: Roles
    constraints: Constraints  # the user's, and those found in the table
    space: DesignSpace
    candidates: Candidates | None
    context: tuple[Context, ...]
    failed: Mask  # (rows,)
    noise_std: dict[str, Vector]  # each row's known noise, for some results
    tolerance: Vector  # (variables,) how far each wanders, as a standard deviation
    notes: tuple[Message, ...]
    warnings: tuple[Message, ...]

    @property
    def targets(self) -> tuple[str, ...]:
        return tuple(goal.column for goal in self.goals)

    @property
    def results(self) -> tuple[str, ...]:
        """The targets, then the other columns that have a limit."""
        return tuple(dict.fromkeys([*self.targets, *self.limits]))

    @property
    def inputs(self) -> tuple[str, ...]:
        """What the models learn from."""
        return tuple(name for name in self.roles.inputs if name not in self.constraints.follows)

    @property
    def is_listed(self) -> bool:
        """Whether the settings are candidates, or few enough to be ranked like them."""
        return self.candidates is not None or self.space.size <= _LISTED

    @cached_property
    def modelled(self) -> Indices:
        """The places of `inputs` among the variables."""
        return np.flatnonzero([each.name in self.inputs for each in self.space.variables])

    @cached_property
    def points(self) -> Matrix:
        """Every row's setting. A constant that was left blank does not make it another."""
        points, held = self.space.encode(self.frame), self.space.width == 0
        held[self.modelled] = False
        return np.where(np.isnan(points) & held, self.space.low, points)

    @cached_property
    def measured(self) -> Mask:
        """The rows of level 0 that have a result for some target."""
        return np.asarray(self.frame[list(self.targets)].notna().any(axis=1))

    @cached_property
    def informing(self) -> Mask:
        """The rows of other levels that have any result. A simulation may give only a limit's."""
        filled = self.table.frame[list(self.results)].notna().any(axis=1)
        return np.asarray(filled & (self.fidelity.of_row > 0))

    @property
    def finished(self) -> Mask:
        return self.measured | self.informing | self.failed

    @cached_property
    def pending(self) -> Mask:
        complete = np.isfinite(self.points[:, self.modelled]).all(axis=1)
        return np.asarray(~self.finished & complete)

    def runs(self, rows: Mask | slice = slice(None)) -> Runs:
        return Runs(self.points[rows], self.fidelity.of_row[rows])

    @cached_property
    def breaks_limits(self) -> Mask:
        """The rows that were measured beyond some limit. A blank breaks none."""
        broken = np.zeros(len(self.frame), dtype=bool)
        for name, (low, high) in self.limits.items():
            values = self.frame[name].to_numpy(float)
            broken |= (values < low) | (values > high)
        return broken

    def settings(self, points: Matrix) -> pd.DataFrame:
        """In the user's units, with the dependent columns and the context."""
        settings = self.space.decode(points)
        for name, leader in self.constraints.follows.items():
            settings[name] = settings[leader].map(self.frame.groupby(leader)[name].first())
        for context in self.context:
            if context.value is not None:
                settings[context.column] = context.value
        return settings[[name for name in self.frame if name in settings]]


def vocabulary(table: Table) -> Vocabulary:
    largest = {
        name: float(np.nan_to_num(values.abs().max()))
        for name, values in table.frame.items()
        if kind_of(values) == "number"
    }
    fractions = {
        name: size
        for name, size in largest.items()
        if name in table.percent or (0 < size <= 1 and "%" not in name_key(name))
    }
    percent = [name for name in table.percent if name in fractions]
    return Vocabulary(list(table.frame), fractions, percent, table.decimal)


def is_failure(cell: object, options: SuggestOptions) -> bool:
    """Whether a result's cell says that its run failed."""
    if not isinstance(cell, str):
        return False
    return bool(_FAILED.fullmatch(name_key(cell)) or matching(options.failed, cell))


def read_problem(table: Table, options: SuggestOptions, listed: Table | None = None) -> Problem:
    """`listed` candidates are the user's own settings, so no rule is inferred for them."""
    words = vocabulary(table)
    goals = read_goals(options, words)
    limits = read_limits(options, words, goals)
    results = list(dict.fromkeys([*(goal.column for goal in goals), *limits]))
    _check_results(table, results)
    fidelity = Fidelity.of(table, options, words)
    noise = dict(_known_noise(table, options, results, words, fidelity.of_row == 0))
    constraints = Constraints.of(options, words)
    aside = [*results, *(cells.name for cells in noise.values() if cells.name is not None)]
    if (column := fidelity.column) is not None:
        if column in (*aside, *constraints.columns, *map(words.column, options.context)):
            raise GPStudioError("experiments.fidelity.other-part", column=column)
        aside.append(column)
    roles = assign_roles(
        table,
        options,
        aside,
        constraints,
        None if listed is None else listed.frame,
        fidelity.of_row,
    )
    context = tuple(
        Context.of(
            table.frame[name], getattr(constraints.allowed.pop(name, None), "fix", None), words
        )
        for name in roles.context
    )
    constraints.totals = inferred_rules.not_restated(constraints.totals, constraints.relations)
    infer = options.infer and listed is None
    found = [*_infer_rules(table, roles, aside, constraints, options.mixtures)] if infer else []

    frame = inferred_rules.without_gaps(table.frame, constraints.totals)
    frame = fill_conditional(frame, constraints)
    names = {*roles.inputs, *roles.constants, *constraints.columns} - constraints.follows.keys()
    known = frame[[name for name in frame if name in names]]
    candidates = None
    if listed is not None:
        candidates = Candidates.of(listed.frame, known, roles.labels, constraints)
        known = pd.concat([known, candidates.in_order()], ignore_index=True)
    space = build_space(known, constraints, infer=infer, first=options.infer)
    written = (table.frame if table.written is None else table.written)[results]
    problem = Problem(
        table,
        without_other_levels(frame, results, fidelity),
        fidelity,
        goals,
        limits,
        roles,
        constraints,
        space,
        candidates,
        context,
        written.map(is_failure, options=options).any(axis=1).to_numpy(bool),
        {name: cells.to_numpy(float) for name, cells in noise.items()},
        _tolerance(options, space, words),
        (*roles.notes, *(each.note for each in context), *found),
        roles.warnings,
    )
    if (pending := int(problem.pending.sum())) > MOST_PENDING:
        raise GPStudioError("experiments.too-many-pending", rows=pending, most=MOST_PENDING)
    return replace(problem, warnings=(*problem.warnings, *_lost_settings(problem, listed)))


def without_other_levels(
    frame: pd.DataFrame, results: Iterable[str], fidelity: Fidelity
) -> pd.DataFrame:
    """With the results blank in the rows of every level but the one that matters."""
    return frame.assign(**{name: frame[name].mask(fidelity.of_row > 0) for name in results})


def _infer_rules(
    table: Table, roles: Roles, results: list[str], constraints: Constraints, mixtures: bool
) -> Iterator[Message]:
    """Add to `constraints` what the rows show, and say so."""
    frame, inputs = table.frame, list(roles.inputs)
    ruled = {each.column for each in constraints.conditions}
    for each in inferred_rules.find_conditions(frame[inputs]):
        if each.column not in ruled:
            constraints.conditions.append(each)
            yield message("experiments.note.condition", **vars(each))
    if mixtures and not constraints.totals:
        # A component that was left out of the inputs, as a solvent often is, counts all the same.
        unfit = {*inputs, *results, *roles.context, *table.problems}
        watched = {*inputs, *[name for name in frame if name not in unfit][:_MOST_BYSTANDERS]}
        parts = frame[[name for name in frame if name in watched]].dropna(how="all")
        for total in inferred_rules.find_totals(parts, constraints.relations):
            if set(total.weights) & set(inputs):
                constraints.totals.append(total)
                yield message("experiments.note.mixture", text=total.text)
    follows = inferred_rules.find_dependent_columns(frame[inputs], constraints.columns)
    constraints.follows |= follows
    for name, leader in follows.items():
        yield message("experiments.note.follows", column=name, leader=leader)


def _check_results(table: Table, results: list[str]) -> None:
    table.require(results)
    for name in results:
        values = table.frame[name]
        if values.count() and kind_of(values) != "number":
            raise GPStudioError("experiments.not-numbers", column=name)
        if (rows := int(values.count())) > MOST_ROWS:
            raise GPStudioError("experiments.too-many-rows", column=name, rows=rows, most=MOST_ROWS)


def _lost_settings(problem: Problem, listed: Table | None) -> Iterator[Message]:
    """A limit on an input would give suggestions that lack it."""
    frame, place = problem.table.frame, problem.frame.columns.get_loc
    first, inputs = problem.targets[0], problem.inputs
    for name in problem.results[len(problem.targets) :]:
        among = place(name) < place(first) and place(name) < max(map(place, inputs))
        set_ahead = problem.pending.any() and frame[name][problem.pending].notna().all()
        if listed is None and set_ahead and place(name) < place(first):
            raise GPStudioError("experiments.option.limit-on-input", column=name)
        if among or (place(name) < place(first) and frame[name].notna().all()):
            yield message("experiments.note.limit-on-input", column=name)


def _known_noise(
    table: Table, options: SuggestOptions, results: list[str], words: Vocabulary, rows: Mask
) -> Iterator[tuple[str, pd.Series]]:
    """Each such result, and its noise in each row. A blank takes the median of these `rows`."""
    for result, value, line in by_target("noise_std", options.noise_std, results, words):
        with naming_the_line("noise_std", options.noise_std, line):
            if matching(words.columns, value) or not re.match(r"[-+\d.,]", value):
                table.require([column := words.column(value)])
                cells = table.frame[column]
            else:
                cells = pd.Series(words.number(value, result), table.frame.index)
            if kind_of(cells) != "number" or (cells < 0).any():
                raise GPStudioError("experiments.form.noise_std")
        yield result, cells.fillna(cells[rows].median()) if cells[rows].count() else cells


def _tolerance(options: SuggestOptions, space: DesignSpace, words: Vocabulary) -> Vector:
    numbers = {each.name: j for j, each in enumerate(space.variables) if not each.levels}
    tolerance = np.zeros(len(space.variables))
    for line in options.tolerance:
        with naming_the_line("tolerance", options.tolerance, line):
            column, value = words.assignment(line, "tolerance")
            size = words.number(value.lstrip("±"), column)
            if (
                column not in numbers
                or size < 0
                or (value.endswith("%") and column not in words.fractions and "%" not in column)
            ):
                raise GPStudioError("experiments.form.tolerance")
            tolerance[numbers[column]] = size
    return tolerance
