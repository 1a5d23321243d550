"""The catalogues, in one language."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from string import Formatter
from typing import Any

import pandas as pd

from gpstudio.locales import Language, Message, catalogue, text
from gpstudio.report.assets import read_asset
from gpstudio.report.blocks import Citation, Math, Pointer, Span, Table
from gpstudio.report.names import DisplayNames, split_unit
from gpstudio.study.model_names import is_ours, model_name


def symbol(key: str) -> Math:
    """An inline entry of `equations.toml`; any other key is LaTeX itself."""
    return Math(read_asset("equations")["inline"].get(key, key))


# A slot that starts with one of these marks is filled by the writer, not by a value.
_MARKS: Mapping[str, Callable[[str], Span]] = {"$": symbol, "#": Pointer, "@": Citation}
_IN_TARGET_UNITS = ("rmse", "mae", "width", "crps")
_SURNAMES = ("LightGBM", "Brier", "Gaussian", "Laplace", "Matérn", "Vecchia")
_SENTENCE = re.compile(r".+?(?:。|\.(?= |$)|$)")
_LOOSE_SPACE = re.compile("(?<=[，。：；、]) | (?=[，。：；、])")
_SCRIPTS_MEET = re.compile(r"[\u4e00-\u9fff][!-~℃−]|[!-~℃²³‰][\u4e00-\u9fff]")
_OPTION = re.compile(r"--[a-z]|n_restarts_optimizer|max_iter_predict")


class Spans(tuple[Span, ...]):
    """Part of a sentence, which may fill a slot of another with its symbols and citations."""


@dataclass(frozen=True)
class Translator:
    language: Language
    names: DisplayNames = field(default_factory=DisplayNames)
    target: str = ""  # the column whose unit the errors have
    unitless: bool = False  # they have none: they are those of a classifier

    def __call__(self, key: str, /, **values: object) -> str:
        """A catalogue entry. Within a Message, the user's names become their display names."""
        shown = {slot: self._displayed(value, own=True) for slot, value in values.items()}
        worded = text(self.language, key, **shown)
        # Chinese punctuation brings its own space, so none that `spaced` added stays beside it.
        return _LOOSE_SPACE.sub("", worded) if self.language == "zh" else worded

    def _displayed(self, value: object, own: bool = False) -> object:
        if isinstance(value, Message):
            return Message(value.key, {k: self._displayed(v) for k, v in value.values.items()})
        if isinstance(value, list | tuple):
            return [self._displayed(item, own) for item in value]
        return self.name(value) if isinstance(value, str) and not own else value

    def name(self, original: object) -> str:
        """The display name of a column, a category or a class."""
        return self.names.name(original, self.language)

    def named(self, originals: Iterable[object]) -> list[str]:
        return [self.name(original) for original in originals]

    def stem(self, column: str) -> str:
        """A column's display name without its unit, for a sentence."""
        return self.names.stem(column, self.language)

    def stems(self, columns: Iterable[str]) -> list[str]:
        """Without their units, unless those alone tell two of the columns apart."""
        pairs = [(self.stem(column), column) for column in columns]
        counts = Counter(stem for stem, _ in pairs)
        return [stem if counts[stem] == 1 else self.label(column) for stem, column in pairs]

    def label(self, column: str) -> str:
        """A column's display name with its unit, for an axis or a table."""
        name, unit = self.name(column), self.names.unit(column, self.language)
        as_written = split_unit(name, unit)[1] == unit and not self.names.slash
        return name if as_written else self.with_unit(self.stem(column), column)

    def with_unit(self, name: str, column: str | None = None) -> str:
        """The name of a quantity that has the unit of this column, by default the target."""
        unit = self._unit(column)
        return self._in_unit(name, unit) if unit else name

    def _unit(self, column: str | None) -> str:
        if column is None:
            return "" if self.unitless else self._unit(self.target)
        return self.names.unit(column, self.language)

    def _in_unit(self, name: str, unit: str) -> str:
        if not self.names.slash:
            return self.qualified(name, unit)
        return f"{name}/({unit})" if re.search("[/·* ]", unit) else f"{name}/{unit}"

    def amount(self, number: str, column: str | None = None) -> str:
        """A number and its unit: 140 ℃, or 5%."""
        unit = self._unit(column)
        return number + unit if unit in ("", "%", "‰", "°") else f"{number}\N{NO-BREAK SPACE}{unit}"

    def spans(self, key: str, /, **values: object) -> Spans:
        """A sentence whose template may hold `{$symbol}`, `{#table}` and `{@reference}`."""
        return Spans(self._spans(key, values))

    def _spans(self, key: str, values: Mapping[str, object]) -> Iterator[Span]:
        # The template is split before any value enters it, so users' text is never markup.
        template = self._template(key).replace(" {@", "\N{NO-BREAK SPACE}{@")
        for literal, slot, _, _ in Formatter().parse(template):
            if literal:
                yield literal
            if slot and slot[0] in _MARKS:
                yield _MARKS[slot[0]](slot[1:])
            elif slot and isinstance(value := values[slot], Spans):
                yield from value
            elif slot:
                yield self("report.value", value=values[slot])

    def change(self, number: str) -> str:
        """A difference in the target. One between percentages is in percentage points."""
        return (
            self("report.points", value=number) if self._unit(None) == "%" else self.amount(number)
        )

    def header(self, key: str, /, **values: object) -> str:
        return self(f"report.header.{key}", **values)

    def metric(self, key: str) -> str:
        return self(f"study.metric.{key}")

    def of_metric(self, key: str, metric: str) -> str:
        """A header or an axis label that has a metric's name in it, and then its unit."""
        label = self(key, metric=self.within(self.metric(metric))).strip()
        label = label[0].upper() + label[1:]
        return self.with_unit(label) if metric in _IN_TARGET_UNITS else label

    def metric_label(self, metric: str) -> str:
        name = self.metric(metric)
        return self.with_unit(name) if metric in _IN_TARGET_UNITS else name

    def metric_amount(self, metric: str, number: str) -> str:
        return self.amount(number) if metric in _IN_TARGET_UNITS else number

    def metric_change(self, metric: str, number: str) -> str:
        return self.change(number) if metric in _IN_TARGET_UNITS else number

    def model(self, name: str) -> str:
        """The name of a compared model."""
        return self.sentences(model_name(name))

    def model_within(self, name: str) -> str:
        """The same between words. A user's own name keeps its spelling."""
        if f"the.{name}" in catalogue(self.language, "comparison"):
            return self(f"comparison.the.{name}")
        return self.within(self.model(name)) if is_ours(name) else self.spaced(name)

    def qualified(self, name: object, detail: object) -> str:
        """A name with a detail in brackets."""
        return self("report.qualified", name=name, detail=detail)

    def lower(self, name: str) -> str:
        """One of our own names, after the start of a sentence: "Log loss" loses its capital."""
        proper = name.startswith(_SURNAMES) or not name[1:2].islower()
        return name if proper else name[0].lower() + name[1:]

    def within(self, name: str) -> str:
        """The same between words, where Chinese sets Latin letters off by a space."""
        return self.spaced(self.lower(name))

    def spaced(self, name: str) -> str:
        ends = (name[:1], name[-1:])
        before, after = (self("report.beside-latin") * (end < "\u2e80") for end in ends)
        return before + name + after

    def series(self, items: Sequence[str]) -> str:
        """Clauses in a row: "a, b and c"."""
        start = self("report.between-clauses").join(items[:-1])
        return self("report.last-clause", start=start, last=items[-1]) if start else items[-1]

    def listing(
        self, items: Sequence[Spans | str], between: str = "between-names", last: str = "last-name"
    ) -> Spans:
        """Names in a row: "a, b and c", or a、b 和 c."""
        spans: list[Span] = []
        for place, item in enumerate(items):
            if place:
                spans.append(self(f"report.{between if items[place + 1 :] else last}"))
            spans += item if isinstance(item, Spans) else [item]
        return Spans(spans)

    def listed(self, names: Sequence[str]) -> str:
        return "".join(map(str, self.set_apart(self.listing(names))))

    def set_apart(self, spans: Sequence[Span]) -> tuple[Span, ...]:
        """Put a space where a name or number in Latin letters meets Chinese characters."""
        spaced = list(spans[:1])
        for before, after in pairwise(spans):
            if isinstance(before, str) and isinstance(after, str):
                if _SCRIPTS_MEET.fullmatch(before[-1:] + after[:1]):
                    spaced.append(self("report.beside-latin"))
                elif self.language == "zh" and _LOOSE_SPACE.search(before[-1:] + after[:1]):
                    spaced[-1], after = str(spaced[-1]).rstrip(" "), after.lstrip(" ")
            spaced.append(after)
        return tuple(spaced)

    def sentences(self, *sentences: str | Message) -> str:
        worded = (self("report.value", value=sentence) for sentence in sentences)
        return self("report.between-sentences").join(filter(None, worded))

    def without_hints(self, note: Message) -> str:
        """A note for a paper, less those of its sentences that name an option."""
        kept = (s for s in _SENTENCE.findall(self._template(note.key)) if not _OPTION.search(s))
        values = {
            slot: self("report.value", value=v) if isinstance(v, Message | list) else v
            for slot, v in ((slot, self._displayed(v)) for slot, v in note.values.items())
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
