"""A report's blocks with their numbers: sections, tables, figures, equations and references."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal

import pandas as pd

from gpstudio.report import formatting
from gpstudio.report.blocks import Block, Chart, Equation, Heading, Math, Table
from gpstudio.report.translation import Translator

Kind = Literal["table", "figure", "equation"]
_KINDS: dict[type, Kind] = {Table: "table", Chart: "figure", Equation: "equation"}


@dataclass(frozen=True)
class Label:
    """A name such as "Table 3", in parts, because Word keeps the number in a field of its own."""

    kind: Kind
    before: str
    number: int

    def __str__(self) -> str:
        return f"{self.before}{self.number}"


@dataclass(frozen=True)
class Document:
    say: Translator
    title: str
    subtitle: str
    blocks: tuple[Block, ...]
    references: tuple[str, ...]  # keys, in the order first cited
    second: "Document | None" = None  # the same in the other language, for bilingual captions

    @cached_property
    def labels(self) -> dict[str, Label]:
        """By the name of each table, chart and equation."""
        counts: Counter[Kind] = Counter()
        labels = {}
        for block in self.blocks:
            if isinstance(block, Table | Chart | Equation):
                kind = _KINDS[type(block)]
                counts[kind] += 1
                labels[block.name] = label(self.say, kind, counts[kind])
        return labels

    @cached_property
    def headings(self) -> dict[Heading, str]:
        """Each heading's text, after its section number."""
        section = subsection = 0
        numbered = {}
        for block in self.blocks:
            if isinstance(block, Heading):
                section += block.numbered and block.level == 1
                subsection = subsection + 1 if block.level == 2 else 0
                number = f"{section}.{subsection}" if subsection else f"{section}"
                numbered[block] = f"{number}\u2002{block.text}" if block.numbered else block.text
        return numbered

    def captions(self, block: Table | Chart) -> list[str]:
        """The block's caption; and in a bilingual document, its translation."""
        own = caption(self.say, self.labels[block.name], block.title)
        if self.second is None:
            return [own]
        blocks = (each for each in self.second.blocks if isinstance(each, Table | Chart))
        return [own, *self.second.captions(next(b for b in blocks if b.name == block.name))]

    def citation(self, key: str) -> str:
        return f"[{self.references.index(key) + 1}]"


def label(say: Translator, kind: Kind, number: int) -> Label:
    return Label(kind, say(f"report.label.{kind}"), number)


def caption(say: Translator, numbered: Label, title: str) -> str:
    return f"{numbered}{caption_tail(say, title)}"


def caption_tail(say: Translator, title: str) -> str:
    return say("report.label.caption", title=formatting.printable(title))


@dataclass(frozen=True)
class TextColumn:
    header: str
    cells: list[str | Math]
    align: Literal["left", "center", "right"]


@lru_cache(maxsize=64)  # the page's text and both reports ask for the same tables
def text_columns(table: Table) -> list[TextColumn]:
    """A table as a page or a document shows it."""
    columns = table.frame.items()
    return [
        _text_column(table, str(h), values, h == table.frame.columns[0]) for h, values in columns
    ]


def _text_column(table: Table, header: str, values: pd.Series, first: bool) -> TextColumn:
    cells: list[str | Math] = []
    for value, size in zip(values, formatting.sizes(table, values), strict=True):
        if isinstance(value, Math):
            cells.append(value)
        elif header in table.percent:
            cells.append(formatting.percent(value))
        else:
            cells.append(formatting.cell_text(value, size))
    numeric = not any(isinstance(value, str | Math) for value in values)
    # Set flush left, a word or two would run into the numbers before it.
    brief = all(isinstance(cell, Math) or formatting.width(cell) <= 10 for cell in cells)
    align: Literal["left", "center"] = "center" if brief and not first else "left"
    return TextColumn(formatting.printable(header), cells, "right" if numeric else align)
