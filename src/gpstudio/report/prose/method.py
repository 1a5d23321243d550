"""The methods section. It states what this run used, in theory alone, and nothing else."""

import pandas as pd

from gpstudio import __version__
from gpstudio.estimators.summary import Relevance
from gpstudio.locales import catalogue
from gpstudio.report.blocks import Math, Paragraph, Span
from gpstudio.report.prose import model
from gpstudio.report.prose.draft import Draft
from gpstudio.report.tables.scores import averaging
from gpstudio.report.wording import beside


def write(draft: Draft) -> None:
    draft.heading("method", 1)
    draft.write(draft("method.software", version=__version__, seed=draft.result.options.seed))
    symbols_at = len(draft.blocks)
    _preprocessing(draft)
    model.write(draft)
    _validation(draft)
    _baselines(draft)
    _explanations(draft)
    _symbols(draft, symbols_at)


def _preprocessing(draft: Draft) -> None:
    options, fitted = draft.result.options, draft.result.model.preprocessor_
    kinds = {fitted.columns[place].kind for place in fitted.used}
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
    )
    if result.data.task == "regression":
        draft.write(draft("validation.errors"))
        draft.equation("eq_errors")
        draft.equation(
            "eq_r2",
            draft("validation.errors-where"),
            draft("validation.mape") if "mape" in result.test.metrics else None,
            draft("validation.intervals"),
            draft("validation.bootstrap") if result.test.intervals else None,
        )
        return
    draft.write(draft("validation.decisions"))
    draft.equation(
        "eq_decisions", draft("validation.decisions-where"), averaging(result, draft.say)
    )
    draft.write(draft("validation.probabilities"))
    draft.equation(
        "eq_scores_binary" if len(result.data.classes) == 2 else "eq_scores",
        draft("validation.binary-where" if len(result.data.classes) == 2 else "validation.where"),
        draft("validation.bootstrap") if result.test.intervals else None,
    )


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
        draft.equation("eq_relevance", draft("explanation.relevance-where"))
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
    used = {span.key for block in paragraphs for span in block.spans if isinstance(span, Math)}
    meanings = {
        name.removeprefix("symbol."): meaning
        for name, meaning in catalogue(draft.say.language, "paper").items()
        if name.startswith("symbol.") and name.removeprefix("symbol.") in used
    }
    pairs: list[tuple[Span, str]] = [(Math(key), meaning) for key, meaning in meanings.items()]
    pairs += [("", "")] * (len(pairs) % 2)
    halves = pairs[: len(pairs) // 2], pairs[len(pairs) // 2 :]
    headers = [draft.say.header("symbol"), draft.say.header("meaning")]
    frame = beside(*(pd.DataFrame(half, columns=headers) for half in halves))
    draft.blocks.insert(place, draft.say.table("symbols", frame))
