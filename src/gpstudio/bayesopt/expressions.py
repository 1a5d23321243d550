"""Reading "a + 2*b <= 100" and "x=0:1", where a column's name may hold any character."""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from gpstudio.errors import GPStudioError
from gpstudio.tables.names import find_column, matching, name_key

_NUMBER = re.compile(r"(\d+\.?\d*|\.\d+)(e[+-]?\d+)?")
_RELATIONS = {
    **dict.fromkeys(("<=", "=<", "≤", "≦", "<"), "<="),
    **dict.fromkeys((">=", "=>", "≥", "≧", ">"), ">="),
    **dict.fromkeys(("==", "="), "="),
}
_OPERATORS = {"+": "+", "-": "-", "−": "-", "*": "*", "×": "*", "/": "/"}
_SYMBOLS = sorted(_RELATIONS | _OPERATORS, key=len, reverse=True)
_UP_TO_A_SYMBOL = re.compile(f"[^{re.escape(''.join(_SYMBOLS))}]+")


@dataclass(frozen=True)
class Linear:
    """low ≤ Σ weight · column ≤ high."""

    text: str
    weights: dict[str, float]
    low: float
    high: float


@dataclass(frozen=True)
class _Name:
    column: str


Token = _Name | float | str


def read_relations(text: str, columns: Sequence[str]) -> list[Linear]:
    """One for each relation, so two for "1 <= a + b <= 5"."""
    sides: list[list[Token]] = [[]]
    relations = []
    for token in _tokens(text, columns):
        if isinstance(token, str) and token in _RELATIONS:
            relations.append(_RELATIONS[token])
            sides.append([])
        else:
            sides[-1].append(token)
    if not relations:
        raise GPStudioError("experiments.option.not-linear", text=text)
    sums = [_sum(side, text) for side in sides]
    return [
        _linear(text, relation, *pair)
        for relation, pair in zip(relations, pairwise(sums), strict=True)
    ]


def read_assignment(text: str, columns: Sequence[str], option: str) -> tuple[str, str]:
    """The column and the value of "column=value". Either may hold an equals sign itself."""
    splits = [(text[: at.start()], text[at.end() :]) for at in re.finditer("[=＝]", text)]
    if not splits:
        raise GPStudioError(f"experiments.option.{option}", text=text)
    name, value = next((s for s in reversed(splits) if matching(columns, s[0])), splits[0])
    return find_column(columns, name), value.strip()


def read_number(word: str, text: str, option: str) -> float:
    try:
        if math.isfinite(number := float(unicodedata.normalize("NFKC", word).replace("−", "-"))):
            return number
    except ValueError:
        pass
    raise GPStudioError(f"experiments.option.{option}", text=text)


def _tokens(text: str, columns: Sequence[str]) -> Iterator[Token]:
    """The longest name wins over a number or a symbol, so "Ni-Co" can be one column."""
    letters = [(name_key(letter), at) for at, letter in enumerate(text)]
    folded = "".join(key for key, _ in letters)
    places = [at for key, at in letters for _ in key] + [len(text)]
    keys = sorted(filter(None, map(name_key, columns)), key=len, reverse=True)
    at = 0
    while at < len(folded):
        key = next((key for key in keys if _stands_at(folded, at, key)), "")
        number = _NUMBER.match(folded, at)
        symbol = next((symbol for symbol in _SYMBOLS if folded.startswith(symbol, at)), "")
        if number and len(number[0]) >= len(key):
            yield read_number(number[0], text, "not-linear")
            at = number.end()
        elif symbol and not key:
            yield _OPERATORS.get(symbol, symbol)
            at += len(symbol)
        else:
            unknown = _UP_TO_A_SYMBOL.match(folded, at)
            end = at + len(key) if key or not unknown else unknown.end()
            yield _Name(find_column(columns, text[places[at] : places[end]].strip()))
            at = end


def _stands_at(folded: str, at: int, key: str) -> bool:
    rest = folded[at + len(key) :]
    return folded.startswith(key, at) and (not rest or rest.startswith(tuple(_SYMBOLS)))


def _sum(tokens: list[Token], text: str) -> dict[str | None, float]:
    """Each column's weight, and the constant under None."""
    weights: dict[str | None, float] = defaultdict(float)
    term: list[Token] = []
    sign = 1.0
    for token in tokens:
        if token not in ("+", "-"):
            term.append(token)
            continue
        if term:
            column, factor = _product(term, text)
            weights[column] += sign * factor
            term, sign = [], 1.0
        sign *= -1 if token == "-" else 1
    column, factor = _product(term, text)
    weights[column] += sign * factor
    return weights


def _product(term: list[Token], text: str) -> tuple[str | None, float]:
    """At most one column, times or over plain numbers. "2a" is 2*a."""
    shape = "".join(t if isinstance(t, str) else "c" if isinstance(t, _Name) else "n" for t in term)
    divisors = [after for before, after in pairwise(term) if before == "/"]
    if not re.fullmatch(r"(n([*/]n)*(\*?c)?|c)([*/]n)*", shape) or 0 in divisors:
        raise GPStudioError("experiments.option.not-linear", text=text)
    factor = 1.0
    for before, token in pairwise(["*", *term]):
        if isinstance(token, float):
            factor = factor / token if before == "/" else factor * token
    return next((token.column for token in term if isinstance(token, _Name)), None), factor


def _linear(
    text: str, relation: str, left: dict[str | None, float], right: dict[str | None, float]
) -> Linear:
    gaps = {name: left.get(name, 0.0) - right.get(name, 0.0) for name in left | right}
    edge = -gaps.get(None, 0.0)
    weights = {name: weight for name, weight in gaps.items() if name is not None and weight}
    if not weights or not all(map(math.isfinite, gaps.values())):
        raise GPStudioError("experiments.option.not-linear", text=text)
    low = -math.inf if relation == "<=" else edge
    return Linear(text, weights, low, math.inf if relation == ">=" else edge)
