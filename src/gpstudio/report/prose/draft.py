"""The blocks of a report while its sections are being written."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from gpstudio.locales import Message, message
from gpstudio.report.assets import read_asset
from gpstudio.report.blocks import Block, Chart, Equation, Heading, Paragraph, Span, Table
from gpstudio.report.translation import Spans, Translator
from gpstudio.study.result import StudyResult

Sentence = tuple[Span, ...] | Message | str | None

_ROWS_OF_A_PAGE = 45
# The tail of a ranking says little, while a reviewer wants all of Table 1.
_PRINTED_ROWS = {"importance": 20, "by-outcome": 120}
_LISTED_NAMES = 12


@dataclass
class BlockWriter:
    exhibits: Mapping[str, Table | Chart]  # by name; a study has only some of them
    say: Translator
    blocks: list[Block] = field(default_factory=list)

    def __call__(self, key: str, /, **values: object) -> Spans:
        """The sentence "paper.<key>"; or, after a slash, that of a key in another catalogue."""
        return self.say.spans(key[1:] if key[0] == "/" else f"paper.{key}", **values)

    def heading(self, key: str, level: Literal[1, 2] = 2, *, numbered: bool = True) -> None:
        self.blocks.append(Heading(self.say(f"paper.heading.{key}"), level, numbered))

    def write(self, *sentences: Sentence, role: Literal["body", "continued"] = "body") -> None:
        """A paragraph of those sentences that are not empty."""
        spans: list[Span] = []
        for sentence in filter(None, sentences):
            if spans:
                spans.append(self.say("report.between-sentences"))
            if isinstance(sentence, Message):
                sentence = self.say.without_hints(_with_short_lists(sentence))
            spans += sentence if isinstance(sentence, tuple) else [sentence]
        if spans:
            self.blocks.append(Paragraph(self.say.set_apart(spans), role=role))

    def equation(self, name: str, *following: Sentence, latex: str = "") -> None:
        """An equation, by default from `equations.toml`, and the sentences that explain it."""
        self.blocks.append(Equation(name, latex or read_asset("equations")["display"][name]))
        self.write(*following, role="continued")

    def pointing(self, name: str, **values: object) -> Sentence:
        """The sentence "paper.see.<name>", if there is that table or chart."""
        return self(f"see.{name}", **values) if name in self.exhibits else None

    def numbered(self, stem: str) -> list[str]:
        """The names of the exhibits `<stem>_1`, `<stem>_2` and so on."""
        return [name for name in self.exhibits if re.fullmatch(rf"{stem}_\d+", name)]

    def names(self, columns: Iterable[str]) -> str:
        """Columns in a sentence. A long list is cut short."""
        names = self.say.stems(columns)
        if len(names) <= _LISTED_NAMES:
            return self.say.listed(names)
        first = names[: _LISTED_NAMES // 3]
        return self.say("paper.and-more", first=first, count=len(names))

    def show(self, *names: str) -> None:
        for exhibit in (self.exhibits[name] for name in names if name in self.exhibits):
            self.blocks.append(self._cut(exhibit) if isinstance(exhibit, Table) else exhibit)

    def present(self, opening: Sequence[Sentence], *exhibits: str) -> None:
        """A paragraph that ends by pointing to these tables and charts, and then the exhibits."""
        self.write(*opening, *map(self.pointing, exhibits))
        self.show(*exhibits)

    def subsection(self, heading: str, opening: Sequence[Sentence], *exhibits: str) -> None:
        self.heading(heading)
        self.present(opening, *exhibits)

    def _cut(self, table: Table) -> Table:
        shown = _PRINTED_ROWS.get(table.name, _ROWS_OF_A_PAGE)
        if len(table.frame) <= shown:
            return table
        note = self.say("paper.cut", shown=shown, rows=len(table.frame))
        return replace(table, frame=table.frame.head(shown), notes=(note, *table.notes))


@dataclass(kw_only=True)
class Draft(BlockWriter):
    """The report of a study."""

    result: StudyResult


def _with_short_lists(note: Message) -> Message:
    """The note with each long list of names cut short. The summary sheet has them all."""

    def shortened(value: object) -> object:
        if not isinstance(value, list | tuple) or len(value) <= _LISTED_NAMES:
            return value
        first = value[: _LISTED_NAMES // 3]
        return message("paper.and-more", first=first, count=len(value))

    return Message(note.key, {slot: shortened(value) for slot, value in note.values.items()})
