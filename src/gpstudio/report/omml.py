"""LaTeX as an equation that Word can edit (Office Math Markup, ECMA-376 part 1, 22.1)."""

import unicodedata
from collections.abc import Sequence
from functools import cache
from xml.etree.ElementTree import Element
from xml.sax.saxutils import escape, quoteattr

from gpstudio.report.mathml import parse

_NAMESPACE = 'xmlns:m="http://schemas.openxmlformats.org/officeDocument/2006/math"'
# The OMML element for each MathML layout, and the slots that its children fill, in order.
_LAYOUTS = {
    "msub": ("sSub", "e", "sub"),
    "msup": ("sSup", "e", "sup"),
    "msubsup": ("sSubSup", "e", "sub", "sup"),
    "mfrac": ("f", "num", "den"),
    "munder": ("limLow", "e", "lim"),
    "mover": ("limUpp", "e", "lim"),
    "munderover": ("sSubSup", "e", "sub", "sup"),
}
_LIMITS = {
    "mo": (),
    "msub": ("sub",),
    "munder": ("sub",),
    "msubsup": ("sub", "sup"),
    "munderover": ("sub", "sup"),
}
_LARGE_OPERATORS = ("∑", "∏", "∫")
_ENDS_OPERAND = ("=", "≈", "∼", "∝", "<", ">", "≤", "≥", "+", "−", ",")
_BARS = ("¯", "―")
_ACCENTS = {"^": "\u0302", "~": "\u0303", "˙": "\u0307", "→": "\u20d7"}
# LibreOffice reads these as its own operators or brackets, unless they are marked as text.
_AS_TEXT = frozenset("*|∣‖()[]{}!′")


@cache
def omml(latex: str, display: bool = False) -> str:
    """An `m:oMath` element; or with `display`, an `m:oMathPara` for a line of its own."""
    content = _sequence(list(parse(latex, display)))
    if display:
        return f"<m:oMathPara {_NAMESPACE}>{_tag('oMath', content)}</m:oMathPara>"
    return f"<m:oMath {_NAMESPACE}>{content}</m:oMath>"


def _tag(name: str, *content: str) -> str:
    return f"<m:{name}>{''.join(content)}</m:{name}>"


def _properties(name: str, **values: str) -> str:
    """The schema fixes the order of properties, so callers give them in that order."""
    return _tag(f"{name}Pr", *(f"<m:{key} m:val={quoteattr(v)}/>" for key, v in values.items()))


def _sequence(items: Sequence[Element]) -> str:
    for place, item in enumerate(items):
        if item.tag in _LIMITS and (item[0] if len(item) else item).text in _LARGE_OPERATORS:
            ends = (k for k in range(place + 1, len(items)) if items[k].text in _ENDS_OPERAND)
            end = next(ends, len(items))
            operator = _large_operator(item, items[place + 1 : end])
            return _sequence(items[:place]) + operator + _sequence(items[end:])
    return "".join(map(_convert, items))


def _large_operator(item: Element, operand: Sequence[Element]) -> str:
    symbol = (item[0] if len(item) else item).text or ""
    limits = dict(zip(_LIMITS[item.tag], map(_convert, item[1:]), strict=True))
    hidden = {f"{slot}Hide": str(int(slot not in limits)) for slot in ("sub", "sup")}
    place = "undOvr" if item.tag.startswith("munder") else "subSup"
    return _tag(
        "nary",
        _properties("nary", chr=symbol, limLoc=place, **hidden),
        *(_tag(slot, limits.get(slot, "")) for slot in ("sub", "sup")),
        _tag("e", _sequence(operand)),
    )


def _convert(item: Element) -> str:
    if item.tag in ("mi", "mn", "mo", "mtext", "mspace"):
        return _run(item)
    if item.tag == "mover" and item[1].text in _BARS:
        return _tag("bar", _properties("bar", pos="top"), _tag("e", _convert(item[0])))
    if item.tag == "mover" and item[1].text in _ACCENTS:
        accent = _properties("acc", chr=_ACCENTS[item[1].text])
        return _tag("acc", accent, _tag("e", _convert(item[0])))
    if item.tag == "msup" and item[1].text == "′":  # the character is raised and small already
        return _sequence(list(item))
    if item.tag in _LAYOUTS:
        name, *slots = _LAYOUTS[item.tag]
        no_rule = _properties("f", type="noBar") if item.get("linethickness") == "0" else ""
        return _tag(name, no_rule, *map(_tag, slots, map(_convert, item)))
    if item.tag == "msqrt":
        radicand = _tag("e", _sequence(list(item)))
        return _tag("rad", _properties("rad", degHide="1"), _tag("deg"), radicand)
    if item.tag == "mroot":
        return _tag("rad", _tag("deg", _convert(item[1])), _tag("e", _convert(item[0])))
    if item.tag == "mtable":
        rows = (_tag("mr", *(_tag("e", _convert(cell)) for cell in row)) for row in item)
        return _tag("m", *rows)
    return _row(list(item))


def _row(items: list[Element]) -> str:
    if not items or items[0].get("form") != "prefix":
        return _sequence(items)
    closed = items[-1].get("form") == "postfix"
    closer = (items[-1].text or "") if closed else ""
    brackets = _properties("d", begChr=items[0].text or "", endChr=closer)
    return _tag("d", brackets, _tag("e", _sequence(items[1 : -1 if closed else None])))


def _run(item: Element) -> str:
    text = item.text or ""
    if item.tag == "mspace":
        text = "\u2003" if float(item.get("width", "0em").rstrip("em")) >= 1 else "\u2009"
    if item.tag in ("mtext", "mspace") or text in _AS_TEXT:
        properties = _tag("rPr", "<m:nor/>")  # the schema allows no style beside it
    else:
        look = item.get("mathvariant", "")
        if len(text) == 1 and (name := unicodedata.name(text, "")).startswith("MATHEMATICAL"):
            look, text = name.lower(), unicodedata.normalize("NFKC", text)
        italic = "italic" in look or (item.tag == "mi" and len(text) == 1 and not look)
        alphabets = [kind for kind in ("script", "double-struck") if kind in look]
        script = {"scr": alphabets[0]} if alphabets else {}
        properties = _properties("r", **script, sty="b" * ("bold" in look) + "i" * italic or "p")
    return _tag("r", properties, f'<m:t xml:space="preserve">{escape(text)}</m:t>')
