"""LaTeX as MathML, tidied so that browsers and Word both set it as TeX would."""

import re
from functools import cache
from itertools import pairwise
from xml.etree.ElementTree import Element, fromstring, tostring

_CLOSER = {"(": ")", "[": "]", "{": "}"}
_SCRIPTS = ("msub", "msup", "msubsup")
_SEQUENCES = ("math", "mrow", "msqrt", "mtd", "mstyle")


@cache
def mathml(latex: str, display: bool = False) -> str:
    """A `<math>` element for a web page, on a line of its own if `display`."""
    return tostring(parse(latex, display), encoding="unicode")


def parse(latex: str, display: bool) -> Element:
    """The formula's MathML tree, without namespaces. Each pair of brackets spans one `mrow`."""
    from latex2mathml.converter import convert

    markup = convert(latex, display="block" if display else "inline")
    root = fromstring(re.sub(r' xmlns="[^"]*"', "", markup))
    for row in (element for element in root.iter() if element.tag in _SEQUENCES):
        for item in (item for item in row if item.text == "~"):  # how \sim arrives
            item.tag, item.text = "mo", "∼"
    for row in [element for element in root.iter() if element.tag in _SEQUENCES]:
        row[:] = _with_function_spaces(_with_brackets_grouped(list(row)))
    for row in root.iter("mrow"):
        # Browsers pad a bracket that may stretch, so only those around something tall may.
        tall = any(part.tag in ("mfrac", "mtable", "munderover") for part in row.iter())
        for bracket in row.findall("mo[@fence]"):
            bracket.set("stretchy", str(tall).lower())
    return root


def _with_brackets_grouped(items: list[Element]) -> list[Element]:
    """Wrap each bracketed run in a row, so that the power in (a + b)² applies to all of it."""
    grouped: list[Element] = []
    opened: list[int] = []
    for item in items:
        base = item[0] if item.tag in _SCRIPTS else item
        plain = base.tag == "mo" and "fence" not in base.attrib
        if plain and opened and base.text == _CLOSER[grouped[opened[-1]].text or ""]:
            start, row = opened.pop(), Element("mrow")
            row.extend([*grouped[start:], base])
            row[0].attrib = {"fence": "true", "form": "prefix"}
            row[-1].attrib = {"fence": "true", "form": "postfix"}
            if base is not item:
                item[0] = row
            grouped[start:] = [row if base is item else item]
            continue
        if plain and base is item and item.text in _CLOSER:
            opened.append(len(grouped))
        grouped.append(item)
    return grouped


def _with_function_spaces(items: list[Element]) -> list[Element]:
    """Set a thin space between a name such as ln and the symbols on either side."""

    def is_function(item: Element) -> bool:
        base = item[0] if item.tag in _SCRIPTS else item
        return base.tag == "mi" and len(base.text or "") > 1

    spaced = items[:1]
    for before, after in pairwise(items):
        bracket = after.find("mo[@form='prefix']") is not None
        wanted = is_function(after) or (is_function(before) and not bracket)
        if wanted and "mo" not in (before.tag, after.tag):
            spaced.append(Element("mspace", width="0.167em"))
        spaced.append(after)
    return spaced
