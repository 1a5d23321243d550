"""Reading rules such as "2*(a + b) <= 80%" and "x=0:1", where a name may hold any character."""

import ast
import csv
import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from gpstudio.errors import GPStudioError
from gpstudio.tables import DecimalMark
from gpstudio.tables.names import COMMAS, find_column, matching, name_key
from gpstudio.tables.numbers import parse_number
from gpstudio.tables.units import is_unit

_NUMBER = re.compile(r"(\d+([.,]\d+)*\.?|\.\d+)(e[+-]?\d+)?%?")
_SYMBOLS = {
    **dict.fromkeys(("<=", "=<", "≤", "≦", "<"), "<="),
    **dict.fromkeys((">=", "=>", "≥", "≧", ">"), ">="),
    **dict.fromkeys(("==", "="), "=="),
    "−": "-",
    "×": "*",
    "÷": "/",
    **{symbol: symbol for symbol in "+-*/()"},
}
_STARTS = re.escape("".join(_SYMBOLS))
_QUOTES = {'"': '"', "'": "'", "`": "`", "“": "”", "‘": "’", "「": "」"}

Form = dict[str | None, float]  # each column's weight, and the constant under None


@dataclass(frozen=True)
class Linear:
    """low ≤ Σ weight · column ≤ high."""

    text: str
    weights: dict[str, float]
    low: float
    high: float


@dataclass(frozen=True)
class Vocabulary:
    """What a rule may refer to, and how its numbers are meant."""

    columns: Sequence[str]
    # The largest value of each column that holds fractions of 1, so that 85% is 0.85.
    fractions: dict[str, float] = field(default_factory=dict)
    percent: Sequence[str] = ()  # those of them that are shown as percentages
    decimal: DecimalMark = "."

    def column(self, word: str) -> str:
        name = word.strip()
        return find_column(self.columns, name if matching(self.columns, name) else unquoted(name))

    def number(self, word: str, *columns: str) -> float:
        """A number in the units of these columns."""
        parsed = parse_number(word := word.strip())
        if parsed is None or parsed.unit not in ("", "%"):
            key = "not-a-number" if parsed is None else "unit"
            raise GPStudioError(f"experiments.rule-error.{key}", word=word)
        if parsed.ambiguous and "," in word and self.decimal != ",":
            raise GPStudioError("experiments.rule-error.comma", word=word)
        value = parsed.value("," if "," in word else ".")
        if parsed.unit and not set(columns) <= self.fractions.keys():
            return float(f"{100 * value:.15g}")
        if not parsed.unit and len(columns) == 1:
            self.check_percent(columns[0], value)
        return value

    def check_percent(self, column: str, value: float) -> None:
        """Refuse 95 for a column that holds 95% as 0.95."""
        if column in self.percent and 2 * max(self.fractions[column], 1) < abs(value) < math.inf:
            raise GPStudioError("experiments.rule-error.percent", column=column, value=shown(value))

    def assignment(self, text: str, form: str) -> tuple[str, str]:
        """The column and the value of "column=value". Either may hold an equals sign itself."""
        splits = [(text[: at.start()], text[at.end() :]) for at in re.finditer("[=＝]", text)]
        if not splits:
            raise GPStudioError(f"experiments.form.{form}")
        name, value = next((s for s in splits[::-1] if matching(self.columns, s[0])), splits[0])
        return self.column(name), value.strip()

    def names(self, text: str) -> list[str]:
        return [self.column(word) for word in split_list(text)]

    def range(self, text: str) -> tuple[str, float, float]:
        """From "x=0:1", "x=:1", "x>=0" or "0 <= x <= 1". An open end is infinite."""
        if not (ends := re.search("[=＝]([^=＝<>≤≥]*)[:：~～]([^=＝<>≤≥]*)$", text)):
            if not re.search("[<>≤≥≦≧＜＞]", text):
                raise GPStudioError("experiments.form.bounds")
            return self.interval(text, "bounds")
        column = self.column(text[: ends.start()])
        if any(word.strip() and not parse_number(word.strip()) for word in ends.groups()):
            raise GPStudioError("experiments.form.bounds")
        low, high = (
            self.number(word, column) if word.strip() else side * math.inf
            for word, side in zip(ends.groups(), (-1, 1), strict=True)
        )
        return column, low, high

    def interval(self, text: str, form: str) -> tuple[str, float, float]:
        """From inequalities on one column."""
        relations = self.relations(text)
        columns = {name for relation in relations for name in relation.weights}
        if len(columns) > 1 or any(each.low == each.high for each in relations):
            raise GPStudioError(f"experiments.form.{form}")
        column = columns.pop()
        ends = [
            sorted(e / each.weights[column] for e in (each.low, each.high)) for each in relations
        ]
        low, high = max(low for low, _ in ends), min(high for _, high in ends)
        for end in (low, high):
            self.check_percent(column, end)
        return column, low, high

    def relations(self, text: str) -> list[Linear]:
        """One for each relation, so two for "1 <= a + b <= 5"."""
        tokens = list(self._tokens(text))
        columns = [word for kind, word in tokens if kind == "column"]
        # Python's own grammar does the parsing, on placeholders for the names and numbers.
        source = ""
        for place, (kind, word) in enumerate(tokens):
            after_number = place and tokens[place - 1][0] == "number"
            source += "*" if after_number and (kind == "column" or word == "(") else " "
            source += word if kind == "symbol" else f"t{place}"

        def leaf(name: str, factor: bool) -> Form:
            kind, word = tokens[int(name[1:])]
            if kind == "column":
                return {word: 1.0}
            return {None: self.number(word, *columns * (word[-1] == "%" and not factor))}

        if source.count("(") != source.count(")"):
            raise GPStudioError("experiments.rule-error.brackets")
        try:
            tree = ast.parse(source.strip(), mode="eval").body
            if not isinstance(tree, ast.Compare):
                raise GPStudioError("experiments.rule-error.no-relation")
            sides = [_form(side, leaf) for side in (tree.left, *tree.comparators)]
        except (SyntaxError, RecursionError, MemoryError):
            raise GPStudioError("experiments.rule-error.syntax") from None
        return [_linear(text, *each) for each in zip(tree.ops, pairwise(sides), strict=True)]

    def _tokens(self, text: str) -> Iterator[tuple[str, str]]:
        """The longest name wins over a number or a symbol, so "Ni-Co" can be one column."""
        if re.search("[<>=≤≥]", inside := unquoted(text)):
            text = inside
        letters = [(name_key(letter), at) for at, letter in enumerate(text)]
        folded = "".join(key for key, _ in letters)
        places = [at for key, at in letters for _ in key] + [len(text)]
        keys = sorted(filter(None, map(name_key, self.columns)), key=len, reverse=True)
        at, after_number = 0, False
        while at < len(folded):
            key = next((key for key in keys if _stands_at(folded, at, key)), "")
            number = _NUMBER.match(folded, at)
            symbol = next((symbol for symbol in _SYMBOLS if folded.startswith(symbol, at)), "")
            if number and len(number[0]) >= len(key):
                yield "number", number[0]
                end = number.end()
            elif symbol and not key:
                yield "symbol", _SYMBOLS[symbol]
                end = at + len(symbol)
            else:
                end = at + len(key) if key else _end_of_name(folded, at)
                word = text[places[at] : places[end]].strip()
                if after_number and not key and is_unit(word):
                    raise GPStudioError("experiments.rule-error.unit", word=word)
                if not key and word[0] in "^!²³":
                    raise GPStudioError("experiments.rule-error.symbol", word=word[0])
                yield "column", self.column(word)
            at, after_number = end, bool(number)


