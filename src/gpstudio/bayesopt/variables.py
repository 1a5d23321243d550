"""One input of a design space: its range and steps, or its levels."""

import difflib
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gpstudio.bayesopt.constraints import Allowed
from gpstudio.bayesopt.expressions import Vocabulary, shown, split_list
from gpstudio.engine.arrays import Vector
from gpstudio.errors import GPStudioError
from gpstudio.locales import Message, message
from gpstudio.options import flag
from gpstudio.tables.names import name_key, some
from gpstudio.tables.table import kind_of

_SHOWN_DIGITS = 3  # a free number is rounded to this many digits of its range, or one more
_FUZZ = 1e-9  # of a step
_FINEST = 1e-15
_LOG_SPAN = 100  # the least ratio of largest to smallest value on a log scale
_LOG_BOUNDS = 1000  # the same, of bounds with no data
_FARTHEST = 10**6  # times the range of the data


@dataclass(frozen=True)
class Variable:
    name: str
    low: float
    high: float
    step: float = 0.0  # counted from `low`, and reaching `high`; 0 for any value between them
    levels: tuple[object, ...] = ()  # a category's labels; the first `high + 1` may be chosen
    log_ends: tuple[float, float] | None = None  # if set, `low` and `high` are log10 of these
    percent: bool = False  # its values are fractions, shown as percentages

    @property
    def width(self) -> float:
        return self.high - self.low

    @property
    def resolution(self) -> float:
        """Its step or, without one, the finest digit that is worth setting."""
        if self.step or not self.width:
            return self.step
        return float(10.0 ** (math.floor(math.log10(self.width)) - _SHOWN_DIGITS))

    @property
    def allowed(self) -> tuple[object, ...]:
        return self.levels[: int(self.high) + 1]

    def text(self, value: float) -> str:
        return f"{shown(100 * value)}%" if self.percent else shown(value)

    @property
    def rule(self) -> Message:
        """Its range in words."""
        low, high = map(self.text, self.log_ends or (self.low, self.high))
        if not self.width:
            value = self.levels[0] if self.levels else low
            return message("experiments.rule.fixed", column=self.name, value=value)
        if self.levels:
            return message("experiments.rule.levels", column=self.name, levels=some(self.allowed))
        whole = self.step == 1 and not self.low % 1
        key = "log" if self.log_ends else "whole" if whole else "stepped" if self.step else "range"
        ends = {"low": low, "high": high, "step": self.text(self.step)}
        return message(f"experiments.rule.{key}", column=self.name, **ends)

    def encode(self, cells: pd.Series) -> Vector:
        """NaN for a blank. On a log scale, zero stands a decade below the range."""
        if self.levels:
            places = {level: float(place) for place, level in enumerate(self.levels)}
            return np.array([places.get(cell, np.nan) for cell in cells.tolist()], dtype=float)
        values: Vector = cells.to_numpy(float, na_value=np.nan)
        if self.log_ends:
            return np.log10(np.where(values <= 0, self.log_ends[0] / 10, values))
        return values

    def decode(self, values: Vector) -> list[object]:
        if self.levels:
            return [self.levels[int(place)] for place in values]
        if self.log_ends:
            numbers = [float(f"{10**value:.{_SHOWN_DIGITS}e}") for value in values]
            return list(np.clip(numbers, *self.log_ends))
        if self.step and not self.step % 1 and not (values % 1).any():
            return [round(value) for value in values.tolist()]
        if not self.width:
            return list(values.tolist())
        digits = 12 - math.floor(math.log10(self.width))  # so that 3 · 0.1 is 0.3
        plain = [round(value, digits) + 0.0 for value in values.tolist()]
        inside = (self.low <= values) & (values <= self.high)  # a pinned value may lie outside
        return list(np.where(inside, np.clip(plain, self.low, self.high), values).tolist())


def make_variable(
    name: str,
    cells: pd.Series,
    allowed: Allowed,
    words: Vocabulary,
    *,
    infer: bool,
    first: bool,
    tied: bool,
) -> Variable:
    """`cells` are its known values, if any, from which to `infer` whole numbers or a log scale.

    In a campaign's `first` round, an untried level that looks like a slip is refused. A variable
    that a rule has `tied` to others is never on a log scale.
    """
    options = set(allowed.options)
    numeric = kind_of(cells) == "number"
    for option in {"levels"} & options if numeric else options - {"fix", "levels"}:
        key = "needs-categories" if numeric else "needs-numbers"
        raise GPStudioError(f"experiments.option.{key}", option=flag(option), column=name)
    for other in options - {"fix"} if "fix" in options else ():
        raise GPStudioError("experiments.option.fixed-and-free", option=flag(other), column=name)
    if not numeric:
        return _category(name, tuple(cells.unique().tolist()), allowed, first)
    percent, seen = name in words.percent, cells.to_numpy(float)
    if allowed.fix is not None:
        try:
            value = words.number(allowed.fix, name)
        except GPStudioError as error:
            raise GPStudioError(
                "experiments.option.fix", column=name, fault=error.message
            ) from None
        return Variable(name, value, value, percent=percent)
    low, high, step = _range(name, seen, allowed, infer)
    possible = low > 0 and low < high and not step and not tied
    if "log" in options and not possible:
        raise GPStudioError("experiments.option.log", column=name)
    if "log" in options or (possible and infer and _spans_decades(seen, low, high)):
        return Variable(name, math.log10(low), math.log10(high), 0.0, (), (low, high), percent)
    return Variable(name, low, high, step, percent=percent)


