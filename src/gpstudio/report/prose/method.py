"""The methods section. It describes only the methods that this study used."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import pandas as pd

from gpstudio.locales import Message, catalogue
from gpstudio.report.blocks import Math, Paragraph, Span
from gpstudio.report.prose import averaging, clinical, comparison, explanations, learning, related
from gpstudio.report.prose.draft import BlockWriter, Draft, Sentence
from gpstudio.report.prose.study_facts import input_kinds
from gpstudio.report.tasks import task_report
from gpstudio.report.translation import beside, symbol
from gpstudio.study.result import StudyResult

_BLANKS = "preprocessing.blanks."
_FILLED = ("median", "mean", "most_frequent")
_NOT_RANDOM = ("time", "column", "file")


def write(draft: Draft) -> None:
    """The subsections. They stand within `section`."""
    result = draft.result
    _preprocessing(draft)
    task_report(result).describe_model(draft)
    learning.write(draft)
    averaging.describe(draft)
    related.describe(draft)
    _validation(draft)
    comparison.describe(draft)
    clinical.describe(draft, result.clinical, result.options.min_sensitivity)
    explanations.describe(draft)


@contextmanager
def section(draft: BlockWriter, result: StudyResult) -> Iterator[None]:
    """The section's opening, and a table of the symbols that its subsections go on to use."""
    draft.heading("method", 1)
    draft.write(draft("method.software", version=result.version, seed=result.options.seed))
    place = len(draft.blocks)
    yield
    _symbols(draft, place)


def _preprocessing(draft: Draft) -> None:
    options, fitted = draft.result.options, draft.result.model.preprocessor_
    kinds = input_kinds(draft.result)
    steps = {
        "dates": "date" in kinds,
        options.scaling: bool(kinds - {"category"}),
        "categories": "category" in kinds,
        "variance": options.variance_threshold is not None,
        "k-best": options.k_best is not None,
        str(options.reduction): options.reduction is not None,
    }
    values = {"threshold": options.variance_threshold, "count": options.k_best}
    draft.heading("preprocessing")
    draft.write(
        *(draft(f"preprocessing.{step}", **values) for step, used in steps.items() if used),
        *_blanks(draft, fitted.notes),
        *(note for note in fitted.notes if not note.key.startswith(_BLANKS)),
        draft("preprocessing.training-only"),
    )


def _blanks(draft: Draft, notes: Sequence[Message]) -> Iterator[Sentence]:
    """One sentence for each way of treating blanks, however many columns have them."""
    unknown = draft.result.summary.blanks_unknown
    ways: dict[str, list[Message]] = {}
    for note in notes:
        if note.key.startswith(_BLANKS):
            ways.setdefault(note.key.removeprefix(_BLANKS), []).append(note)
    for way, alike in ways.items():
        yield draft(
            "blanks.unknown" if unknown and way in _FILLED else f"blanks.{way}",
            inputs=draft.names(note.values["column"] for note in alike),
            count=sum(note.values.get("count", 0) for note in alike),
        )


def _validation(draft: Draft) -> None:
    result = draft.result
    draft.heading("validation")
    draft.write(
        result.split.description,
        result.cv.description,
        draft("validation.refitted") if result.summary.candidates else None,
        result.learning_curve.description,
        draft("validation.held-out"),
        draft("validation.repeats", count=len(result.repeats.seeds)) if result.repeats else None,
        draft("validation.held-apart") if result.split.scheme in _NOT_RANDOM else None,
    )
    task_report(result).describe_metrics(draft, result)


def _symbols(draft: BlockWriter, place: int) -> None:
    paragraphs = (block for block in draft.blocks[place:] if isinstance(block, Paragraph))
    used = {span for block in paragraphs for span in block.spans if isinstance(span, Math)}
    meanings = {
        name.removeprefix("symbol."): meaning
        for name, meaning in catalogue(draft.say.language, "paper").items()
        if name.startswith("symbol.") and symbol(name.removeprefix("symbol.")) in used
    }
    pairs: list[tuple[Span, str]] = [(symbol(key), meaning) for key, meaning in meanings.items()]
    pairs += [("", "")] * (len(pairs) % 2)
    halves = pairs[: len(pairs) // 2], pairs[len(pairs) // 2 :]
    headers = [draft.say.header("symbol"), draft.say.header("meaning")]
    frame = beside(*(pd.DataFrame(half, columns=headers) for half in halves))
    draft.blocks.insert(place, draft.say.table("symbols", frame))
