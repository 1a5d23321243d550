"""Recognising a unit of measurement."""

import re
import unicodedata

_SYMBOL = (
    r"(?:[kMGcdmμunp]?(?:m|g|s|L|l|mol|M|Pa|N|J|Wh?|V|Ah?|Hz|Ω|S|K|bar|cal|eV|Da|Gy|Bq)"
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


def is_unit(text: str) -> bool:
    return bool(_UNIT.fullmatch(unicodedata.normalize("NFKC", text)))


def is_unit_heading(text: str) -> bool:
    """In a row of its own, anything in brackets or after a slash is a unit too."""
    return is_unit(text) or bool(_BRACKETED.fullmatch(unicodedata.normalize("NFKC", text)))
