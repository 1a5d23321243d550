"""Figures that both tasks have: the data, the learning curve and relevance."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from gpstudio.gp.summary import Relevance
from gpstudio.report import formatting
from gpstudio.report.blocks import Chart
from gpstudio.report.charts import marks
from gpstudio.report.charts.domain import applicability_domain
from gpstudio.report.charts.marks import chart
from gpstudio.report.drawing import BLUE, ORANGE, PAGE, in_grey, small
from gpstudio.report.tables.explanations import relevance_frame, relevance_notes
from gpstudio.report.tables.scores import learning_frame
from gpstudio.report.translation import Translator, beside
from gpstudio.study.result import Description, LearningCurve, StudyResult

_CORRELATED = 41  # columns that a page can name legibly: 40 inputs and the target
_NAME_LETTERS, _SLANTED_LETTERS = 36, 14
_CELL_INCHES = 0.28  # the least that holds a printed coefficient


def overview_charts(result: StudyResult, say: Translator) -> list[Chart]:
    charts = [_learning_curve(result.learning_curve, say), *applicability_domain(result, say)]
    if isinstance(result.summary.relevance, Relevance):
        charts.append(relevance_chart(result.summary.relevance, result.options.top_n, say))
    if result.description is not None and len(result.description.correlated) > 1:
        charts.append(_correlation(result.description, say))
    return charts


def _learning_curve(curve: LearningCurve, say: Translator) -> Chart:
    def draw(figure: Figure) -> None:
        axes = figure.add_subplot()
        for key, mean, std, colour, marker in (
            ("train", curve.train_mean, curve.train_std, BLUE, "o"),
            ("cv", curve.validation_mean, curve.validation_std, ORANGE, "^"),
        ):
            style: dict[str, Any] = {"color": colour, "marker": marker, "label": say.header(key)}
            style["linestyle"] = "-" if key == "cv" else "--"
            marks.band(axes, curve.sizes, mean, mean - std, mean + std, **style)
        bottom, top = axes.get_ylim()  # a band may pass what the metric can reach
        axes.set_ylim(max(bottom, 0), min(top, 1.005) if curve.metric == "accuracy" else top)
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
        marks.label_axes(axes, say.header("training_rows"), say.metric_label(curve.metric))
        marks.legend_above(axes)

    return chart(say, "learning_curve", draw, learning_frame(curve, say), rows=curve.description)


def relevance_chart(relevance: Relevance, top: int, say: Translator) -> Chart:
    names, shares = say.stems(relevance.names[:top]), relevance.shares[:top]

    def draw(figure: Figure) -> None:
        axes = figure.add_subplot()
        bars = axes.barh(range(len(names)), shares, 0.65, color=BLUE)
        labels = [formatting.percent(share) if share >= 5e-4 else "<0.1%" for share in shares]
        axes.bar_label(bars, labels, padding=2, size=small())
        axes.set_xlim(0, 1.2 * max(shares))
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        marks.percent_ticks(axes.xaxis)
        marks.row_ticks(axes, names)
        axes.set_xlabel(say.header("relevance"))

    data, size = relevance_frame(relevance, say).head(top), marks.rows_size(names)
    also = [marks.only_top(names, relevance.names, say), *relevance_notes(relevance, say)]
    return chart(say, "feature_relevance_topN", draw, data, size, also=also)


def _correlation(description: Description, say: Translator) -> Chart:
    total, columns = len(description.correlated), say.stems(description.correlated)
    # The last column is the target where that is a number, so it is always kept.
    kept = [*range(min(total, _CORRELATED) - 1), total - 1]
    values = description.correlation[np.ix_(kept, kept)]
    labels = formatting.shorten_all((columns[place] for place in kept), _NAME_LETTERS)
    # Long names stand once, beside the rows, and lend the columns their numbers.
    numbered = max(map(formatting.width, labels)) > _SLANTED_LETTERS or len(kept) > 20
    numbers = [str(place + 1) for place in range(len(kept))]
    if numbered:
        labels = [f"{name} ({number})" for name, number in zip(labels, numbers, strict=True)]
    points = 7 if len(kept) <= 30 else 6
    margin = 0.0075 * points * max(map(formatting.width, labels))
    side = min(max(0.36 * len(kept), 1.8), PAGE - margin - 0.85)

    def draw(figure: Figure) -> None:
        axes = figure.add_subplot()
        printed = side / len(kept) >= _CELL_INCHES
        unsigned = printed and in_grey()  # the numbers give the sign, and 0 can then be white
        mesh = marks.cells(axes, np.abs(values) if unsigned else values, "RdBu_r", unsigned - 1, 1)
        if printed:
            marks.print_in_cells(mesh, values, "z.2f", small(0.92))
        axes.set_yticks(range(len(kept)), labels)
        axes.set_ylim(len(kept) - 0.5, -0.5)
        if numbered:
            step = 1 + len(kept) // 25
            axes.set_xticks(range(0, len(kept), step), numbers[::step])
        else:
            axes.set_xticks(range(len(kept)), labels, **marks.SLANT)
        axes.tick_params(labelsize=small(points / 7))
        bar = figure.colorbar(mesh, ticks=[-1, -0.5, 0, 0.5, 1], aspect=10 * side, pad=0.02)
        bar.set_label(say(f"figures.axis.{'strength' if unsigned else 'correlation'}"))

    names = pd.DataFrame({say.header("column"): columns})
    data = beside(names, pd.DataFrame(description.correlation, columns=columns))
    note = "note" if len(kept) == total else "partial-note"
    height = max(side, 0.02 * points * len(kept))
    size = (side + margin + 0.85, height + 0.2 + (0 if numbered else 0.72 * margin))
    also = [say("figures.correlation_matrix.numbered")] if numbered else []
    counts = {"shown": len(kept), "total": total}
    return chart(say, "correlation_matrix", draw, data, size, note, also, **counts)
