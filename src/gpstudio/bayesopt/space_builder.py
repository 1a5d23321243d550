"""From the known values and the rules to a design space."""

from dataclasses import replace

import numpy as np
import pandas as pd

from gpstudio.bayesopt.constraints import Allowed, Conditional, Constraints
from gpstudio.bayesopt.expressions import Linear, Vocabulary, split_list
from gpstudio.bayesopt.space import AtMost, Condition, Constraint, DesignSpace
from gpstudio.bayesopt.variables import Variable, find_levels, make_variable
from gpstudio.errors import GPStudioError
from gpstudio.locales import message
from gpstudio.tables.names import some
from gpstudio.tables.table import kind_of


def build_space(
    known: pd.DataFrame, constraints: Constraints, *, infer: bool, first: bool
) -> DesignSpace:
    """One variable for each column of `known`, whose values give any range that the rules do not.

    With `infer`, the values also give steps and log scales. See `make_variable` for `first`.
    """
    words, tied = constraints.vocabulary, constraints.tied
    chosen = known.copy()
    for rule in constraints.conditions:  # a value that was forced says nothing about the range
        rows = _applies(rule, known, words)
        if known[rule.column][~rows].count():
            chosen[rule.column] = chosen[rule.column].mask(rows)
    variables = {}
    for name, cells in chosen.items():
        allowed = constraints.allowed.get(name, Allowed())
        variables[name] = make_variable(
            name, cells.dropna(), allowed, words, infer=infer, first=first, tied=name in tied
        )
    for rule in constraints.conditions:
        if levels := variables[rule.column].levels:
            forced = _values(rule.value, known[rule.column], words)
            levels = tuple(dict.fromkeys([*levels, *known[rule.column].dropna(), *forced]))
            variables[rule.column] = replace(variables[rule.column], levels=levels)
    linear = [
        *(_constraint(each, "constraint", variables) for each in constraints.relations),
        *(_constraint(each, "mixture", variables) for each in constraints.totals),
    ]
    switches: list[Condition | AtMost] = [
        _condition(each, variables, known, words) for each in constraints.conditions
    ]
    for count, names in constraints.at_most:
        _require_numbers("--at-most", names, variables)
        rule_text = message("experiments.rule.at-most", count=count, columns=names)
        switches.append(AtMost(rule_text, [list(variables).index(name) for name in names], count))
    return DesignSpace(tuple(variables.values()), tuple(linear), tuple(switches))


def fill_conditional(frame: pd.DataFrame, constraints: Constraints) -> pd.DataFrame:
    """A blank that a condition explains takes the condition's value."""
    words = constraints.vocabulary
    for rule in constraints.conditions:
        cells = frame[rule.column]
        value = _values(rule.value, cells, words)[0]
        frame = frame.copy()
        frame[rule.column] = cells.mask(cells.isna() & _applies(rule, frame, words), value)
    return frame


def _values(text: str, cells: pd.Series, words: Vocabulary) -> list[object]:
    if kind_of(cells) != "number":
        return list(find_levels(text, cells.dropna().unique().tolist()))
    try:
        return [
            words.number(word, str(cells.name))
            for word in split_list(text.replace(",", ".") if words.decimal == "," else text)
        ]
    except GPStudioError as error:
        raise GPStudioError(
            "experiments.option.condition", column=cells.name, fault=error.message
        ) from None


def _applies(rule: Conditional, frame: pd.DataFrame, words: Vocabulary) -> pd.Series:
    return frame[rule.leader].isin(_values(rule.levels, frame[rule.leader], words))


def _condition(
    rule: Conditional, variables: dict[str, Variable], known: pd.DataFrame, words: Vocabulary
) -> Condition:
    own, leader = variables[rule.column], variables[rule.leader]
    value = own.encode(pd.Series(_values(rule.value, known[own.name], words)))
    if leader.levels:
        wanted = list(find_levels(rule.levels, leader.levels))
    else:
        wanted = _values(rule.levels, known[leader.name], words)
    for level in wanted if leader.levels else ():
        if level not in leader.levels:
            names = {"column": leader.name, "value": level, "levels": some(leader.levels)}
            fault = message("experiments.option.no-such-level", **names)
            raise GPStudioError("experiments.option.condition", column=own.name, fault=fault)
    if len(value) > 1:
        fault = message("experiments.form.condition")
        raise GPStudioError("experiments.option.condition", column=own.name, fault=fault)
    place = list(variables).index
    text = message("experiments.rule.condition", **vars(rule))
    levels = leader.encode(pd.Series(wanted))
    return Condition(text, place(own.name), float(value[0]), place(leader.name), levels)


def _constraint(linear: Linear, origin: str, variables: dict[str, Variable]) -> Constraint:
    _require_numbers("--constraint", list(linear.weights), variables)
    weights = np.array([linear.weights.get(name, 0.0) for name in variables])
    rule = message(f"experiments.rule.{origin}", text=linear.text)
    return Constraint(rule, weights, linear.low, linear.high)


def _require_numbers(option: str, names: list[str], variables: dict[str, Variable]) -> None:
    for name in names:
        if variables[name].levels:
            raise GPStudioError("experiments.option.needs-numbers", option=option, column=name)
