"""Tables about the inputs: what they hold, and how the predictions depend on them."""

import numpy as np
import pandas as pd

from gpstudio.gp.summary import Relevance
from gpstudio.report.blocks import Table
from gpstudio.report.translation import Translator, beside
from gpstudio.study.result import (
    ColumnSummary,
    Description,
    Explanations,
    Permutation,
    Sobol,
    StudyResult,
)

_STATISTICS = {"mean": "mean", "std": "sd", "min": "min", "median": "median", "max": "max"}


def outcome(result: StudyResult, say: Translator) -> str:
    """What the explanations explain, as an axis label."""
    label = result.explanations and result.explanations.label
    if label is None:
        return say("figures.axis.predicted", name=result.data.target)
    return say.header("probability", label=label)


def outcome_in_words(result: StudyResult, say: Translator) -> str:
    """The same, within a sentence."""
    label = result.explanations and result.explanations.label
    if label is None:
        return say("report.word.predicted", name=result.data.target)
    return say("report.word.probability", name=label)


def relevance_frame(relevance: Relevance, say: Translator) -> pd.DataFrame:
    names = {"component" if relevance.by_component else "input": relevance.names}
    return say.frame(rank=range(1, len(relevance.names) + 1), **names, relevance=relevance.shares)


def relevance_notes(relevance: Relevance, say: Translator) -> list[str]:
    flags = {"by-component": relevance.by_component, "borrowed": relevance.borrowed}
    return [say(f"report.note.{key}") for key, raised in flags.items() if raised]


def relevance(result: StudyResult, say: Translator) -> Table:
    found = result.summary.relevance
    if not isinstance(found, Relevance):
        return say.table("relevance", say.frame(no_relevance=[say.sentences(found)]))
    notes = (*relevance_notes(found, say), say("report.note.relevance"))
    percent = (say.header("relevance"),)
    return say.table("relevance", relevance_frame(found, say), *notes, percent=percent)


def permutation_frame(permutation: Permutation, say: Translator) -> pd.DataFrame:
    increase = say.of_metric("report.header.loss_increase", permutation.metric)
    return beside(
        say.frame(input=permutation.columns),
        pd.DataFrame({increase: permutation.mean}),
        say.frame(repeat_std=permutation.std),
    )


def sobol_frame(sobol: Sobol, say: Translator) -> pd.DataFrame:
    return say.frame(input=sobol.columns, first=sobol.first, total=sobol.total)


def importance(found: Explanations, say: Translator) -> Table:
    """The three measures side by side, in the order of permutation importance."""
    measures = [say.frame(input=found.shap.columns, mean_shap=found.shap.importance)]
    if found.sobol is not None:
        measures.append(sobol_frame(found.sobol, say))
    frame = permutation_frame(found.permutation, say)
    for measure in measures:
        frame = frame.merge(measure, how="left", on=say.header("input"))
    return say.table("importance", frame, say("report.note.importance"))


def effects(found: Explanations, say: Translator) -> Table:
    parts = [
        say.frame(
            input=effect.column,
            input_value=pd.Series(effect.grid).astype(object),
            outcome=label,
            mean_prediction=effect.mean[:, curve],
            lower=effect.lower[:, curve],
            upper=effect.upper[:, curve],
        )
        for effect in found.effects
        for curve, label in enumerate(effect.labels)
    ]
    frame = pd.concat(parts, ignore_index=True)
    return say.table("effects", frame, say("report.note.effects"), rounding="cell")


def shap_values(result: StudyResult, found: Explanations, say: Translator) -> Table:
    shap = found.shap
    front = say.frame(
        source_row=result.data.source_rows[shap.rows], prediction=shap.predictions, base=shap.base
    )
    frame = beside(front, pd.DataFrame(shap.values, columns=shap.columns))
    return say.table("shap", frame, say("report.note.shap", outcome=outcome_in_words(result, say)))


def numbers_described(description: Description, say: Translator) -> Table:
    columns = [column for column in description.columns if column.kind != "category"]
    statistics = {
        header: pd.Series([_statistic(column, key) for column in columns], dtype=object)
        for key, header in _STATISTICS.items()
    }
    frame = say.frame(
        column=[column.name for column in columns],
        blanks=[column.blanks for column in columns],
        **statistics,
    )
    return say.table("numbers", frame, rounding="row")


def _statistic(column: ColumnSummary, key: str) -> object:
    value = column.statistics.get(key, np.nan)
    if column.kind != "date" or pd.isna(value):
        return value
    # The time of day only clutters dates that lie months apart.
    days = (pd.Timestamp(column.statistics["max"]) - pd.Timestamp(column.statistics["min"])).days
    return pd.Timestamp(value).floor("D" if days > 30 else "s")


def categories_described(description: Description, say: Translator) -> Table:
    inputs = description.columns[:-1]  # a target's classes have a figure of their own
    columns = [column for column in inputs if column.kind == "category"]
    frame = say.frame(
        column=[column.name for column in columns],
        blanks=[column.blanks for column in columns],
        distinct=[column.distinct for column in columns],
        most_common=[column.most_common for column in columns],
    )
    return say.table("categories", frame)


def described(description: Description, say: Translator) -> tuple[Table, ...]:
    both = (numbers_described(description, say), categories_described(description, say))
    return tuple(table for table in both if len(table.frame))
