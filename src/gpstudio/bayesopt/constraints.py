"""The options' lines of text, read against a table's columns."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from gpstudio.bayesopt.expressions import Linear, Vocabulary, split_list, unquoted
from gpstudio.bayesopt.options import SuggestOptions
from gpstudio.errors import GPStudioError
from gpstudio.options import flag

SPACE_OPTIONS = (
    *("bounds", "levels", "step", "integer", "log", "fix"),
    *("constraint", "totals", "condition", "at_most", "follows"),
)
_IF = re.compile(r"\s(?:if|when)\s|\s*[,，]?(?:如果|若|当)", re.IGNORECASE)
_OF = re.compile(r"\s*(\d{1,4})\s*(?:of\s|[:：])(.+)", re.IGNORECASE)


@dataclass
class Allowed:
    """What the options say of one column."""

    options: list[str] = field(default_factory=list)  # those that name it
    low: float = -math.inf
    high: float = math.inf
    step: float | None = None
    levels: list[str] = field(default_factory=list)  # as typed: each may be a list
    fix: str | None = None


@dataclass(frozen=True)
class Conditional:
    """`column` takes `value` wherever `leader` has one of some `levels`."""

    column: str
    value: str
    leader: str
    levels: str  # a list, as typed


@dataclass
class Constraints:
    """The rules of a design space, by column as the table spells it."""

    vocabulary: Vocabulary
    allowed: dict[str, Allowed] = field(default_factory=lambda: defaultdict(Allowed))
    relations: list[Linear] = field(default_factory=list)
    totals: list[Linear] = field(default_factory=list)  # a mixture's, as found in a table
    conditions: list[Conditional] = field(default_factory=list)
    at_most: list[tuple[int, list[str]]] = field(default_factory=list)
    follows: dict[str, str] = field(default_factory=dict)  # a column, and the category that sets it

    @classmethod
    def of(cls, options: SuggestOptions, vocabulary: Vocabulary) -> "Constraints":
        constraints = cls(vocabulary)
        for option in SPACE_OPTIONS:
            lines = getattr(options, option) if options.mixtures or option != "totals" else ()
            for text in lines:
                with naming_the_line(option, lines, text):
                    constraints.add(option, text)
        return constraints

    @property
    def tied(self) -> list[str]:
        """The columns in a rule that joins several."""
        return [
            *(name for linear in (*self.relations, *self.totals) for name in linear.weights),
            *(name for each in self.conditions for name in (each.column, each.leader)),
            *(name for _, names in self.at_most for name in names),
        ]

    @property
    def columns(self) -> list[str]:
        """Every column that the rules set."""
        return list(dict.fromkeys([*self.allowed, *self.tied]))

    def add(self, option: str, text: str) -> None:
        words = self.vocabulary
        match option:
            case "constraint":
                self.relations += words.relations(text)
            case "totals":
                self.totals += words.relations(text)
            case "condition":
                self.conditions.append(_conditional(text, words))
            case "at_most":
                if not (parts := _OF.fullmatch(text)):
                    raise GPStudioError("experiments.form.at_most")
                names = list(dict.fromkeys(words.names(parts[2])))
                if not 0 < int(parts[1]) < len(names):
                    raise GPStudioError("experiments.rule-error.at-most", count=len(names))
                self.at_most.append((int(parts[1]), names))
            case "follows":
                column, leader = words.assignment(text, option)
                self.follows[column] = words.column(leader)
            case _:
                self._allow(option, text)

    def _allow(self, option: str, text: str) -> None:
        words, value, low, high = self.vocabulary, "", -math.inf, math.inf
        if option == "bounds":
            column, low, high = words.range(text)
        elif option in ("integer", "log"):
            column = words.column(text)
        else:
            column, value = words.assignment(text, option)
        allowed = self.allowed[column]
        # "x >= 1" and "x <= 2" are two halves of one range.
        halves = -math.inf in (low, allowed.low) and math.inf in (high, allowed.high)
        if option in allowed.options and (option in ("step", "fix") or not halves):
            raise GPStudioError("experiments.rule-error.twice", column=column)
        allowed.options.append(option)
        allowed.low, allowed.high = max(low, allowed.low), min(high, allowed.high)
        if option == "step":
            allowed.step = words.number(value, column)
        elif option == "fix":
            allowed.fix = value
        elif option == "levels":
            allowed.levels.append(value)
        if (allowed.step or 0) < 0 or (option in ("fix", "levels") and not split_list(value)):
            raise GPStudioError(f"experiments.form.{option}")


def _conditional(text: str, words: Vocabulary) -> Conditional:
    text = unquoted(text)
    for at in _IF.finditer(text):
        then, given = text[: at.start()], text[at.end() :]
        if re.search("[=＝]", then) and re.search("[=＝]", given):
            rule = Conditional(
                *words.assignment(then, "condition"), *words.assignment(given, "condition")
            )
            if rule.column != rule.leader and split_list(rule.value) and split_list(rule.levels):
                return rule
    raise GPStudioError("experiments.form.condition")


@contextmanager
def naming_the_line(option: str, lines: Sequence[str], text: str) -> Iterator[None]:
    """Add the option and the line to any error."""
    try:
        yield
    except GPStudioError as error:
        raise GPStudioError(
            "experiments.option.line" if len(lines) > 1 else "experiments.option.only-line",
            option=flag(option),
            line=lines.index(text) + 1,
            text=text,
            fault=error.message,
        ) from None
