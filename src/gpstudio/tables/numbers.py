"""Numbers as people type them: 1,234.5 or 1.234,5; 12%; ¥30; (4); １２; 5 mm; <0.01; 11w+6."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpstudio.tables.cells import Vector, halfwidth
from gpstudio.tables.shapes import shapes
from gpstudio.tables.table import DecimalMark
from gpstudio.tables.units import is_unit

PLAIN_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,2})?")
_LIMIT = re.compile(
    r"(?:(?P<below><=?|=<|[≤≦⩽﹤]|[小低]于(?:等于)?)|>=?|[≥≧⩾﹥]|[大高]于(?:等于)?) *"
)
_ONE_RUN = re.compile(r"[^\d]*?([0-9][0-9.,' ]*)[^\d⁰¹²³⁴-⁹]*")
_MANY_ALIKE = 50
_BARE_POWER = re.compile(r"10(\^[-+]?[0-9]+|⁻?[⁰¹²³⁴-⁹]+)")
# A whole number of one unit and a rest in a smaller one, with how many of those make the larger.
_COMPOUNDS = [
    (re.compile(rf"([0-9]{{1,4}}) ?{pattern}", re.I), unit, parts)
    for pattern, unit, parts in (
        (r"(?:w|wks?|weeks?|周)(?: ?\+? ?([0-6]) ?(?:d|days?|天)?)?", "w", 7),
        (r"\+ ?([0-6]) ?(?:w|周)", "w", 7),
        (r"(?:h|小时) ?([0-5]?[0-9]) ?(?:min|m|分钟?)", "h", 60),
        (r"(?:min|分钟?) ?([0-5]?[0-9]) ?[s秒]", "min", 60),
        (r"岁 ?(1[01]|[0-9]) ?个?月", "岁", 12),
    )
]
_NUMBER = re.compile(
    r"(?P<sign>[-+]?) ?(?P<currency>(?:US|HK|R)?[$€£¥₹₩]|RMB|CNY|USD|EUR)? ?(?P<late_sign>-?)"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,']| (?=[0-9]{3}))*)"
    r"(?:(?:[eE]|D(?=[-+]))(?P<power>[-+]?[0-9]{1,3})| ?[×x*] ?10"
    r"(?P<spelt_power>\^[-+]?[0-9]{1,3}|⁻?[⁰¹²³⁴-⁹]{1,3}))?"
    r" ?(?P<unit>.{0,16})"
)
# Most numbers are this simple. Three decimals are left out, since 1.200 may be 1200.
_PLAIN = re.compile(r"(-?[0-9]{1,99}(\.(?:[0-9]{1,2}|[0-9]{4,99}))?)(%?)")
_WRITTEN_WITH: dict[DecimalMark, re.Pattern[str]] = {
    ".": re.compile(r"([0-9]*|[1-9][0-9]{0,2}([,' ][0-9]{3})+)(\.[0-9]*)?"),
    ",": re.compile(r"([0-9]*|[1-9][0-9]{0,2}([.' ][0-9]{3})+)(,[0-9]+)?"),
}
_TO_PLAIN = {".": str.maketrans("", "", ",' "), ",": str.maketrans(",", ".", ".' ")}
_EXPONENT = str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "-0123456789", "^")
_POWER_OF = {"%": -2, "‰": -3}
# A reading with something attached: 35±2, ~5, 12.5*, 3.2ab, 40 Gew.-%.
_QUALIFIED = re.compile(
    r"[<>≤≥~≈约]=? ?-?[0-9.,]+.{0,8}|-?[0-9.,]+ ?(±|\+/?-|\*|\().*"
    r"|-?[0-9]+([.,][0-9]+ ?| )[^\d\s]{1,12}"
)


@dataclass(frozen=True)
class Decimals:
    """What is known of the file's decimal mark."""

    mark: DecimalMark | None  # given, or shown by numbers that can be read only one way
    given: bool
    point_is_usual: bool  # whether 1.200 may be taken for 1.2 on no evidence
    comma_groups: bool  # whether 1,200 may be taken for 1200 on no evidence


class ParsedNumber(NamedTuple):
    """A number as written, before the file's decimal mark is known."""

    with_point: float | None  # its value if the mark is a point; None if it cannot be
    with_comma: float | None
    unit: str = ""  # a percent sign, a currency or a unit of measurement
    indirect: bool = False  # negative by brackets or a trailing minus, or in two units
    censored: int = 0  # -1 for "<", +1 for ">"

    @property
    def mark(self) -> DecimalMark | None:
        """The decimal mark that this number proves."""
        if self.with_comma is None:
            return "."
        return "," if self.with_point is None else None

    @property
    def ambiguous(self) -> bool:
        return self.mark is None and self.with_point != self.with_comma

    def value(self, decimal: DecimalMark) -> float:
        value = self.with_point if (self.mark or decimal) == "." else self.with_comma
        assert value is not None
        return value


