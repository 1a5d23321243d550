"""A column as labels, or with nothing interpreted."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpstudio.locales import Message, message
from gpstudio.tables.cells import Cells, among, rarely_repeat
from gpstudio.tables.factorized import Converted, FactorizedColumn
from gpstudio.tables.labels import BOOLEANS, case_variants, match_known, one_spelling, uses_signs
from gpstudio.tables.names import some
from gpstudio.tables.writing import unguard

_HAS_TEXT_TYPE = isinstance(pd.Series(["text"]).dtype, pd.StringDtype)


def to_labels(
    column: FactorizedColumn, known: Sequence[object] | None, *, keep_marks: bool
) -> Converted:
    texts, codes = column.all_as_text
    if known is None and not keep_marks and rarely_repeat(column.raw.cells):
        # No model could use so many labels, so their spellings need not be compared.
        marks = [text for text in column.marks if not column.is_label(text)]
        codes = np.where(among(column.raw.cells, marks), -1, codes)
        return Converted(_take(_unguarded(texts), codes), marks=tuple(marks))
    literal = {str(label) for label in known or ()}
    if uses_signs([*texts, *literal]):
        literal |= {"-", "−", "–", "－", "--"}
    marks = [
        text
        for text in filter(column.blanks.__contains__, texts)
        if text in column.declared or not (keep_marks or text in literal or column.is_label(text))
    ]
    blank = set(marks)
    spelt = one_spelling(texts, np.bincount(codes + 1, minlength=len(texts) + 1)[1:])
    notes = _label_notes(column.name, texts, spelt)
    spelt = _unguarded(spelt)
    final: Sequence[object] = spelt
    if known is not None:
        final = match_known(spelt, known)
    elif all(text in blank or text.lower() in BOOLEANS for text in texts):
        final = [text.capitalize() for text in texts]
        if texts and not marks and (codes >= 0).all():
            return Converted(np.array([text == "True" for text in final])[codes])
    if marks:
        final = [np.nan if t in blank else label for t, label in zip(texts, final, strict=True)]
    return Converted(_take(final, codes), notes, tuple(marks))


def _label_notes(name: str, texts: list[str], spelt: list[str]) -> tuple[Message, ...]:
    notes = []
    pairs = zip(texts, spelt, strict=True)
    if unified := [old for old, new in pairs if new != old and new != old[:-2]]:
        notes.append(message("tables.note.same-label", column=name, labels=some(unified)))
    if variants := case_variants(spelt):
        notes.append(message("tables.note.case-variants", column=name, labels=some(variants)))
    return tuple(notes)


def uninterpreted(column: FactorizedColumn) -> Cells:
    """The column with nothing interpreted: what the file stores as numbers or dates, or text."""
    cells = column.raw.cells
    if not column.texts:
        return column.stored
    if pd.api.types.infer_dtype(cells) in ("date", "datetime"):
        return np.asarray(pd.to_datetime(cells, errors="coerce").to_numpy("datetime64[us]"))
    texts, codes = column.all_as_text
    return _take(_unguarded(texts), codes)


def _unguarded(texts: list[str]) -> list[str]:
    return [*map(unguard, texts)] if "'" in "".join(texts) else texts


def _take(labels: Sequence[object], codes: NDArray[np.intp]) -> Cells:
    """Text gets pandas' own type for it; a model's labels of other types stay what they are."""
    is_text = pd.api.types.infer_dtype(labels) == "string"
    cells = np.array([*labels, np.nan], dtype=object)[codes]
    # Asked for "str", pandas 2 would write the blanks as "nan".
    return pd.array(cells, dtype="str") if is_text and _HAS_TEXT_TYPE else cells
