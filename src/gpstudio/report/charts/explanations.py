"""Which inputs the predictions depend on, and in which direction."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from gpstudio.report import formatting
from gpstudio.report.blocks import Chart
from gpstudio.report.charts import marks, shap
from gpstudio.report.charts.marks import Array, chart
from gpstudio.report.drawing import (
    BLUE,
    COLUMN,
    DISTINCT_LINES,
    INK,
    ORANGE,
    PAGE,
    in_grey,
    line_style,
    marker,
    scale,
)
from gpstudio.report.tables import explanations as tables
from gpstudio.report.translation import Translator, beside
from gpstudio.study.explanations import acting_effects
from gpstudio.study.result import (
    Effect,
    Interactions,
    Permutation,
    Sobol,
    StudyResult,
    Surface,
)

_PANELS = 9
_TOP = slice(12)  # the inputs in a figure of importance; the tables list the others
_BARRED_CLASSES = 4


def explanation_charts(result: StudyResult, say: Translator) -> list[Chart]:
    if (found := result.explanations) is None:
        return []
    charts = [shap.beeswarm(result, found.shap, say)]
    if len(found.permutation.columns) > 1:
        charts.append(_permutation(found.permutation, say))
    if effects := acting_effects(found, result.summary):
        charts.append(_effects(result, effects, say))
    if found.surface is not None:
        charts.append(_surface(result, found.surface, say))
    if found.sobol is not None and len(found.sobol.columns) > 1:
        charts.append(_sobol(found.sobol, say))
    if (details := result.details) is None:
        return charts
    if details.dependence is not None:
        charts.append(shap.dependence(result, details.dependence, details.interactions, say))
    if details.cases is not None:
        charts += shap.waterfalls(result, details.cases, say)
    if details.interactions is not None:
        charts.append(_interactions(details.interactions, say))
    for number, surface in enumerate(details.surfaces, 2):
        charts.append(replace(_surface(result, surface, say), name=f"effect_surface_{number}"))
    return charts


def _interactions(found: Interactions, say: Translator) -> Chart:
    pairs = [" × ".join(formatting.shorten_all(say.stems(pair), 21)) for pair in found.pairs]
    names, strengths = pairs[_TOP], found.strength[_TOP]

    def draw(figure: Figure) -> None:
        axes = figure.add_subplot()
        axes.barh(range(len(names)), strengths, 0.65, color=BLUE)
        marks.row_ticks(axes, names)
        marks.few_ticks(axes.xaxis, strengths, 24)
        axes.set_xlabel(say.with_unit(say.header("interaction")))

    data = say.frame(pair=pairs, interaction=found.strength, h_squared=found.share)
    also = [marks.only_top(names, pairs, say)]
    return chart(say, "interaction_strength", draw, data, marks.rows_size(names), also=also)


def _permutation(permutation: Permutation, say: Translator) -> Chart:
    names = say.stems(permutation.columns[_TOP])
    mean, std = permutation.mean[_TOP], permutation.std[_TOP]

    def draw(figure: Figure) -> None:
        axes = figure.add_subplot()
        places = np.arange(len(names))
        axes.barh(places, mean, 0.65, color="#A8A8A8" if in_grey() else BLUE)
        axes.hlines(places, mean - std, mean + std, color=INK, linewidth=0.8)
        marks.row_ticks(axes, names)
        marks.few_ticks(axes.xaxis, mean, 28)
        axes.set_xlabel(say.of_metric("report.header.loss_increase", permutation.metric))

    data, size = tables.permutation_frame(permutation, say)[_TOP], marks.rows_size(names)
    values = {"metric": say.within(say.metric(permutation.metric)), "repeats": permutation.repeats}
    also = [marks.only_top(names, permutation.columns, say)]
    return chart(say, "permutation_importance", draw, data, size, "note", also, **values)


def _sobol(sobol: Sobol, say: Translator) -> Chart:
    names = say.stems(sobol.columns[_TOP])

    def draw(figure: Figure) -> None:
        axes = figure.add_subplot()
        places = np.arange(len(names))
        axes.barh(places - 0.19, sobol.first[_TOP], 0.38, color=BLUE, label=say.header("first"))
        axes.barh(places + 0.19, sobol.total[_TOP], 0.38, color=ORANGE, label=say.header("total"))
        marks.row_ticks(axes, names)
        axes.set_xlabel(say("figures.axis.sobol"))
        marks.legend_above(axes)

    data, size = tables.sobol_frame(sobol, say)[_TOP], marks.rows_size(names, 0.23)
    also = [marks.only_top(names, sobol.columns, say)]
    return chart(say, "sobol_indices", draw, data, size, also=also)


def _effects(result: StudyResult, effects: Sequence[Effect], say: Translator) -> Chart:
    shown, labels = effects[:_PANELS], effects[0].labels
    down, across = marks.panel_grid(len(shown))
    names = formatting.shorten_all(say.named(labels), 20)
    abreast = max(28 * across // (max(map(formatting.width, names)) + 6), 1)
    legend_rows = -(-len(labels) // abreast) if 1 < len(labels) <= DISTINCT_LINES else 0
    several = say("figures.axis.probability")
    name = tables.outcome(result, labels[0], say) if len(labels) == 1 else several

    def draw(figure: Figure) -> None:
        first, handles = None, list[Any]()
        for place, effect in enumerate(shown):
            axes = figure.add_subplot(down, across, place + 1, sharey=first)
            first = first or axes
            drawn = _effect(axes, effect, 28 if across > 1 else 44, say)
            handles = handles or drawn
            axes.tick_params(labelleft=place % across == 0)
        figure.supylabel(formatting.wrap(name, 26 * down + 4))
        if legend_rows:
            figure.legend(handles, names, loc="outside upper center", ncols=abreast)

    data = beside(*(_effect_columns(effect, say) for effect in shown))
    size = ((COLUMN, 4.6, PAGE)[across - 1], 0.4 + 1.7 * down + 0.16 * legend_rows)
    note = "note" if len(labels) == 1 else "unbanded-note"
    also = [marks.only_top(shown, result.data.features, say)]
    return chart(say, "effect_curves", draw, data, size, note, also)


def _effect(axes: Axes, effect: Effect, room: int, say: Translator) -> list[Any]:
    """Several classes get no bands, which would merge; the bars of categories stand apart."""
    handles, count, grid = [], len(effect.labels), _along(effect.grid, effect.kind)
    banded = count == 1 or (effect.kind == "category" and count <= _BARRED_CLASSES)
    for curve, bounds in enumerate(zip(effect.mean.T, effect.lower.T, effect.upper.T, strict=True)):
        shift = 0.7 * ((curve + 0.5) / count - 0.5)
        mean, lower, upper = bounds if banded else [bounds[0]] * 3
        look = line_style(curve)
        if count > 1:  # so that the one legend serves the panels of categories too
            look |= {"marker": marker(curve), "markevery": (0.04 * curve % 0.3, 0.3), "mew": 0}
        handles.append(marks.band(axes, grid, mean, lower, upper, shift, curve, **look)[0])
    marks.input_ticks(axes.xaxis, grid, room, say)
    axes.set_xlabel(formatting.wrap(say.label(effect.column), room))
    return handles


def _along(grid: Array, kind: str) -> Array:
    return grid.astype(str) if kind == "category" else grid


def _effect_columns(effect: Effect, say: Translator) -> pd.DataFrame:
    parts = [pd.DataFrame({say.label(effect.column): effect.grid})]
    for curve, label in enumerate(say.named(effect.labels)):
        mean, lower, upper = (part[:, curve] for part in (effect.mean, effect.lower, effect.upper))
        part = say.frame(mean_prediction=mean, lower=lower, upper=upper)
        parts.append(part.rename(columns=lambda name, label=label: say.qualified(name, label)))
    return beside(*parts)


def _surface(result: StudyResult, surface: Surface, say: Translator) -> Chart:
    first, second = map(say.label, surface.columns)
    outcome, colours = tables.outcome(result, surface.label, say), "viridis"
    grids = (surface.x, surface.y)
    x, y = (
        np.arange(len(grid)) if kind == "category" else grid
        for grid, kind in zip(grids, surface.kinds, strict=True)
    )

    def draw(figure: Figure) -> None:
        axes = figure.add_subplot()
        if "category" in surface.kinds or min(surface.mean.shape) < 3:
            shown: Any = axes.pcolormesh(
                x, y, surface.mean, cmap=scale(colours), shading="nearest", rasterized=True
            )
        else:
            levels = MaxNLocator(12, steps=[1, 2, 5, 10])
            shown = axes.contourf(x, y, surface.mean, locator=levels, cmap=scale(colours))
            axes.contour(shown, colors="white", linewidths=0.3, linestyles="solid")
        marks.input_ticks(axes.xaxis, _along(surface.x, surface.kinds[0]), 32, say)
        if surface.kinds[1] == "category":
            step = -(-len(y) // 16)
            axes.set_yticks(y[::step], formatting.shorten_all(say.named(surface.y[::step]), 14))
        else:
            marks.input_ticks(axes.yaxis, surface.y, 36, say)
        marks.label_axes(axes, first, second, 36)
        figure.colorbar(shown, pad=0.03).set_label(formatting.wrap(outcome, 36))

    data = beside(
        pd.DataFrame({first: np.tile(surface.x, len(y))}),
        pd.DataFrame({second: np.repeat(surface.y, len(x))}),
        say.frame(mean_prediction=surface.mean.ravel()),
    )
    values = dict(zip(("first", "second"), say.stems(surface.columns), strict=True))
    return chart(say, "effect_surface", draw, data, (3.9, 2.9), **values)
