"""What a campaign is for: its targets' goals and weights, and the limits on results."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from gpstudio.bayesopt.constraints import naming_the_line
from gpstudio.bayesopt.expressions import Vocabulary, shown, split_list
from gpstudio.bayesopt.options import SuggestOptions
from gpstudio.engine.arrays import Array
from gpstudio.errors import GPStudioError
from gpstudio.locales import Message, message
from gpstudio.tables.names import matching

_WORDS = {
    **dict.fromkeys(("max", "maximise", "maximize", "最大"), "max"),
    **dict.fromkeys(("min", "minimise", "minimize", "最小"), "min"),
    "explore": "explore",
}

Limits = dict[str, tuple[float, float]]  # measured columns, and the range that each must keep


@dataclass(frozen=True)
class Goal:
    """What is wanted of one target."""

    column: str
    kind: str  # "max", "min", "explore", "value" or "range"
    low: float = math.nan  # of a range; a value is both ends
    high: float = math.nan
    weight: float | None = None

    @property
    def sign(self) -> float:
        return {"max": 1.0, "min": -1.0}.get(self.kind, 0.0)

    @property
    def text(self) -> str:
        """As the option takes it."""
        ends = {"value": shown(self.low), "range": f"{shown(self.low)}:{shown(self.high)}"}
        return ends.get(self.kind, self.kind)

    @property
    def description(self) -> Message:
        ends = {"low": shown(self.low), "high": shown(self.high)}
        goal = message(f"experiments.goal.{self.kind}", column=self.column, **ends)
        if self.weight is None:
            return goal
        return message("experiments.goal.weighted", goal=goal, weight=shown(self.weight))

    def merit(self, values: Array) -> Array:
        """Higher is better. Everything within a range is equally good."""
        if self.sign:
            return self.sign * values
        return np.asarray(np.minimum(np.minimum(values - self.low, self.high - values), 0.0))


def read_goals(options: SuggestOptions, words: Vocabulary) -> tuple[Goal, ...]:
    targets, texts = [words.column(name) for name in options.target], options.goal
    if len(set(targets)) < len(targets):
        raise GPStudioError("experiments.option.target-twice")
    if len(texts) == 1 and re.search(r"[^\d,.:-],|,[^\d,.:-]", texts[0]):  # "max,min", not "1,5"
        texts = tuple(split_list(texts[0]))
    if len(texts) not in (1, len(targets)):
        raise GPStudioError("experiments.option.goal-count", targets=targets, goals=texts)
    goals = [_goal(name, texts[place % len(texts)], words) for place, name in enumerate(targets)]
    if len({goal.kind == "explore" for goal in goals}) > 1:
        raise GPStudioError("experiments.option.explore-alone")
    if not options.weights:
        return tuple(goals)
    weights = {}
    for column, value, line in by_target("weights", options.weights, targets, words):
        with naming_the_line("weights", options.weights, line):
            weights[column] = words.number(value)
            if weights[column] <= 0 or len(targets) == 1:
                raise GPStudioError("experiments.form.weights")
    return tuple(replace(goal, weight=weights.get(goal.column, 1.0)) for goal in goals)


def _goal(column: str, text: str, words: Vocabulary) -> Goal:
    if kind := _WORDS.get(text.strip().lower()):
        return Goal(column, kind)
    parts = re.split("[:：~～]", text)
    if len(parts) > 2 or not all(re.search(r"\d", part) for part in parts):
        raise GPStudioError("experiments.option.goal", value=text)
    with naming_the_line("goal", [text], text):
        ends = sorted(words.number(part, column) for part in parts)
    return Goal(column, "range" if ends[0] < ends[-1] else "value", ends[0], ends[-1])


def by_target(
    option: str, lines: tuple[str, ...], targets: list[str], words: Vocabulary
) -> Iterator[tuple[str, str, str]]:
    """The column, value and line of each "column=value", or of bare values in the same order."""
    for place, line in enumerate(lines):
        with naming_the_line(option, lines, line):
            if re.search("[=＝]", line) and not matching(words.columns, line):
                column, value = words.assignment(line, option)
            elif place < len(targets):
                column, value = targets[place], line
            else:
                raise GPStudioError(f"experiments.form.{option}")
            if column not in targets:
                raise GPStudioError("experiments.rule-error.not-a-target", column=column)
        yield column, value, line


def read_limits(options: SuggestOptions, words: Vocabulary, goals: tuple[Goal, ...]) -> Limits:
    limits: Limits = {}
    for text in options.limit:
        with naming_the_line("limit", options.limit, text):
            column, low, high = words.interval(text, "limit")
            if [column] == [goal.column for goal in goals]:
                raise GPStudioError("experiments.form.limit")
        old_low, old_high = limits.get(column, (-math.inf, math.inf))
        limits[column] = max(low, old_low), min(high, old_high)
        if limits[column][0] >= limits[column][1]:
            raise GPStudioError(
                "experiments.option.limits-clash", column=column, limits=options.limit
            )
    return limits
