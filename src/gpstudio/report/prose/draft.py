"""The blocks of a report while its sections are being written."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from gpstudio.locales import Message, message
from gpstudio.report.assets import read_asset
from gpstudio.report.blocks import Block, Chart, Equation, Heading, Paragraph, Span, Table
from gpstudio.report.translation import Translator
from gpstudio.study.result import StudyResult

Sentence = tuple[Span, ...] | Message | str | None

_PRINTED_ROWS = 45  # about a page
_RANKED_ROWS = 20  # the tail of a ranking says little
_LISTED_NAMES = 8


@dataclass
class Draft:
    result: StudyResult
    exhibits: Mapping[str, Table | Chart]  # by name; a study has only some of them
    say: Translator
    blocks: list[Block] = field(default_factory=list)

    def __call__(self, key: str, /, **values: object) -> tuple[Span, ...]:
        """The sentence "paper.<key>"."""
        return self.say.spans(f"paper.{key}", **values)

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
            self.blocks.append(Paragraph(tuple(spans), role=role))

    def equation(self, name: str, *following: Sentence, latex: str = "") -> None:
        """An equation, by default from `equations.toml`, and the sentences that explain it."""
        self.blocks.append(Equation(name, latex or read_asset("equations")["display"][name]))
        self.write(*following, role="continued")

    def pointing(self, name: str, **values: object) -> Sentence:
        """The sentence "paper.see.<name>", if the study has that table or chart."""
        return self(f"see.{name}", **values) if name in self.exhibits else None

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
        shown = _RANKED_ROWS if table.name == "importance" else _PRINTED_ROWS
        if len(table.frame) <= shown:
            return table
        note = self.say("paper.cut", shown=shown, rows=len(table.frame))
        return replace(table, frame=table.frame.head(shown), notes=(note, *table.notes))


def _with_short_lists(note: Message) -> Message:
    """The note with each long list of names cut short. The summary sheet has them all."""

    def shortened(value: object) -> object:
        if not isinstance(value, list | tuple) or len(value) <= _LISTED_NAMES:
            return value
        first = value[: _LISTED_NAMES // 2]
        return message("paper.and-more", first=first, more=len(value) - len(first))

    return Message(note.key, {slot: shortened(value) for slot, value in note.values.items()})