def _stands_at(folded: str, at: int, key: str) -> bool:
    return folded.startswith(key, at) and bool(
        re.match(f"$|[{_STARTS}^!]", folded[at + len(key) :])
    )


def _end_of_name(folded: str, at: int) -> int:
    """Of a name in quotes, or of an unknown one with any bracketed unit."""
    if closing := _QUOTES.get(folded[at]):
        if (end := folded.find(closing, at + 1)) < 0:
            raise GPStudioError("experiments.rule-error.quotes")
        return end + 1
    unknown = re.match(rf"[^{_STARTS}]+(\([^()]*\))?", folded[at:])
    assert unknown is not None
    return at + unknown.end()


def _form(node: ast.expr, leaf: Callable[[str, bool], Form], factor: bool = False) -> Form:
    """In a `factor` of a product, 30% is 0.3 whatever the columns hold."""
    match node:
        case ast.Name(name):
            return leaf(name, factor)
        case ast.UnaryOp(sign, operand):
            return _times(_form(operand, leaf, factor), -1 if isinstance(sign, ast.USub) else 1)
        case ast.BinOp(left, ast.Add() | ast.Sub() as sign, right):
            first, second = _form(left, leaf, factor), _form(right, leaf, factor)
            return _plus(first, _times(second, -1 if isinstance(sign, ast.Sub) else 1))
        case ast.BinOp(left, ast.Mult() | ast.Div() as operator, right):
            first, second = _form(left, leaf, True), _form(right, leaf, True)
            divided = isinstance(operator, ast.Div)
            if second.keys() == {None} and (second[None] or not divided):
                return _times(first, 1 / second[None] if divided else second[None])
            if first.keys() == {None} and not divided:
                return _times(second, first[None])
    raise GPStudioError("experiments.rule-error.not-linear")


def _times(form: Form, factor: float) -> Form:
    return {name: weight * factor for name, weight in form.items()}


def _plus(first: Form, second: Form) -> Form:
    return {name: first.get(name, 0.0) + second.get(name, 0.0) for name in first | second}


def _linear(text: str, relation: ast.cmpop, sides: tuple[Form, Form]) -> Linear:
    gaps = _plus(sides[0], _times(sides[1], -1))
    edge = -gaps.get(None, 0.0)
    weights = {name: weight for name, weight in gaps.items() if name is not None and weight}
    if not weights or not all(map(math.isfinite, gaps.values())):
        raise GPStudioError("experiments.rule-error.not-linear")
    low = -math.inf if isinstance(relation, ast.LtE) else edge
    return Linear(text, weights, low, math.inf if isinstance(relation, ast.GtE) else edge)


def unquoted(word: str) -> str:
    word = word.strip()
    closing = _QUOTES.get(word[:1])
    return word[1:-1] if closing and word.find(closing, 1) == len(word) - 1 else word


def quoted(name: str) -> str:
    """A column's name as a sum can hold it."""
    if name.isidentifier():
        return name
    return next((a + name + b for a, b in _QUOTES.items() if not {a, b} & set(name)), name)


def split_list(text: str) -> list[str]:
    """'A, "B,C"' is A and B,C."""
    pieces = text.replace("\n", " ").split('"')
    pieces[::2] = [COMMAS.sub(",", piece) for piece in pieces[::2]]
    words = next(csv.reader(['"'.join(pieces)], skipinitialspace=True), [])
    return [word.strip() for word in words if word.strip()]


def shown(value: float) -> str:
    """A number as a user would type it."""
    return f"{value:z.15g}"
