"""Which columns a model should learn from."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from gpstudio.errors import GPStudioError
from gpstudio.locales import Message, message
from gpstudio.tables.leakage import refuse_other_outputs, shares_of_a_whole
from gpstudio.tables.names import find_column, is_remarks_name, listed, name_key, some
from gpstudio.tables.table import Table, kind_of

Reason = Literal["excluded", "row-number", "identifier", "free-text", "constant", "split", "pair"]

TRAIN_WORDS = ("train", "training", "训练", "训练集")
TEST_WORDS = ("test", "testing", "测试", "测试集")
_SPLIT_WORDS = {*TRAIN_WORDS, *TEST_WORDS, "val", "valid", "validation", "验证", "验证集"}

# Names are compared as lower-case words with single spaces between them.
_ALWAYS_A_COUNTER = re.compile(r"序号|行号|row ?(names?|num(ber)?|no|id)|unnamed \d+|#|№")
_IDENTIFIER = re.compile(
    r"(.* )?(id|uid|uuid|no|nr|serial)|(.* )?(sample|serial|run|case|record|specimen) (number|num)"
    r"|index|idx|row|obs|case|record|sample|specimen|subject|patient|run|std|(run|std) ?order"
    r"|(trial|experiment|exp|test)( ?(#|number|num))?|.*(实验|试验|运行)(次序|顺序)"
    r"|.*(?<!信)号码?|.*(编码|电话|手机)|[^a-z]+id|(.* )?(barcode|phone|mrn)"
)
_QUANTITY = re.compile(
    r"\b([txyz]\d*|time|times|timestep|timestamp|date|year|month|week|day|hour|minute|second|period|step|cycle"
    r"|epoch|iteration|age|position|pos|distance|depth|height|length|width|size|angle|dose|level"
    r"|temp|temperature|pressure|speed|load|frequency|concentration|count|layer|generation|quarter"
    r"|voltage|current|power|mass|weight|volume|dosage|radius|thickness|lag|stage|altitude"
    r"|zeit|tag|woche|monat|jahr|stunde|tiefe|höhe|abstand|zyklus|temps|jour|heure|année|tiempo|día"
    r"|ph|s|ms|min|h|d|m|mm|cm|km)s?\b"
    r"|时|年|月|周|日|天|秒|期|龄|次数|循环|位置|距|度|量|层|率|力|速|径|压|流|级|温|深|高"
)
_SENTENCE = 12  # characters
_SERIAL_DIGITS = 14  # more than an instrument measures, or a time in milliseconds has


@dataclass(frozen=True)
class LeftOut:
    name: str
    reason: Reason
    message: Message


@dataclass(frozen=True)
class Inputs:
    names: tuple[str, ...]
    left_out: tuple[LeftOut, ...]
    targets: tuple[str, ...]  # as the table spells them
    warnings: tuple[Message, ...] = ()  # about inputs named in `features`


def choose_inputs(
    table: Table,
    targets: str | Sequence[str],
    *,
    features: Sequence[str] | None = None,
    exclude: Sequence[str] = (),
    categorical: Sequence[str] = (),
) -> Inputs:
    """The columns to learn from, and those left out with the reason for each.

    A column named in `features` or `categorical` is kept unless it is constant. Without
    `features`, a column that looks like another output stops the choice.
    """
    frame = table.frame

    def find(names: str | Sequence[str] | None) -> list[str]:
        return list(dict.fromkeys(find_column(frame.columns, name) for name in listed(names)))

    outputs = find(targets)
    chosen = [part for name in find(features) for part in table.parts.get(name, [name])]
    excluded = [part for name in find(exclude) for part in (name, *table.parts.get(name, ()))]
    if both := [name for name in chosen if name in outputs]:
        raise GPStudioError("tables.inputs.is-target", column=both[0])
    insisted = {*chosen, *find(categorical)}
    offered = [name for name in chosen or frame.columns if name not in outputs]
    candidates = [name for name in offered if name not in excluded]
    reasons = _reasons(table, candidates, insisted)
    left_out = tuple(
        LeftOut(name, reason, message(f"tables.left-out.{reason}", column=name))
        for name in offered
        if (reason := reasons.get(name, "excluded"))
    )
    dropped = {column.name for column in left_out}
    names = [name for name in offered if name not in dropped]
    table.require([*outputs, *names])
    if not names:
        key = "none-left" if dropped else "none"
        raise GPStudioError(f"tables.inputs.{key}", columns=some(c.name for c in left_out))
    shares = tuple(filter(None, (shares_of_a_whole(frame, target, names) for target in outputs)))
    if not chosen:
        refuse_other_outputs(frame, outputs, names)
        if shares:
            raise GPStudioError(shares[0].key, **shares[0].values)
    return Inputs(tuple(names), left_out, tuple(outputs), warnings=shares)


def _reasons(table: Table, names: list[str], insisted: set[str]) -> dict[str, Reason | None]:
    frame = table.frame
    # 1, 2, 3, ... is a factor if it is the only input, or if others shuffle it (a uniform design).
    counts_are_levels = len(names) == 1 or any(_is_shuffled(frame[name]) for name in names)
    reasons = {name: _reason(frame[name], name in insisted, counts_are_levels) for name in names}
    unnamed = table.header_row is not None and "column_1" in set(names) - insisted
    if unnamed and len(names) > 1 and _is_index(frame["column_1"]):
        reasons["column_1"] = "row-number"
    # A column of numbers that could not be read looks like text, but must not vanish as such.
    for name, problem in table.problems.items():
        if name in reasons and (problem.key.endswith("fill-down") or not is_id_name(name)):
            reasons[name] = None
    return reasons | {name: "pair" for name in names if name in table.parts}


def _reason(column: pd.Series, insisted: bool, counts_are_levels: bool) -> Reason | None:
    values = column.dropna()
    distinct = values.nunique()
    if distinct <= 1:
        return "constant"
    if insisted or kind_of(values) == "date" or values.dtype == bool:
        return None
    if kind_of(values) == "number":
        return _number_reason(column.name, values.to_numpy(float), distinct, counts_are_levels)
    return _text_reason(column.name, values, distinct, rows=len(column))


def _number_reason(
    name: str, values: np.ndarray, distinct: int, counts_are_levels: bool
) -> Reason | None:
    if (values != np.floor(values)).any() or np.isinf(values).any():
        return None
    words = _words(name)
    counts_rows = (np.diff(values) == 1).all()
    if _ALWAYS_A_COUNTER.fullmatch(words):
        return "row-number"
    # NO is nitric oxide, and an ID of a few sizes is an inner diameter or a group.
    if is_id_name(name) and 2 * distinct > len(values) and (name != "NO" or counts_rows):
        return "row-number" if counts_rows else "identifier"
    digits = np.log10(np.abs(values).clip(1)).astype(int) + 1
    serial = digits.min() == digits.max() >= _SERIAL_DIGITS and (values % 1000).any()
    if serial and distinct == len(values) and not _QUANTITY.search(words):
        return "identifier"
    if counts_rows and values[0] in (0, 1) and len(values) >= 5 and not counts_are_levels:
        return None if _QUANTITY.search(words) or re.search(r"[(（\[/]", name) else "row-number"
    return None


def _is_shuffled(column: pd.Series) -> bool:
    """The numbers 1 to n out of order, under a name that is no ID's."""
    return bool(
        column.dtype.kind == "i"
        and (column.min(), column.max()) == (1, len(column))
        and column.is_unique
        and not column.is_monotonic_increasing
        and not is_id_name(column.name)
    )


