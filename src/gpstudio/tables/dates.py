"""Dates and times of day in their usual spellings."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpstudio.tables.cells import halfwidth
from gpstudio.tables.shapes import Shape, shapes
from gpstudio.tables.table import DateOrder

Dates = NDArray[np.datetime64]

# How the months start in English, German, French, Spanish and Italian.
_MONTH_NAMES = (
    *("jan|ene|gen", "feb|fév", "mar|mär|mrz", "apr|avr|abr", "may|mai|mag", "jun|juin|giu"),
    *("jul|juil|lug", "aug|aoû|ago", "sep|set", "oct|okt|ott", "nov", "dec|dez|déc|dic"),
)
_MONTHS = {
    start: number for number, names in enumerate(_MONTH_NAMES, 1) for start in names.split("|")
}
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]{{0,7}}\.?"
_CLOCK = (
    r"(?P<noon>[上下]午)? ?(?P<hour>\d{1,4})[:.时](?P<minute>[0-5]\d)分?"
    r"(?:[:.]?(?P<second>[0-5]\d(?:\.\d+)?)秒?)? ?(?P<half>[ap]m)?"
)
_TIME = rf"(?:[ t,]+{_CLOCK} ?(?P<zone>z|utc|[-+]\d\d:?\d\d)?)?"
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th|\.)?"
_SPELLINGS = tuple(
    re.compile(date + _TIME, re.ASCII)
    for date in (
        r"(?P<year>\d{4}) ?[-/.年] ?(?P<month>\d{1,2}) ?[-/.月] ?(?P<day>\d{1,2})[日号]?"
        r"(?:,? ?(?:星期|周).)?",
        r"(?P<a>\d{1,2})(?P<by>[-/.])(?P<b>\d{1,2})(?P=by)(?P<year>\d{4})",
        # 1.2.10 and 1-2-10 are more often versions or plots than dates.
        r"(?=\d+/|\d\d.\d\d)(?P<a>\d{1,2})(?P<by>[-/.])(?P<b>\d{1,2})(?P=by)(?P<c>\d\d)",
        rf"{_DAY}[-/ ]?{_MONTH}[-/ ,]*(?P<year>\d{{4}}|\d\d)",
        rf"{_MONTH} {_DAY},? (?P<year>\d{{4}})",
        rf"{_MONTH}[- ](?P<year>\d{{4}})",
        r"(?P<year>(?:19|20)\d\d)[-/年](?P<month>\d{1,2})月?",
        r"(?P<month>\d{1,2})/(?P<year>(?:19|20)\d\d)",
        r"(?P<year>(?:19|20)\d\d)[- ]?(?:q|年第?)(?P<quarter>[1-4])(?:季度)?",
        r"q(?P<quarter>[1-4])[-/ ](?P<year>(?:19|20)\d\d)",
    )
)
_CLOCK_ALONE = re.compile(_CLOCK, re.ASCII)
_TIME_NAME = re.compile(r"time|hour|clock|duration|时间|时刻|时长", re.I)
_DATE_NAME = re.compile(r"(?<![a-z])(date|datum|fecha)(?![a-z])|日期|年月日", re.I)
_MONTH_NAME = re.compile(r"month|monat|period|time|月|时间", re.I)
_EXCEL_EPOCH = np.datetime64("1899-12-30", "us")


def date_parts(text: str) -> re.Match[str] | None:
    text = halfwidth(text).lower()
    return next((match for pattern in _SPELLINGS if (match := pattern.fullmatch(text))), None)


def date_readings(texts: Sequence[str], name: str) -> dict[DateOrder, Dates]:
    """The dates under each order of day, month and year that fits best; NaT for other text.

    One entry means that the column leaves no doubt.
    """
    matched = _matched_shapes(texts)
    open_order = [match for _, match in matched if "a" in match.re.groupindex]
    if not open_order:
        return {"ymd": _assemble(matched, len(texts), "ymd")}
    orders: list[DateOrder] = ["dmy", "mdy"]
    if any("c" in match.re.groupindex for match in open_order):
        orders.append("ymd")
    options = {order: _assemble(matched, len(texts), order) for order in orders}
    fewest = min(np.isnat(dates).sum() for dates in options.values())
    options = {order: dates for order, dates in options.items() if np.isnat(dates).sum() == fewest}
    if len(options) > 1 and not re.search(r"[\u4e00-\u9fff]", name):
        options.pop("ymd", None)  # 24/01/15 is written in East Asia
    if "dmy" in options and all(match["by"] == "." for match in open_order):
        options.pop("mdy", None)  # no country writes month.day.year
    first, *others = options.items()
    same = all(np.array_equal(first[1], dates, equal_nan=True) for _, dates in others)
    return {"ymd": first[1]} if others and same else options


def half_converted(texts: Sequence[str], read: Dates) -> int | None:
    """The first date that a spreadsheet may have stored with day and month swapped.

    Expecting the other order, it converts the dates that fit, wrongly, and leaves the rest as text.
    """
    late = pd.DatetimeIndex(read).day > 12
    if not 2 <= late.sum() <= len(texts) - 2:
        return None
    for text, is_late in zip(texts, late, strict=True):
        parts = date_parts(text)
        if not parts or is_late != ("a" in parts.re.groupindex):
            return None
    return int(late.argmin())


def read_in_order(texts: Sequence[str], order: DateOrder) -> Dates:
    return _assemble(_matched_shapes(texts), len(texts), order)


def _matched_shapes(texts: Sequence[str]) -> list[tuple[Shape, re.Match[str]]]:
    """The shapes that are dates, each with the parts of one of its texts."""
    if not "".join(texts).isascii():
        texts = [*map(halfwidth, texts)]
    matches = (
        (shape, next(filter(None, (date_parts(texts[row]) for row in shape.rows[:20])), None))
        for shape in shapes(texts)
    )
    return [(shape, match) for shape, match in matches if match]


def _assemble(matched: list[tuple[Shape, re.Match[str]]], count: int, order: DateOrder) -> Dates:
    dates = np.full(count, np.datetime64("NaT", "us"))
    for shape, match in matched:
        dates[shape.rows] = _moments(shape, match, order)
    return dates


def _moments(shape: Shape, match: re.Match[str], order: DateOrder) -> Dates:
    parts = {name: name for name, text in match.groupdict().items() if text}
    if "c" in parts:
        names = {"d": "day", "m": "month", "y": "year"}
        parts |= {names[letter]: slot for letter, slot in zip(order, "abc", strict=True)}
    elif "a" in parts:
        parts["month"], parts["day"] = "ab" if order == "mdy" else "ba"

    def number(name: str, absent: int = 0) -> NDArray[np.int64]:
        if name not in parts:
            return np.full(1, absent)
        places = range(*match.span(parts[name]))
        return shape.integers([place for place in places if match.string[place].isdigit()][:8])

    year, day = number("year"), number("day", 1)
    if len(match[parts["year"]]) <= 2:
        year += np.where(year >= 69, 1900, 2000)  # as POSIX has it
    if "quarter" in parts:
        month = 3 * number("quarter") - 2
    elif match[parts["month"]] in _MONTHS:
        month = np.full(1, _MONTHS[match["month"]])
    else:
        month = number("month")
    hour, minute = number("hour"), number("minute")
    if half := match["half"] or match["noon"]:
        hour = hour % 12 + (12 if half in ("pm", "下午") else 0)
    micro = number("second") * 10 ** (6 - len((match["second"] or "").partition(".")[2][:6]))
    zone = number("zone")  # as hhmm
    ahead = (zone // 100 * 60 + zone % 100) * (-1 if "-" in (match["zone"] or "") else 1)
    # A table of each month's first day is far quicker than NumPy's calendar for every row.
    months = (year - 1970) * 12 + month - 1
    firsts = (
        np.arange(months.min(), months.max() + 2).astype("datetime64[M]").astype("datetime64[D]")
    )
    first, following = firsts[months - months.min()], firsts[months - months.min() + 1]
    valid = (year > 0) & (month >= 1) & (month <= 12) & (day >= 1) & (first + day <= following)
    valid &= (minute < 60) & (micro < 60e6) & (("day" in parts) | (year >= 1900) & (year < 2100))
    time = (((day - 1) * 24 + hour) * 60 + minute - ahead) * 60_000_000 + micro
    return np.where(valid, first + time.astype("timedelta64[us]"), np.datetime64("NaT", "us"))


def _hours(parts: dict[str, str]) -> float:
    hour = int(parts["hour"])
    if half := parts["half"] or parts["noon"]:
        hour = hour % 12 + (12 if half in ("pm", "下午") else 0)
    return hour + int(parts["minute"]) / 60 + float(parts["second"] or 0) / 3600


def clock_hours(texts: Sequence[str], name: str, *, certain: bool) -> list[float] | None:
    """Times of day or durations in hours, if that is what all of these are."""
    parts = []
    for text in texts:
        match = _CLOCK_ALONE.fullmatch(halfwidth(text).lower())
        if not match or not (":" in match[0] or "时" in match[0] or match[0].count(".") == 2):
            return None
        parts.append(match.groupdict())
    # 1:10 and 1:20 are as likely to be ratios, and 10.03.04 a date.
    dotted = ":" not in texts[0]
    hinted = certain or (_TIME_NAME.search(name) and not dotted)
    if hinted or any(
        part["minute"] == "00"
        or part["half"]
        or part["noon"]
        or (not dotted and (part["second"] or part["hour"].startswith("0")))
        for part in parts
    ):
        return [_hours(part) for part in parts]
    return None


def _compact_dates(numbers: NDArray[np.float64]) -> Dates:
    """20240131 as a date; NaT for any other number."""
    plausible = (numbers >= 19000101) & (numbers <= 21001231) & (numbers == np.floor(numbers))
    digits = np.where(plausible, numbers, 0).astype(np.int64).astype(str)
    dates = pd.to_datetime(digits, format="%Y%m%d", errors="coerce")
    return np.asarray(dates.to_numpy("datetime64[us]"))


def numbers_as_dates(numbers: NDArray[np.float64]) -> Dates:
    """Numbers in a date column: 20240131, or a spreadsheet's count of days (1954 to 2119)."""
    serial = (numbers >= 20_000) & (numbers < 80_000)
    seconds = np.round(np.where(serial, numbers, 0) * 86_400).astype("timedelta64[s]")
    return np.where(serial, _EXCEL_EPOCH + seconds, _compact_dates(numbers))


def is_month_name(name: str) -> bool:
    return is_date_name(name) or bool(_MONTH_NAME.search(name))


def is_date_name(name: str) -> bool:
    return bool(_DATE_NAME.search(name))
