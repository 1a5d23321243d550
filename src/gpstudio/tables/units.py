"""Recognising a unit of measurement, and converting between its multiples."""

import re
import unicodedata
from fractions import Fraction

_BASE = "m|g|s|L|l|mol|M|Pa|N|J|Wh?|V|Ah?|Hz|Ω|S|K|bar|cal|eV|Da|Gy|Bq"
_SYMBOL = (
    rf"(?:[kMGcdmμunp]?(?:{_BASE})"
    r"|°?[CF]|°|deg ?[CF]?|[wv]t? ?%|wt\. ?%|vol ?%|mol ?%|at ?%|[%‰$€£¥]|pp[mbt]"
    r"|rpm|psi|atm|rad|dB|cP|I?U|CFU"
    r"|h|hrs?|min|sec|d|yr|t|r|ha|lbs?|ft|mph|oz|HV|HRC|HB|NTU|USD|EUR|CNY|RMB|a\.u\.|pcs"
    r"|(?:second|minute|hour|day|week|month|year|degree|percent|count|unit)s?"
    r"|[千万亿毫微纳厘]?(?:米|克|升|元|秒|吨|瓦|帕)|摄氏度|度|小时|分钟|天|周|个月|年|岁"
    r"|[万亿]?(?:个|次|人|件)|万|亿|倍|目|公斤|公里|亩|无量纲)"
    r"(?:\^?[-−]?[1-3])?"
)
_UNIT = re.compile(rf"(?:1/)?{_SYMBOL}(?:[/·*. ]{{1,3}}\(?{_SYMBOL}\)?){{0,4}}")
_BRACKETED = re.compile(r"[(\[].*[)\]]|/.+")
_IN_NAME = re.compile(r"[(\[]([^()\[\]]+)[)\]]|/([^()]+)$")

_POWERS = {"G": 9, "M": 6, "k": 3, "": 0, "d": -1, "c": -2, "m": -3, "μ": -6, "u": -6, "n": -9}
# A prefix under a power, as in cm2, is not a factor of its own size.
_PREFIXED = re.compile(rf"([{''.join(_POWERS)}]?)((?:{_BASE})(?:/.+)?)")
_SECONDS = {"min": 60, "h": 3_600, "d": 86_400, "w": 604_800}
_SYMBOLS = {
    spelling: symbol
    for symbol, spellings in {
        "g": "克", "mg": "毫克", "kg": "千克 公斤", "m": "米", "cm": "厘米", "mm": "毫米",
        "L": "升", "mL": "毫升", "°C": "C 摄氏度", "¥": "元 RMB CNY",
        "s": "sec second seconds 秒", "min": "minute minutes 分钟", "h": "hr hrs hour hours 小时",
        "d": "day days 天", "w": "week weeks 周",
    }.items()
    for spelling in spellings.split()
}  # fmt: skip


def is_unit(text: str) -> bool:
    return bool(_UNIT.fullmatch(unicodedata.normalize("NFKC", text)))


def is_unit_heading(text: str) -> bool:
    """In a row of its own, anything in brackets or after a slash is a unit too."""
    return is_unit(text) or bool(_BRACKETED.fullmatch(unicodedata.normalize("NFKC", text)))


def unit_in_name(name: str) -> str:
    """The unit in "mass (g)" or "mass/g", or "" if the name has none."""
    found = _IN_NAME.findall(unicodedata.normalize("NFKC", name))
    return next((unit for units in found for unit in map(str.strip, units) if is_unit(unit)), "")


def conversion_factor(unit: str, to: str) -> float | None:
    """0.001 from mg to g. None unless the two differ only in a prefix, or are both times."""
    (size, base), (other_size, other_base) = _in_base_unit(unit), _in_base_unit(to)
    return float(size / other_size) if base == other_base else None


def _in_base_unit(unit: str) -> tuple[Fraction, str]:
    unit = unicodedata.normalize("NFKC", unit)
    unit = _SYMBOLS.get(unit, unit)
    if unit in _SECONDS:
        return Fraction(_SECONDS[unit]), "s"
    if prefixed := _PREFIXED.fullmatch(unit):
        return Fraction(10) ** _POWERS[prefixed[1]], prefixed[2].replace("l", "L")
    return Fraction(1), unit