def _is_index(column: pd.Series) -> bool:
    """What pandas and R save as an unnamed first column, also of filtered or shuffled rows."""
    if column.dtype.kind != "i" or not column.is_unique:
        return False
    return bool(0 <= column.min() <= column.max() / 10)


def _text_reason(name: str, values: pd.Series, distinct: int, rows: int) -> Reason | None:
    if distinct <= 6 and {name_key(label) for label in values.unique()} <= _SPLIT_WORDS:
        return "split"
    if is_remarks_name(name) and (2 * len(values) < rows or 4 * distinct > len(values)):
        return "free-text"
    # A model learns nothing from a label that it sees once.
    if distinct == len(values) > 3 or (distinct > 20 and 2 * distinct > len(values)):
        sample = values.head(200).astype(str)
        wordy = sample.str.contains(r"[\s，。]") & (sample.str.len() > _SENTENCE)
        return "free-text" if wordy.mean() > 0.5 else "identifier"
    return None


def is_id_name(name: str) -> bool:
    words = _words(name)
    return bool(_IDENTIFIER.fullmatch(words) or _ALWAYS_A_COUNTER.fullmatch(words))


def _words(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-zD])", " ", name)
    folded = unicodedata.normalize("NFKC", spaced).casefold()
    return " ".join(re.sub(r"[_.:-]", " ", folded).split())
