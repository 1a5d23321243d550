"""Tables about the inputs: what they hold, and how the predictions depend on them."""

from collections.abc import Sequence
from datetime import datetime
from numbers import Real

import numpy as np
import pandas as pd

from gpstudio.gp.summary import Relevance
from gpstudio.report import formatting
from gpstudio.report.blocks import Table
from gpstudio.report.translation import Translator, beside
from gpstudio.study.result import (
    ColumnSummary,
    Description,
    Explanations,
    Interactions,
    Permutation,
    Shap,
    Sobol,
    StudyResult,
)

_STATISTICS = {"mean": "mean", "std": "sd", "min": "min", "median": "median", "max": "max"}


def outcome(result: StudyResult, label: str | None, say: Translator) -> str:
    """What is explained, as an axis label. A classifier's `label` is the class."""
    if result.data.classes:
        return say.header("probability", label=say.name(label))
    return say.with_unit(say("figures.axis.predicted", name=say.stem(result.data.target)))


def outcome_in_words(result: StudyResult, labels: Sequence[str], say: Translator) -> str:
    """The same, within a sentence."""
    if not result.data.classes:
        return say("report.word.predicted", name=say.stem(result.data.target))
    if len(labels) > 1:
        return say("report.word.class-probability")
    return say("report.word.probability", name=say.name(labels[0]))


def input_value(value: object, column: str, say: Translator) -> str:
    """One value of an input, short and with its unit."""
    if pd.isna(value):
        return say("report.word.blank")
    if isinstance(value, np.datetime64 | datetime):
        return f"{pd.Timestamp(value):%Y-%m-%d}"
    if isinstance(value, Real) and not isinstance(value, bool):
        return say.amount(formatting.brief(float(value)), column)
    return formatting.shorten(say.name(value), 20)


def relevance_frame(relevance: Relevance, say: Translator) -> pd.DataFrame:
    names = {"component" if relevance.by_component else "input": say.named(relevance.names)}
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
        say.frame(input=say.named(permutation.columns)),
        pd.DataFrame({increase: permutation.mean}),
        say.frame(repeat_std=permutation.std),
    )


def sobol_frame(sobol: Sobol, say: Translator) -> pd.DataFrame:
    return say.frame(input=say.named(sobol.columns), first=sobol.first, total=sobol.total)


def importance(found: Explanations, say: Translator) -> Table:
    """The three measures side by side, in the order of permutation importance."""
    shap = {say.with_unit(say.header("mean_shap")): found.shap.importance}
    measures = [beside(say.frame(input=say.named(found.shap.columns)), pd.DataFrame(shap))]
    if found.sobol is not None:
        measures.append(sobol_frame(found.sobol, say))
    frame = permutation_frame(found.permutation, say)
    for measure in measures:
        frame = frame.merge(measure, how="left", on=say.header("input"))
    return say.table("importance", frame, say("report.note.importance"))


def effects(found: Explanations, say: Translator) -> Table:
    parts = [
        say.frame(
            input=say.label(effect.column),
            input_value=pd.Series(effect.grid).astype(object),
            outcome=say.name(label),
            mean_prediction=effect.mean[:, curve],
            lower=effect.lower[:, curve],
            upper=effect.upper[:, curve],
        )
        for effect in found.effects
        for curve, label in enumerate(effect.labels)
    ]
    frame = pd.concat(parts, ignore_index=True)
    return say.table("effects", frame, say("report.note.effects"), rounding="cell")


def shap_frame(result: StudyResult, shap: Shap, say: Translator, inputs: int) -> pd.DataFrame:
    """For each row and output, the leading inputs' SHAP values and then their real values."""
    columns = list(shap.columns[:inputs])
    values = result.data.inputs()[columns].take(shap.rows)
    values.columns = [say.qualified(name, say.header("value")) for name in say.named(columns)]
    parts = []
    for place, label in enumerate(say.named(shap.labels)):
        front = say.frame(
            source_row=result.data.source_rows[shap.rows],
            **({"label": label} if len(shap.labels) > 1 else {}),
            prediction=shap.predictions[:, place],
            base=shap.base[place],
        )
        shares = pd.DataFrame(shap.values[:, :inputs, place], columns=say.named(columns))
        parts.append(beside(front, shares, values))
    return pd.concat(parts, ignore_index=True)


def shap_values(result: StudyResult, shap: Shap, say: Translator) -> Table:
    note = say("report.note.shap", outcome=outcome_in_words(result, shap.labels, say))
    return say.table("shap", shap_frame(result, shap, say, len(shap.columns)), note)


def interactions(found: Interactions, say: Translator) -> Table:
    frame = beside(
        say.frame(pair=[" × ".join(say.stems(pair)) for pair in found.pairs]),
        pd.DataFrame({say.with_unit(say.header("interaction")): found.strength}),
        say.frame(h_squared=found.share),
    )
    return say.table("interactions", frame, say("figures.interaction_strength.note"))


def numbers_described(description: Description, say: Translator) -> Table:
    columns = [column for column in description.columns if column.kind != "category"]
    statistics = {
        header: pd.Series([_statistic(column, key) for column in columns], dtype=object)
        for key, header in _STATISTICS.items()
    }
    frame = say.frame(
        column=[say.label(column.name) for column in columns],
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
    # A target's classes have a figure of their own.
    columns = [c for c in description.columns if c.kind == "category" and c.name != say.target]
    frame = say.frame(
        column=[say.label(column.name) for column in columns],
        blanks=[column.blanks for column in columns],
        distinct=[column.distinct for column in columns],
        most_common=[column.most_common and say.name(column.most_common) for column in columns],
    )
    return say.table("categories", frame)


def described(description: Description, say: Translator) -> tuple[Table, ...]:
    both = (numbers_described(description, say), categories_described(description, say))
    return tuple(table for table in both if len(table.frame))
