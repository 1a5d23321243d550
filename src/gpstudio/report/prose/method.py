"""The methods section. It describes only the methods that this study used."""

import pandas as pd

from gpstudio import __version__
from gpstudio.gp.summary import Relevance
from gpstudio.locales import catalogue
from gpstudio.report.blocks import Math, Paragraph, Span
from gpstudio.report.prose import learning
from gpstudio.report.prose.draft import Draft
from gpstudio.report.prose.study_facts import classes_fitted_apart, input_kinds
from gpstudio.report.tasks import task_report
from gpstudio.report.translation import beside, symbol

_NOT_RANDOM = ("time", "column", "file")


def write(draft: Draft) -> None:
    draft.heading("method", 1)
    draft.write(draft("method.software", version=__version__, seed=draft.result.options.seed))
    symbols_at = len(draft.blocks)
    _preprocessing(draft)
    task_report(draft.result).describe_model(draft)
    learning.write(draft)
    _validation(draft)
    _baselines(draft)
    _explanations(draft)
    _symbols(draft, symbols_at)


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
        *fitted.notes,
        draft("preprocessing.training-only"),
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
        draft("validation.held-apart") if result.split.scheme in _NOT_RANDOM else None,
    )
    bootstrap = draft("validation.bootstrap") if result.test.intervals else None
    task_report(result).describe_metrics(draft, bootstrap)


def _baselines(draft: Draft) -> None:
    if (comparison := draft.result.comparison) is None:
        return
    draft.heading("baselines-method")
    draft.write(
        draft(f"baselines.{draft.result.data.task}"),
        comparison.description,
        draft("baselines.paired"),
    )


def _explanations(draft: Draft) -> None:
    relevance, found = draft.result.summary.relevance, draft.result.explanations
    if not isinstance(relevance, Relevance) and found is None:
        return
    draft.heading("explanation-method")
    if isinstance(relevance, Relevance):
        draft.write(draft("explanation.relevance"))
        by_class = draft("explanation.by-class") if classes_fitted_apart(draft.result) else None
        draft.equation("eq_relevance", draft("explanation.relevance-where"), by_class)
    if found is not None:
        draft.write(
            draft("explanation.methods"),
            None if found.sobol is None else draft("explanation.sobol"),
            *found.notes,
            draft("explanation.not-causal"),
        )


def _symbols(draft: Draft, place: int) -> None:
    """Insert a table of the symbols that the section went on to use."""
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
