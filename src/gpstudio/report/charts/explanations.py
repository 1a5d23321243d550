"""Which inputs the predictions depend on, and in which direction."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from gpstudio.report import formatting
from gpstudio.report.blocks import Chart
from gpstudio.report.charts import marks
from gpstudio.report.charts.marks import Array, chart
from gpstudio.report.drawing import (
    BLUE,
    COLUMN,
    DISTINCT_LINES,
    GREY,
    INK,
    ORANGE,
    PAGE,
    line_style,
)
from gpstudio.report.tables import explanations as tables
from gpstudio.report.translation import Translator, beside
from gpstudio.study.result import Effect, Permutation, Shap, Sobol, StudyResult, Surface

_PANELS = 9
_TOP = slice(12)  # the inputs in a figure of importance; the tables list the others
_BANDED_CLASSES = 4
_LOW_TO_HIGH = LinearSegmentedColormap.from_list("rank", [BLUE, "#D9CFC4", ORANGE])


def explanation_charts(result: StudyResult, say: Translator) -> list[Chart]:
    if (found := result.explanations) is None:
        return []
    outcome = tables.outcome(result, say)
    charts = [_beeswarm(found.shap, tables.outcome_in_words(result, say), say)]
    if len(found.permutation.columns) > 1:
        charts.append(_permutation(found.permutation, say))
    if found.effects:
        charts.append(_effects(found.effects, result.data.features, outcome, say))
    if found.surface is not None:
        charts.append(_surface(found.surface, outcome, say))
    if found.sobol is not None and len(found.sobol.columns) > 1:
        charts.append(_sobol(found.sobol, say))
    return charts


def _permutation(permutation: Permutation, say: Translator) -> Chart:
    names, mean, std = permutation.columns[_TOP], permutation.mean[_TOP], permutation.std[_TOP]

    def draw(figure: Figure) -> None:
        axes = figure.add_subplot()
        places = np.arange(len(names))
        axes.barh(places, mean, 0.65, color=BLUE)
        axes.hlines(places, mean - std, mean + std, color=INK, linewidth=0.8)
        marks.row_ticks(axes, names)
        marks.few_ticks(axes.xaxis, mean, 28)
        axes.set_xlabel(say.of_metric("report.header.loss_increase", permutation.metric))

    data, size = tables.permutation_frame(permutation, say)[_TOP], marks.rows_size(names)
    values = {"metric": say.within(say.metric(permutation.metric)), "repeats": permutation.repeats}
    also = [marks.only_top(names, permutation.columns, say)]
    return chart(say, "permutation_importance", draw, data, size, "note", also, **values)


def _sobol(sobol: Sobol, say: Translator) -> Chart:
    names = sobol.columns[_TOP]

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


def _beeswarm(shap: Shap, outcome: str, say: Translator) -> Chart:
    names, values, ranks = shap.columns[_TOP], shap.values[:, _TOP], shap.ranks[:, _TOP]
    step = float(np.ptp(values)) / 60 or 1.0
    heights = np.column_stack([row + _swarm(column, step) for row, column in enumerate(values.T)])

    def draw(figure: Figure) -> None:
        axes = figure.add_subplot()
        axes.axvline(0, color=GREY, linewidth=0.6, zorder=0)
        colours = _LOW_TO_HIGH.with_extremes(bad=GREY)
        style: dict[str, Any] = {"vmin": 0, "vmax": 1, "lw": 0, "plotnonfinite": True}
        dots = axes.scatter(
            values.ravel(), heights.ravel(), 5, ranks.ravel(), cmap=colours, **style
        )
        marks.row_ticks(axes, names)
        marks.few_ticks(axes.xaxis, values, 28)
        axes.set_xlabel(say("figures.axis.shap"))
        bar = figure.colorbar(dots, aspect=max(3 * len(names), 14), pad=0.02)
        bar.set_ticks([0, 1], labels=[say("figures.axis.low"), say("figures.axis.high")])
        bar.set_label(say("figures.axis.input-value"), labelpad=-8)

    ranked = [say.qualified(name, say.header("rank_of_value")) for name in names]
    data = beside(pd.DataFrame(values, columns=names), pd.DataFrame(ranks, columns=ranked))
    across, down = marks.rows_size(names, 0.25)
    size = (min(across + 0.7, PAGE), down)
    grey = say("figures.shap_beeswarm.grey") if np.isnan(ranks).any() else ""
    also = [grey, marks.only_top(names, shap.columns, say)]
    return chart(say, "shap_beeswarm", draw, data, size, also=also, outcome=outcome, rows=len(data))


def _swarm(values: Array, step: float) -> Array:
    """Offsets that pile points of about the same value above and below their row."""
    turn = pd.Series(values).groupby(np.round(values / step)).cumcount().to_numpy()
    layer: Array = np.ceil(turn / 2) * (-1) ** turn
    return layer * min(0.09, 0.38 / max(float(np.abs(layer).max()), 1))


def _effects(
    effects: tuple[Effect, ...], inputs: Sequence[str], outcome: str, say: Translator
) -> Chart:
    shown, labels = effects[:_PANELS], effects[0].labels
    across = 2 if len(shown) == 4 else min(len(shown), 3)
    down = -(-len(shown) // across)
    names = formatting.shorten_all(labels, 20)
    abreast = max(28 * across // (max(map(formatting.width, names)) + 6), 1)
    legend_rows = -(-len(labels) // abreast) if 1 < len(labels) <= DISTINCT_LINES else 0

    def draw(figure: Figure) -> None:
        first, handles = None, list[Any]()
        for place, effect in enumerate(shown):
            axes = figure.add_subplot(down, across, place + 1, sharey=first)
            first = first or axes
            drawn = _effect(axes, effect, 28 if across > 1 else 44)
            handles = handles or drawn
            axes.tick_params(labelleft=place % across == 0)
        name = outcome if len(labels) == 1 else say("figures.axis.probability")
        figure.supylabel(formatting.wrap(name, 26 * down + 4), size=8)
        if legend_rows:
            figure.legend(handles, names, loc="outside upper center", ncols=abreast)

    data = beside(*(_effect_columns(effect, say) for effect in shown))
    size = ((COLUMN, 4.6, PAGE)[across - 1], 0.4 + 1.75 * down + 0.16 * legend_rows)
    note = "note" if len(labels) <= _BANDED_CLASSES else "unbanded-note"
    return chart(say, "effect_curves", draw, data, size, note, [marks.only_top(shown, inputs, say)])


def _effect(axes: Axes, effect: Effect, room: int) -> list[Any]:
    handles, count, grid = [], len(effect.labels), _along(effect.grid, effect.kind)
    for curve, bounds in enumerate(zip(effect.mean.T, effect.lower.T, effect.upper.T, strict=True)):
        shift = 0.7 * ((curve + 0.5) / count - 0.5)
        mean, lower, upper = bounds if count <= _BANDED_CLASSES else [bounds[0]] * 3
        handles.append(marks.band(axes, grid, mean, lower, upper, shift, **line_style(curve))[0])
    marks.input_ticks(axes.xaxis, grid, room)
    axes.set_xlabel(formatting.wrap(effect.column, room))
    return handles


def _along(grid: Array, kind: str) -> Array:
    return grid.astype(str) if kind == "category" else grid


def _effect_columns(effect: Effect, say: Translator) -> pd.DataFrame:
    parts = [pd.DataFrame({effect.column: effect.grid})]
    for curve, label in enumerate(effect.labels):
        mean, lower, upper = (part[:, curve] for part in (effect.mean, effect.lower, effect.upper))
        part = say.frame(mean_prediction=mean, lower=lower, upper=upper)
        parts.append(part.rename(columns=lambda name, label=label: say.qualified(name, label)))
    return beside(*parts)


def _surface(surface: Surface, outcome: str, say: Translator) -> Chart:
    grids = (surface.x, surface.y)
    x, y = (
        np.arange(len(grid)) if kind == "category" else grid
        for grid, kind in zip(grids, surface.kinds, strict=True)
    )

    def draw(figure: Figure) -> None:
        axes = figure.add_subplot()
        if "category" in surface.kinds or min(surface.mean.shape) < 3:
            shown: Any = axes.pcolormesh(x, y, surface.mean, shading="nearest", rasterized=True)
        else:
            shown = axes.contourf(x, y, surface.mean, locator=MaxNLocator(14, steps=[1, 2, 5, 10]))
        marks.input_ticks(axes.xaxis, _along(surface.x, surface.kinds[0]), 32)
        if surface.kinds[1] == "category":
            step = -(-len(y) // 16)
            axes.set_yticks(y[::step], formatting.shorten_all(surface.y[::step], 14))
        else:
            marks.input_ticks(axes.yaxis, surface.y, 36)
        marks.label_axes(axes, *surface.columns, 36)
        figure.colorbar(shown, pad=0.03).set_label(formatting.wrap(outcome, 36))

    data = beside(
        pd.DataFrame({surface.columns[0]: np.tile(surface.x, len(y))}),
        pd.DataFrame({surface.columns[1]: np.repeat(surface.y, len(x))}),
        say.frame(mean_prediction=surface.mean.ravel()),
    )
    return chart(say, "effect_surface", draw, data, (3.9, 2.9))