def parse_number(text: str) -> ParsedNumber | None:
    text = halfwidth(text).removeprefix("'")  # how a spreadsheet is told to keep it as text
    if plain := _PLAIN.fullmatch(text):
        digits, decimals, percent = plain.groups()
        value = float(f"{digits}e-2" if percent else digits)
        return ParsedNumber(value, None if decimals else value, percent)
    if limit := _LIMIT.match(text):
        number = parse_number(text[limit.end() :])
        if number is None or number.censored or (number.indirect and not number.unit):
            return None
        return number._replace(censored=-1 if limit["below"] else 1)
    return _spelt_number(f"1×{text}" if _BARE_POWER.match(text) else text) or _compound(text)


def _compound(text: str) -> ParsedNumber | None:
    for pattern, unit, parts in _COMPOUNDS:
        if found := pattern.fullmatch(text):
            value = int(found[1]) + int(found[2] or 0) / parts
            return ParsedNumber(value, value, unit, indirect=bool(found[2]))
    return None


def _spelt_number(text: str) -> ParsedNumber | None:
    bracketed = text.startswith("(") and text.endswith(")")
    parts = _NUMBER.fullmatch(text[1:-1] if bracketed else text.removesuffix("-"))
    if parts is None or (parts["unit"] and (parts["currency"] or not is_unit(parts["unit"]))):
        return None
    accounting = bracketed or text.endswith("-")
    if accounting + bool(parts["sign"]) + bool(parts["late_sign"]) > 1:
        return None
    sign = "-" if accounting else parts["sign"] + parts["late_sign"]
    unit = (parts["currency"] or parts["unit"]).strip()
    # Shifting the exponent gives the nearest float; 0.7 / 100 is not 0.007.
    power = int((parts["power"] or parts["spelt_power"] or "0").translate(_EXPONENT))
    power += _POWER_OF.get(unit, 0)
    values = [
        float(f"{sign}{parts['digits'].translate(_TO_PLAIN[mark])}e{power}")
        if pattern.fullmatch(parts["digits"])
        else None
        for mark, pattern in _WRITTEN_WITH.items()
    ]
    if parts["power"] and None not in values and values[0] != values[1]:
        values["." in parts["digits"]] = None  # nobody groups thousands before an exponent
    if not any(value is not None and math.isfinite(value) for value in values):
        return None
    return ParsedNumber(values[0], values[1], unit, accounting)


@dataclass(frozen=True)
class ParsedTexts:
    """Many texts as numbers. One example is parsed for all that share its shape."""

    examples: Mapping[int, ParsedNumber | None]  # by index into the texts, in their order
    example_of: NDArray[np.intp]  # (n,)
    digits: Vector  # (n,) each text's digits as a whole number; NaN if it is its own example

    def values(self, decimal: DecimalMark) -> Vector:
        values, scales = np.full((2, len(self.digits)), np.nan)
        for index, number in self.examples.items():
            values[index] = value = number.value(decimal) if number else np.nan
            if value and abs(ratio := self.digits[index] / value) > 0:
                scales[index] = math.copysign(10.0 ** round(math.log10(abs(ratio))), value)
        # Both are whole numbers that a float holds exactly, so the quotient is the nearest float.
        quotients = self.digits / scales[self.example_of]
        return np.asarray(np.where(np.isnan(self.digits), values, quotients))


def parse_texts(texts: Sequence[str], skipped: Collection[str]) -> ParsedTexts:
    """The `skipped` texts have no example, and the value NaN."""
    if codes := {text for text in skipped if _ONE_RUN.fullmatch(text)}:
        texts, skipped = ["-" if text in codes else text for text in texts], {*skipped, "-"}
    example_of, digits = np.arange(len(texts)), np.full(len(texts), np.nan)
    for shape in shapes(texts) if len(texts) > _MANY_ALIKE else ():
        run = _ONE_RUN.fullmatch(texts[shape.rows[0]]) if len(shape.rows) > _MANY_ALIKE else None
        places = [p for p in range(*run.span(1)) if run.string[p].isdigit()] if run else []
        if not 0 < len(places) <= 15:
            continue
        whole = shape.integers(places)
        # 0,125 shows its decimal mark and 1,125 does not. Zeros have no scale to go by.
        leads = shape.integers(places[:1]) > 0
        for alike in (leads, ~leads & (whole > 0)):
            rows = shape.rows[alike]
            if len(rows):
                example_of[rows], digits[rows] = rows[0], whole[alike]
    own = np.flatnonzero(example_of == np.arange(len(texts))).tolist()
    examples = {index: parse_number(texts[index]) for index in own if texts[index] not in skipped}
    return ParsedTexts(examples, example_of, digits)


def mark_shown(text: str) -> DecimalMark | None:
    number = parse_number(text)
    return number.mark if number else None


def starts_like_limit(text: str) -> bool:
    return bool(_LIMIT.match(halfwidth(text)))


def is_qualified(text: str) -> bool:
    return bool(_QUALIFIED.fullmatch(halfwidth(text)))


def loose_value(cell: object) -> float:
    """A cell's likeliest value, or NaN. For judging the layout only, never for the data."""
    if isinstance(cell, str):
        number = parse_number(cell.partition("±")[0])
        return number.value(".") if number else math.nan
    return float(cell) if isinstance(cell, int | float | np.number) else math.nan


def last_digit(values: NDArray[np.float64]) -> float:
    """0.01 for values written with two decimals."""
    exact = (digits for digits in range(10) if np.allclose(values, values.round(digits), 1e-12, 0))
    return 10.0 ** -next(exact, 15)
