"""From a table and the options to the design space."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gpstudio.bayesopt.expressions import Linear, read_assignment, read_number, read_relations
from gpstudio.bayesopt.options import SuggestOptions
from gpstudio.bayesopt.space import Constraint, DesignSpace, Variable
from gpstudio.engine.arrays import Vector
from gpstudio.errors import GPStudioError
from gpstudio.locales import Message, message
from gpstudio.options import flag
from gpstudio.tables.mixtures import adds_up, find_mixtures
from gpstudio.tables.names import COMMAS, find_column, name_key, some
from gpstudio.tables.table import kind_of

_FUZZ = 1e-9  # of a step
_FINEST = 1e-15
_LOG_SPAN = 100  # the least ratio of largest to smallest on a log scale
_FARTHEST = 10**6  # times the range of the data


@dataclass(frozen=True)
class Constraints:
    """What the options say about the design space, by column as the table spells it."""

    given: dict[str, dict[str, list[str]]]  # column -> option -> its values
    relations: tuple[Linear, ...]

    @classmethod
    def of(cls, options: SuggestOptions, columns: Sequence[str]) -> "Constraints":
        given: dict[str, dict[str, list[str]]] = defaultdict(dict)
        for option in ("bounds", "step", "fix", "levels"):
            for text in getattr(options, option):
                column, value = read_assignment(text, columns, option)
                if option in given[column] and option != "levels":
                    raise GPStudioError(
                        "experiments.option.twice", option=flag(option), column=column
                    )
                given[column].setdefault(option, []).append(value)
        for name in options.integer:
            given[find_column(columns, name)]["integer"] = []
        relations = [each for text in options.constraint for each in read_relations(text, columns)]
        return cls(dict(given), tuple(relations))

    @property
    def columns(self) -> list[str]:
        """Every column that is named."""
        weighted = (name for relation in self.relations for name in relation.weights)
        return list(dict.fromkeys([*self.given, *weighted]))


def mixtures_in(frame: pd.DataFrame, wishes: Constraints) -> list[Linear]:
    """The constant sums among these columns, but for those that the user has a rule for."""
    names = [name for name, values in frame.items() if kind_of(values) == "number"]
    found = []
    for mixture in find_mixtures(frame[names].to_numpy(float, na_value=np.nan)):
        parts = [names[j] for j in mixture.columns]
        if not any(_restates(relation, parts) for relation in wishes.relations):
            text = f"{' + '.join(parts)} = {shown(mixture.total)}"
            found.append(Linear(text, dict.fromkeys(parts, 1.0), mixture.total, mixture.total))
    return found


def without_gaps(frame: pd.DataFrame, mixtures: Sequence[Linear]) -> pd.DataFrame:
    """Where the other components make up the total, a blank one is zero and not unknown."""
    for mixture in mixtures:
        parts = frame[list(mixture.weights)]
        whole = adds_up(parts.sum(axis=1).to_numpy(float), mixture.low)
        frame = frame.copy()
        frame[parts.columns] = parts.mask(parts.isna() & whole[:, None], 0.0)
    return frame


def _restates(relation: Linear, parts: list[str]) -> bool:
    """Whether it sets their total: alone, or as an equation that has further components."""
    weights = {relation.weights.get(name, 0.0) for name in parts}
    if len(weights) > 1 or 0 in weights:
        return False
    return relation.low == relation.high or len(relation.weights) == len(parts)


def design_space(
    frame: pd.DataFrame, wishes: Constraints, mixtures: Sequence[Linear], listed: bool
) -> DesignSpace:
    """One variable for each column of `frame`. With `listed` candidates it holds theirs too."""
    summed = {name for linear in (*wishes.relations, *mixtures) for name in linear.weights}
    variables = []
    for name, cells in frame.items():
        variable = _variable(name, cells.dropna(), wishes.given.get(name, {}), listed)
        # A sum is linear only in the user's units, and a candidate must keep every digit.
        if not listed and name not in summed and _spans_decades(variable, cells.dropna()):
            variable = _on_log_scale(variable)
        variables.append(variable)
    constraints = [
        *(_constraint(each, "constraint", variables) for each in wishes.relations),
        *(_constraint(each, "mixture", variables) for each in mixtures),
    ]
    return DesignSpace(tuple(variables), tuple(constraints))


def _spans_decades(variable: Variable, cells: pd.Series) -> bool:
    """Whether it is free, and its values leave much smaller gaps on a log scale.

    Gaps, unlike quantiles, give the same answer once later rounds have crowded round an optimum.
    """
    if variable.step or not variable.width or variable.low <= 0:
        return False
    seen = np.unique(cells.to_numpy(float))
    if seen[0] <= 0 or seen[-1] < _LOG_SPAN * seen[0]:
        return False
    plain, logged = (np.diff(each).max() / np.ptp(each) for each in (seen, np.log(seen)))
    return bool(logged < 2 / 3 * plain)


def _on_log_scale(variable: Variable) -> Variable:
    name, low, high = variable.name, variable.low, variable.high
    rule = message("experiments.rule.log", column=name, low=shown(low), high=shown(high))
    return Variable(name, rule, float(np.log10(low)), float(np.log10(high)), log_ends=(low, high))


def _constraint(linear: Linear, origin: str, variables: list[Variable]) -> Constraint:
    for variable in variables:
        if variable.levels and variable.name in linear.weights:
            raise GPStudioError(
                "experiments.option.needs-numbers", option="--constraint", column=variable.name
            )
    weights = np.array([linear.weights.get(variable.name, 0.0) for variable in variables])
    rule = message(f"experiments.rule.{origin}", text=linear.text)
    return Constraint(rule, weights, linear.low, linear.high)


def _variable(name: str, cells: pd.Series, given: dict[str, list[str]], listed: bool) -> Variable:
    numeric = kind_of(cells) == "number"
    for option in {"levels"} & set(given) if numeric else set(given) - {"fix", "levels"}:
        key = "needs-categories" if numeric else "needs-numbers"
        raise GPStudioError(f"experiments.option.{key}", option=flag(option), column=name)
    if "fix" in given and len(given) > 1:
        other = next(option for option in given if option != "fix")
        raise GPStudioError("experiments.option.fixed-and-free", option=flag(other), column=name)
    if not numeric:
        return _category(name, tuple(cells.unique().tolist()), given)
    if "fix" in given:
        value = read_number(given["fix"][0], f"{name}={given['fix'][0]}", "fix")
        return Variable(name, _fixed(name, shown(value)), value, value)
    return _number(name, cells.to_numpy(float), given, listed)


def _category(name: str, levels: tuple[object, ...], given: dict[str, list[str]]) -> Variable:
    wanted = given.get("fix") or given.get("levels")
    allowed = levels
    if wanted:
        allowed = tuple(dict.fromkeys(x for text in wanted for x in _levels(name, text, levels)))
    if "fix" in given and len(allowed) > 1:
        raise GPStudioError("experiments.option.fix", text=f"{name}={given['fix'][0]}")
    rule = message("experiments.rule.levels", column=name, levels=some(allowed))
    others = (level for level in levels if level not in allowed)
    rule = rule if len(allowed) > 1 else _fixed(name, allowed[0])
    return Variable(name, rule, 0.0, len(allowed) - 1.0, 1.0, (*allowed, *others))


def _levels(column: str, text: str, levels: tuple[object, ...]) -> Iterator[object]:
    """ "A,B" is two levels, unless it is one."""
    exact = {str(level): level for level in levels}
    loose = {name_key(level): level for level in levels}
    for word in [text] if name_key(text) in loose else COMMAS.split(text):
        if name_key(word) not in loose:
            raise GPStudioError(
                "experiments.option.no-such-level", column=column, value=word, levels=some(levels)
            )
        yield exact.get(word.strip(), loose[name_key(word)])


def _number(name: str, seen: Vector, given: dict[str, list[str]], listed: bool) -> Variable:
    asked_low, asked_high = _bounds(name, given.get("bounds"))
    low = float(seen.min()) if asked_low is None else asked_low
    high = float(seen.max()) if asked_high is None else asked_high
    if low > high or not math.isfinite(high - low):
        raise GPStudioError(
            "experiments.option.empty-range", column=name, low=shown(low), high=shown(high)
        )
    if max(seen.min() - low, high - seen.max()) > _FARTHEST * np.ptp(seen) > 0:
        raise GPStudioError("experiments.option.too-far", column=name, times=_FARTHEST)
    step = _step(name, given)
    if step is None:
        whole = not listed and not np.any(np.append(seen, [low, high]) % 1)
        step = 1.0 if whole else 0.0
    if step < _FINEST * max(abs(low), abs(high)):  # finer than a float can count
        step = 0.0
    if step:
        origin = low if asked_low is not None or _on_steps(seen, low, step) else 0.0
        low, high = _within(
            name, low, high, math.ceil(origin) if "integer" in given else origin, step
        )
    if low == high:
        return Variable(name, _fixed(name, shown(low)), low, high)
    key = "range" if not step else "whole" if step == 1 and not low % 1 else "stepped"
    rule = message(
        f"experiments.rule.{key}", column=name, low=shown(low), high=shown(high), step=shown(step)
    )
    return Variable(name, rule, low, high, step)


def _bounds(name: str, texts: list[str] | None) -> list[float | None]:
    if texts is None:
        return [None, None]
    ends = re.split("[:：~～]", texts[0])
    if len(ends) != 2:
        raise GPStudioError("experiments.option.bounds", text=f"{name}={texts[0]}")
    return [read_number(e, f"{name}={texts[0]}", "bounds") if e.strip() else None for e in ends]


def _step(name: str, given: dict[str, list[str]]) -> float | None:
    if "step" not in given:
        return 1.0 if "integer" in given else None
    text = f"{name}={given['step'][0]}"
    step = read_number(given["step"][0], text, "step")
    if step < 0:
        raise GPStudioError("experiments.option.step", text=text)
    if "integer" in given and (step % 1 or not step):
        raise GPStudioError("experiments.option.whole-step", column=name, step=shown(step))
    return step


def _on_steps(values: Vector, origin: float, step: float) -> bool:
    counts = (values - origin) / step
    return bool((np.abs(counts - np.rint(counts)) < _FUZZ).all())


def _within(name: str, low: float, high: float, origin: float, step: float) -> tuple[float, float]:
    """The first and the last step that lie in a range."""
    first, last = (low - origin) / step, (high - origin) / step
    if not math.isfinite(last - first) or math.ceil(first - _FUZZ) > math.floor(last + _FUZZ):
        raise GPStudioError(
            "experiments.option.no-step-in-range",
            column=name,
            low=shown(low),
            high=shown(high),
            step=shown(step),
        )
    digits = 11 - math.floor(math.log10(step))
    return (
        max(low, round(origin + step * math.ceil(first - _FUZZ), digits)),
        min(high, round(origin + step * math.floor(last + _FUZZ), digits)),
    )


def _fixed(name: str, value: object) -> Message:
    return message("experiments.rule.fixed", column=name, value=value)


def shown(value: float) -> str:
    """A number as a user would type it."""
    return f"{value:z.15g}"
