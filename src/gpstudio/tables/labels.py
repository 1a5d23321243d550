"""Category labels."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence

from gpstudio.tables.cells import halfwidth

BOOLEANS = {"true": True, "false": False}
_CASELESS = {"yes", "no", *BOOLEANS}
_VARIABLE_PARTS = [*"\t\n\r", "  ", *(f"{end}\0" for end in (".0", *_CASELESS))]
_NUMERAL = re.compile(r"-?\d+(\.\d+)?")
_TWO_LEVELS = re.compile(r"[0-9]+\.[1-9][0-9]?")
_SIGN = re.compile(r"\+{1,3}|±|\+/-")


def look_like_codes(texts: Collection[str]) -> bool:
    """Digits that are not amounts: 001, 002; too many for a float; or lots 1.1, ..., 1.9, 1.10."""
    if all(map(_TWO_LEVELS.fullmatch, texts)):
        seconds = {int(text.partition(".")[2]) for text in texts}
        counted = len(seconds) >= 10 and max(seconds) == len(seconds)
        return counted and any(f"{text}0" in texts for text in texts)
    if not all(text.isascii() and text.isdigit() for text in texts):
        return False
    widths = set(map(len, texts))
    if len(widths) != 1 or min(widths) < 3:
        return False
    too_long = min(widths) > 15 and not all(text.endswith("000") for text in texts)
    return too_long or any(text.startswith("0") for text in texts)


def uses_signs(texts: Collection[str]) -> bool:
    """Beside "+", a "-" is the low level or a negative test, and not a blank."""
    return any(_SIGN.fullmatch(halfwidth(text)) for text in texts if len(text) <= 3)


def one_spelling(texts: Sequence[str], counts: Iterable[int]) -> list[str]:
    """Spellings of one label all become the commonest: yes and YES; A1 and Ａ１; 2 and 2.0."""
    together = "\0".join([*texts, ""]).lower()
    if together.isascii() and not any(part in together for part in _VARIABLE_PARTS):
        return list(texts)  # spares a million IDs the steps below
    texts = [t[:-2] if t.endswith(".0") and _NUMERAL.fullmatch(t) else t for t in texts]
    keys = [_spelling_key(text) for text in texts]
    if len(set(keys)) == len(keys):
        return texts
    uses: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for key, text, count in zip(keys, texts, counts, strict=True):
        uses[key][text] += count
    return [uses[key].most_common(1)[0][0] for key in keys]


def _spelling_key(text: str) -> str:
    key = " ".join(halfwidth(text).split())
    return key.lower() if key.lower() in _CASELESS else key


def case_variants(labels: Collection[str]) -> list[str]:
    """The labels that differ from another in letter case alone."""
    together = "".join(labels)
    if together in (together.lower(), together.upper()):
        return []
    distinct = dict.fromkeys(labels)
    folded = Counter(map(str.lower, distinct))
    return [label for label in distinct if folded[label.lower()] > 1]


def match_known(texts: Sequence[str], known: Sequence[object]) -> list[object]:
    """A model's own label for each text, where the two differ only in how they were saved."""
    exact = {str(label): label for label in known}
    alike: defaultdict[object, list[object]] = defaultdict(list)
    for text, label in exact.items():
        alike[_essence(text)].append(label)
    matches = (alike[_essence(text)] for text in texts)
    return [
        exact.get(text, found[0] if len(found) == 1 else text)
        for text, found in zip(texts, matches, strict=True)
    ]


def _essence(text: str) -> object:
    key = _spelling_key(text)
    if _NUMERAL.fullmatch(key) and len(key) <= 15:
        return float(key)  # a spreadsheet turns 001 into 1
    return BOOLEANS.get(key, key)  # and True == 1.0
