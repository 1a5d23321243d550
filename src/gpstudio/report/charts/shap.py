"""SHAP values: of many rows at once, along one input, and within one row."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from gpstudio.report import formatting
from gpstudio.report.blocks import Chart
from gpstudio.report.charts import marks
from gpstudio.report.charts.marks import Array, chart
from gpstudio.report.drawing import BLUE, COLUMN, GREY, INK, ORANGE, PAGE, scale, small
from gpstudio.report.tables import explanations as tables
from gpstudio.report.translation import Translator, beside
from gpstudio.study.explanations import acting_inputs
from gpstudio.study.result import Interactions, Shap, StudyResult
from gpstudio.tables.table import kind_of

_INPUTS, _CLASSES = 12, 9  # in a beeswarm; the workbook has them all
_DEPENDENCE_PANELS, _WATERFALL_STEPS = 6, 9


def _inputs(result: StudyResult, shap: Shap, count: int) -> pd.DataFrame:
    """The real values of the leading inputs, in the rows that are explained."""
    return result.data.inputs()[list(shap.columns[:count])].take(shap.rows).reset_index(drop=True)


def _two_levels(result: StudyResult, column: str) -> list[Any]:
    """The categories of a yes-or-no input, the "low" one first; nothing for any other input."""
    values = result.data.frame[column]
    paired = kind_of(values) == "category" and values.nunique() == 2
    return sorted(values.dropna().unique(), key=str) if paired else []


def _shades(result: StudyResult, values: pd.Series) -> Array:
    """From 0 for the lowest value to 1 for the highest; NaN where values have no order."""
    if levels := _two_levels(result, str(values.name)):
        return np.where(values.isna(), np.nan, values.isin(levels[1:]))
    if kind_of(values) == "category":
        return np.full(len(values), np.nan)
    ranks = values.rank().to_numpy(float)
    span = pd.Series(ranks).max() - pd.Series(ranks).min()
    return np.asarray((ranks - pd.Series(ranks).min()) / span if span > 0 else ranks * 0 + 0.5)


def _dots(axes: Axes, x: Array, y: Array, shades: Array, area: float) -> None:
    ranked = ~np.isnan(shades)
    axes.scatter(x[~ranked], y[~ranked], area, facecolors="none", edgecolors=GREY, linewidths=0.4)
    axes.scatter(x[ranked], y[ranked], area, scale("low-to-high")(shades[ranked]), linewidths=0)


def _colour_bar(figure: Figure, name: str, aspect: float, say: Translator) -> None:
    colours = ScalarMappable(Normalize(0, 1), scale("low-to-high"))
    bar = figure.colorbar(colours, ax=figure.axes, aspect=aspect, pad=0.02)
    bar.set_ticks([0, 1], labels=[say("figures.axis.low"), say("figures.axis.high")])
    bar.set_label(name, labelpad=-8)


def beeswarm(result: StudyResult, shap: Shap, say: Translator) -> Chart:
    """One panel for each class, where there are several."""
    labels = shap.labels[:_CLASSES]
    down, across = marks.panel_grid(len(labels))
    inputs = _inputs(result, shap, _INPUTS if down == 1 else 8)
    values = shap.values[:, : inputs.shape[1], : len(labels)]
    shades = np.column_stack([_shades(result, column) for _, column in inputs.items()])
    names = [
        say.qualified(stem, " / ".join(say.named(levels))) if levels else stem
        for stem, levels in zip(
            say.stems(inputs), (_two_levels(result, c) for c in inputs), strict=True
        )
    ]
    step = float(np.ptp(values)) / 60 * across**0.5 or 1.0

    def draw(figure: Figure) -> None:
        for place, label in enumerate(labels):
            axes = figure.add_subplot(down, across, place + 1, sharex=next(iter(figure.axes), None))
            axes.axvline(0, color=GREY, linewidth=0.6, zorder=0)
            x = values[..., place]
            y = np.column_stack([row + _swarm(column, step) for row, column in enumerate(x.T)])
            _dots(axes, x.ravel(), y.ravel(), shades.ravel(), 5)
            marks.row_ticks(axes, names if place % across == 0 else [""] * len(names))
            marks.few_ticks(axes.xaxis, values, 28 if across == 1 else 16)
            if place + across >= len(labels):
                axes.set_xlabel(say.with_unit(say("figures.axis.shap")))
            if len(shap.labels) > 1:
                axes.set_title(formatting.shorten(say.name(label), 24), pad=4)
        _colour_bar(figure, say("figures.axis.input-value"), max(3 * len(names) * down, 14), say)

    wide, high = marks.rows_size(names, 0.25 if down == 1 else 0.2)
    size = (min(wide + 0.7, PAGE) if across == 1 else PAGE, high * down - 0.35 * (down - 1))
    also = [
        say("figures.shap_beeswarm.paired") if names != say.stems(inputs) else "",
        say("figures.shap_beeswarm.hollow") if np.isnan(shades).any() else "",
        marks.only_top(names, shap.columns, say),
        say("figures.shap_beeswarm.classes", shown=len(labels)) if labels != shap.labels else "",
    ]
    data = tables.shap_frame(result, shap, say, inputs.shape[1])
    outcome = tables.outcome_in_words(result, shap.labels, say)
    return chart(
        say, "shap_beeswarm", draw, data, size, also=also, outcome=outcome, rows=len(inputs)
    )


def _swarm(values: Array, step: float) -> Array:
    """Offsets that pile points of about the same value above and below their row."""
    turn = pd.Series(values).groupby(np.round(values / step)).cumcount().to_numpy()
    layer: Array = np.ceil(turn / 2) * (-1) ** turn
    return layer * min(0.09, 0.38 / max(float(np.abs(layer).max()), 1))


def dependence(
    result: StudyResult, shap: Shap, interactions: Interactions | None, say: Translator
) -> Chart:
    """Each leading input's SHAP value against its value, shaded by its strongest partner."""
    every, pairs = (
        _inputs(result, shap, len(shap.columns)),
        interactions.pairs if interactions else (),
    )
    acting = acting_inputs(shap, result.summary)[:_DEPENDENCE_PANELS] or [shap.columns[0]]
    partners = [next((p[p.index(c) - 1] for p in pairs if c in p), None) for c in acting]
    down, across = marks.panel_grid(len(acting))
    room = 28 if across > 1 else 44

    def draw(figure: Figure) -> None:
        for place, (column, partner) in enumerate(zip(acting, partners, strict=True)):
            axes = figure.add_subplot(down, across, place + 1, sharey=next(iter(figure.axes), None))
            known = every[column].notna().to_numpy()
            x, ticks = _positions(every[column][known])
            y = shap.values[known, shap.columns.index(column), 0]
            shades = np.zeros(len(every)) if partner is None else _shades(result, every[partner])
            axes.axhline(0, color=GREY, linewidth=0.6, zorder=0)
            _dots(axes, x, y, shades[known], 7)
            marks.input_ticks(axes.xaxis, ticks, room, say)
            axes.set_xlabel(formatting.wrap(say.label(column), room))
            axes.tick_params(labelleft=place % across == 0)
            if partner is not None and not np.isnan(shades).all():
                levels = " / ".join(say.named(_two_levels(result, partner)))
                name = say.qualified(say.stem(partner), levels) if levels else say.stem(partner)
                title = say("figures.shap_dependence.shade", name=name)
                axes.set_title(formatting.shorten(title, room + 4), pad=3)
        figure.supylabel(say.with_unit(say("figures.axis.shap")))
        if any(partners):
            _colour_bar(figure, say("figures.shap_dependence.partner"), 18 * down, say)

    data = tables.shap_frame(result, shap, say, len(shap.columns))
    size = ((COLUMN, 4.8, PAGE)[across - 1], 0.3 + 1.9 * down)
    outcome = tables.outcome_in_words(result, shap.labels, say)
    also = [say("figures.shap_dependence.shaded") if any(partners) else ""]
    return chart(
        say, "shap_dependence", draw, data, size, also=also, outcome=outcome, rows=len(every)
    )


