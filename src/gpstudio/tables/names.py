"""Column and sheet names: tidying them, and finding the one that a user means."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Sequence

from gpstudio.errors import GPStudioError
from gpstudio.locales import Message, message
from gpstudio.tables.cells import as_text
from gpstudio.tables.writing import unguard

COMMAS = re.compile("[,，、]")  # between names typed as one word
_COMMAS_OUTSIDE_BRACKETS = re.compile(r"[,，、](?![^(（\[]*[)）\]])")
_LISTED = 12
_REMARKS = re.compile(r"notes?|comments?|remarks?|description|备注|说明|描述")
_BRACKETS = str.maketrans("[]【】〔〕", "()()()")


def name_key(name: object) -> str:
    """What is left of a name without letter case, character width, bracket shape and spaces."""
    folded = unicodedata.normalize("NFKC", str(name)).casefold().translate(_BRACKETS)
    joined = "".join(folded.split())
    return joined if joined.isprintable() else "".join(filter(str.isprintable, joined))


def tidy_name(cell: object) -> str:
    """A header cell on one line, without padding or runs of spaces."""
    return unguard(" ".join(as_text(cell).split()))


def is_remarks_name(name: str) -> bool:
    return bool(_REMARKS.fullmatch(name_key(name)))


def unique_names(names: Sequence[str]) -> tuple[list[str], list[Message]]:
    """x, x, x become x, x (2), x (3)."""
    taken = set(names)
    copies: dict[str, int] = {}
    unique, renamed = [], []
    for name in names:
        candidate = name
        while name in copies and candidate in taken:
            copies[name] += 1
            candidate = f"{name} ({copies[name]})"
        if candidate != name:
            renamed.append(candidate)
        copies.setdefault(name, 1)
        taken.add(candidate)
        unique.append(candidate)
    return unique, [message("tables.note.renamed", names=some(renamed))] if renamed else []


def matching(names: Iterable[str], wanted: str) -> list[str]:
    """The names that `wanted` may mean, by the strictest comparison that finds any."""
    names = list(names)
    if wanted in names:
        return [wanted]
    key = name_key(wanted)
    return [name for name in names if name_key(name) == key]


def split_at_commas(text: str) -> list[str]:
    """Names typed as one word. A comma within brackets is part of its name."""
    return list(filter(None, map(str.strip, _COMMAS_OUTSIDE_BRACKETS.split(text))))


def split_names(columns: Iterable[str], typed: Iterable[str]) -> list[str]:
    """Take "a,b" as two names, unless it is the name of a column."""
    columns = list(columns)
    each = ([name] if matching(columns, name) else split_at_commas(name) for name in typed)
    return [name for names in each for name in names]


def find_column(names: Iterable[str], wanted: str) -> str:
    """The one name that `wanted` means, whatever its letter case, bracket width or padding."""
    names = list(names)
    found = matching(names, wanted)
    if len(found) == 1:
        return found[0]
    if found:
        raise GPStudioError("tables.column.ambiguous", name=wanted, matches=found)
    keys = {name_key(name): name for name in names}
    key = name_key(wanted)
    nearest = difflib.get_close_matches(key, keys, n=1) or [k for k in keys if key and key in k]
    if nearest:
        raise GPStudioError("tables.column.misspelt", name=wanted, nearest=keys[nearest[0]])
    raise GPStudioError("tables.column.absent", name=wanted, columns=some(names))


def some(items: Iterable[object], count: int = _LISTED) -> list[object] | Message:
    """A list short enough for a sentence."""
    items = list(items)
    if len(items) <= count:
        return items
    return message("tables.and-more", first=items[:count], total=len(items))


def listed(names: str | Iterable[str] | None) -> list[str]:
    """One name, several or none, as a list."""
    return [names] if isinstance(names, str) else list(() if names is None else names)
