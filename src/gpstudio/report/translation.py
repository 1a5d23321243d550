"""The catalogues, in one language."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from string import Formatter
from typing import Any

import pandas as pd

from gpstudio.locales import Language, Message, catalogue, text
from gpstudio.report.assets import read_asset
from gpstudio.report.blocks import Citation, Math, Pointer, Span, Table


def symbol(key: str) -> Math:
    """An inline entry of `equations.toml`; any other key is LaTeX itself."""
    return Math(read_asset("equations")["inline"].get(key, key))


# A slot that starts with one of these marks is filled by the writer, not by a value.
_MARKS: Mapping[str, Callable[[str], Span]] = {"$": symbol, "#": Pointer, "@": Citation}
_SURNAMES = ("Brier", "Gaussian", "Laplace", "Matérn", "Vecchia")
_SENTENCE = re.compile(r".+?(?:。|\.(?= |$)|$)")
_OPTION = re.compile(r"--[a-z]|n_restarts_optimizer|max_iter_predict")


@dataclass(frozen=True)
class Translator:
    language: Language

    def __call__(self, key: str, /, **values: object) -> str:
        return text(self.language, key, **values)

    def spans(self, key: str, /, **values: object) -> tuple[Span, ...]:
        """A sentence whose template may hold `{$symbol}`, `{#table}` and `{@reference}`."""
        return tuple(self._spans(key, values))

    def _spans(self, key: str, values: Mapping[str, object]) -> Iterator[Span]:
        # The template is split before any value enters it, so users' text is never markup.
        for literal, slot, _, _ in Formatter().parse(self._template(key)):
            if literal:
                yield literal
            if slot and slot[0] in _MARKS:
                yield _MARKS[slot[0]](slot[1:])
            elif slot:
                yield self("report.value", value=values[slot])

    def header(self, key: str, /, **values: object) -> str:
        return self(f"report.header.{key}", **values)

    def metric(self, key: str) -> str:
        return self(f"study.metric.{key}")

    def of_metric(self, key: str, metric: str) -> str:
        """A header or an axis label that has a metric's name in it."""
        label = self(key, metric=self.within(self.metric(metric))).strip()
        return label[0].upper() + label[1:]

    def qualified(self, name: object, detail: object) -> str:
        """A name with a detail in brackets."""
        return self("report.qualified", name=name, detail=detail)

    def lower(self, name: str) -> str:
        """One of our own names, after the start of a sentence: "Log loss" loses its capital."""
        proper = name.startswith(_SURNAMES) or not name[1:2].islower()
        return name if proper else name[0].lower() + name[1:]

    def within(self, name: str) -> str:
        """The same between words, where Chinese sets Latin letters off by a space."""
        before, after = (
            self("report.beside-latin") * (end < "\u2e80") for end in (name[0], name[-1])
        )
        return before + self.lower(name) + after

    def series(self, items: Sequence[str]) -> str:
        """Clauses in a row: "a, b and c"."""
        start = self("report.between-clauses").join(items[:-1])
        return self("report.last-clause", start=start, last=items[-1]) if start else items[-1]

    def sentences(self, *sentences: str | Message) -> str:
        worded = (self("report.value", value=sentence) for sentence in sentences)
        return self("report.between-sentences").join(filter(None, worded))

    def without_hints(self, note: Message) -> str:
        """A note for a paper, less those of its sentences that name an option."""
        kept = (s for s in _SENTENCE.findall(self._template(note.key)) if not _OPTION.search(s))
        values = {
            slot: self("report.value", value=v) if isinstance(v, Message | list | tuple) else v
            for slot, v in note.values.items()
        }
        return "".join(kept).strip().format_map(values)

    def _template(self, key: str) -> str:
        area, _, name = key.partition(".")
        return catalogue(self.language, area)[name]

    def frame(self, **columns: object) -> pd.DataFrame:
        """A table whose headers are the catalogue's words for these keywords."""
        frame = pd.DataFrame(columns).reset_index(drop=True)
        return frame.set_axis([self.header(key) for key in columns], axis="columns")

    def table(self, name: str, frame: pd.DataFrame, *notes: str | Message, **layout: Any) -> Table:
        """A table whose title is "report.title.<name>". Empty notes are dropped."""
        worded = tuple(self.sentences(note) for note in notes if note)
        return Table(name, self(f"report.title.{name}"), frame, worded, **layout)

    def yes_or_no(self, flags: Iterable[object]) -> list[str]:
        yes, no = self("report.word.yes"), self("report.word.no")
        return [yes if flag else no for flag in flags]


def beside(*frames: pd.DataFrame) -> pd.DataFrame:
    """Join by position. A user's header may equal one of ours, so nothing goes by name."""
    return pd.concat([frame.reset_index(drop=True) for frame in frames], axis="columns")