def _positions(values: pd.Series) -> tuple[Array, Array]:
    """Where each value stands on an axis, and what the ticks are taken from."""
    if kind_of(values) != "category":
        return values.to_numpy(), values.to_numpy()
    codes, levels = pd.factorize(values.astype(str), sort=True)
    scatter = np.arange(len(codes)) * 0.618 % 1 - 0.5  # even, and unrelated to the rows' order
    return codes + 0.4 * scatter, np.asarray(levels, dtype=object)


def waterfalls(result: StudyResult, shap: Shap, say: Translator) -> list[Chart]:
    return [
        replace(_waterfall(result, shap, place, say), name=f"shap_waterfall_{place + 1}")
        for place in range(len(shap.rows))
    ]


def _waterfall(result: StudyResult, shap: Shap, place: int, say: Translator) -> Chart:
    order = np.argsort(-np.abs(shap.values[place, :, 0]), kind="stable")
    columns, every = [shap.columns[j] for j in order], shap.values[place, order, 0]
    cells = [result.data.frame[column].iloc[shap.rows[place]] for column in columns]
    steps = every[:_WATERFALL_STEPS]
    names = [
        f"{formatting.shorten(say.stem(column), 24)} = {tables.input_value(cell, column, say)}"
        for column, cell in zip(columns[: len(steps)], cells, strict=False)
    ]
    if len(rest := every[len(steps) :]):
        steps = np.append(steps, rest.sum())
        names.append(say("figures.shap_waterfall.others", count=len(rest)))
    base, prediction = float(shap.base[0]), float(shap.predictions[place, 0])
    ends = prediction - np.append(0, np.cumsum(steps))  # read from the bottom up
    size = formatting.typical_size(steps) * 10

    def draw(figure: Figure) -> None:
        axes, rows = figure.add_subplot(), np.arange(len(steps))
        axes.use_sticky_edges = False
        axes.barh(rows, steps, 0.62, ends[1:], color=[ORANGE if s > 0 else BLUE for s in steps])
        axes.vlines(ends[1:-1], rows[:-1], rows[1:], color=GREY, linewidth=0.5)
        for row, step in enumerate(steps):
            text = "+" * bool(step > 0) + formatting.number(step, size)
            beside_bar: dict[str, Any] = {"textcoords": "offset points", "va": "center"}
            axes.annotate(
                text, (ends[row : row + 2].max(), row), (2, 0), size=small(), **beside_bar
            )
        axes.axvline(base, color=GREY, linewidth=0.7, linestyle="--", zorder=0)
        axes.vlines(prediction, -0.6, 0, color=INK, linewidth=0.9)
        span = np.ptp(ends) or 1.0
        axes.set_xlim(ends.min() - 0.05 * span, ends.max() + 0.3 * span)
        marks.row_ticks(axes, names)
        marks.few_ticks(axes.xaxis, ends, 26)
        axes.set_xlabel(formatting.wrap(tables.outcome(result, shap.labels[0], say), 36))

    data = beside(
        say.frame(input=[*map(say.label, columns)], input_value=pd.Series(cells, dtype=object)),
        pd.DataFrame({say("figures.axis.shap"): every}),
        say.frame(base=[base], prediction=[prediction]),
    )
    amounts = {
        key: say.amount(formatting.number(v))
        for key, v in {"base": base, "prediction": prediction}.items()
    }
    row = result.data.source_rows[shap.rows[place]]
    return chart(
        say,
        "shap_waterfall",
        draw,
        data,
        marks.rows_size(names, 0.22),
        "note",
        (),
        row=row,
        **amounts,
    )