def _spans_decades(seen: Vector, low: float, high: float) -> bool:
    """Whether its values leave much smaller gaps on a log scale.

    Gaps, unlike quantiles, give the same answer once later rounds have crowded round an optimum.
    """
    seen = np.unique(seen)
    if len(seen) < 2:
        return high >= _LOG_BOUNDS * low
    if seen[0] <= 0 or seen[-1] < _LOG_SPAN * seen[0]:
        return False
    plain, logged = (np.diff(each).max() / np.ptp(each) for each in (seen, np.log(seen)))
    return bool(logged < 2 / 3 * plain)


def _category(name: str, seen: tuple[object, ...], allowed: Allowed, first: bool) -> Variable:
    wanted = seen
    if texts := allowed.levels if allowed.fix is None else [allowed.fix]:
        wanted = tuple(dict.fromkeys(level for text in texts for level in find_levels(text, seen)))
    others = [level for level in seen if level not in wanted]
    for level in wanted if first and len(seen) > 1 else ():
        if level not in seen and (allowed.fix or nearest_level(level, others) is not None):
            raise GPStudioError(
                "experiments.option.no-such-level", column=name, value=level, levels=some(seen)
            )
    if not wanted:
        raise GPStudioError("experiments.option.no-range", column=name)
    if allowed.fix is not None and len(wanted) > 1:
        raise GPStudioError(
            "experiments.option.fix", column=name, fault=message("experiments.form.fix")
        )
    return Variable(name, 0.0, len(wanted) - 1.0, 1.0, (*wanted, *others))


def find_levels(text: str, levels: Sequence[object]) -> Iterator[object]:
    """ "A,B" is two levels, unless it is one. An unknown word stands for itself."""
    exact = {str(level): level for level in levels}
    loose = {name_key(level): level for level in levels}
    words = [text] if name_key(text) in loose else split_list(text)
    keys = [name_key(word) for word in words]
    for word, key in zip(words, keys, strict=True):  # "Co,CO" are two, though case is forgiven
        yield exact.get(word, loose.get(key, word) if keys.count(key) == 1 else word)


def nearest_level(label: object, levels: Sequence[object]) -> object | None:
    """The level of which `label` looks like a misspelling. L4 beside L3 is another level."""
    key, digits = name_key(label), str.maketrans("", "", "0123456789")
    keys = {name_key(level): level for level in levels}
    near = difflib.get_close_matches(key, keys, n=1, cutoff=0.7)
    renumbered = near and near[0] != key and near[0].translate(digits) == key.translate(digits)
    return keys[near[0]] if near and not renumbered else None


def _range(name: str, seen: Vector, allowed: Allowed, infer: bool) -> tuple[float, float, float]:
    """Its low end, its high end and its step."""
    given = math.isfinite(allowed.low), math.isfinite(allowed.high)
    if not len(seen) and not all(given):
        raise GPStudioError("experiments.option.no-range", column=name)
    low = allowed.low if given[0] else float(seen.min())
    high = allowed.high if given[1] else float(seen.max())
    if low > high or not math.isfinite(high - low):
        raise GPStudioError(
            "experiments.option.empty-range", column=name, low=shown(low), high=shown(high)
        )
    if len(seen) and max(seen.min() - low, high - seen.max()) > _FARTHEST * np.ptp(seen) > 0:
        raise GPStudioError("experiments.option.too-far", column=name, times=_FARTHEST)
    step, integer = allowed.step, "integer" in allowed.options
    if step is None:
        # One value, such as 0 between bounds of 0 and 1, does not call for whole numbers.
        varied = infer and len(np.unique(seen)) > 1 and "log" not in allowed.options
        step = float(integer or (varied and not np.any(np.append(seen, [low, high]) % 1)))
    elif integer and (step % 1 or not step):
        raise GPStudioError("experiments.option.whole-step", column=name, step=shown(step))
    if step < _FINEST * max(abs(low), abs(high)):  # finer than a float can count
        return low, high, 0.0
    if not step:
        return low, high, step
    origin = low if given[0] or _on_steps(seen, low, step) else 0.0
    return *_within(name, low, high, math.ceil(origin) if integer else origin, step), step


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
