"""How a classifier's decisions and probabilities fare on the test rows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from gpstudio.report import formatting
from gpstudio.report.blocks import Chart
from gpstudio.report.charts import comparison, marks
from gpstudio.report.charts.marks import chart
from gpstudio.report.drawing import BLUE, GREEN, ORANGE, PAGE, small
from gpstudio.report.tables.classification import confusion_frame
from gpstudio.report.translation import Translator, beside
from gpstudio.study.result import ClassCurves, ClassDiagnostics, StudyResult, Tested

_PRINTED_CLASSES = 26  # beyond this, counts are too small to print in the matrix
_PANELS = 30
_JOINED_ROWS = 3  # a calibration curve through smaller bins only swings between 0 and 1


def study_charts(result: StudyResult, say: Translator) -> list[Chart]:
    assert isinstance(result.diagnostics, ClassDiagnostics)
    distribution = _distribution(result.diagnostics, say.named(result.data.classes), say)
    return [distribution, *held_out_charts(result, say), *comparison.roc_curves(result, say)]


def held_out_charts(result: Tested, say: Translator) -> list[Chart]:
    checks = result.diagnostics
    assert isinstance(checks, ClassDiagnostics)
    charts = [_confusion(checks, say.named(result.data.classes), say)]
    # There are no curves when the test rows are all of one class.
    if curves := [replace(each, label=say.name(each.label)) for each in checks.curves]:
        charts += [draw(curves, say) for draw in (_roc, _precision, _threshold, _calibration)]
    return charts


def _distribution(checks: ClassDiagnostics, classes: Sequence[str], say: Translator) -> Chart:
    train, test = checks.train_counts, checks.test_counts

    def draw(figure: Figure) -> None:
        axes = figure.add_subplot()
        places = np.arange(len(classes))
        axes.barh(places, train, 0.65, color=BLUE, label=say.header("train"))
        bars = axes.barh(places, test, 0.65, left=train, color=ORANGE, label=say.header("test"))
        counts = [f"{first} + {second}" for first, second in zip(train, test, strict=True)]
        axes.bar_label(bars, counts, padding=2, size=small())
        axes.set_xlim(0, 1.3 * (train + test).max())
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
        axes.set_xlabel(say.header("rows"))
        marks.row_ticks(axes, classes)
        marks.legend_above(axes)

    data = say.frame(label=classes, train=train, test=test)
    return chart(say, "class_distribution", draw, data, marks.rows_size(classes, 0.21))


def _confusion(checks: ClassDiagnostics, classes: Sequence[str], say: Translator) -> Chart:
    counts = checks.confusion
    shades = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    labels = formatting.shorten_all(classes, 24)
    margin = 0.052 * max(map(formatting.width, labels))
    side = min(max(0.3 * len(classes), 2.0), PAGE - margin - 0.4)
    room = int(side * 17)
    level = len(labels) * (max(map(formatting.width, labels)) + 1) <= room

    def draw(figure: Figure) -> None:
        axes = figure.add_subplot()
        mesh = marks.cells(axes, shades, "Blues", 0, 1)
        if len(classes) <= _PRINTED_CLASSES:
            # Among many classes most cells are empty, and their zeros hide the rest.
            shown = np.where((counts > 0) | (len(classes) <= 6), counts, np.nan)
            marks.print_in_cells(mesh, shown, ".0f", min(small(1.3), 30 * side / len(classes)))
        marks.row_ticks(axes, labels)
        axes.set_ylim(len(classes) - 0.5, -0.5)
        marks.category_ticks(axes.xaxis, labels, room, 24)
        marks.label_axes(axes, say.header("predicted_class"), say.header("true_class"))

    size = (side + margin + 0.4, side + 0.45 + (0 if level else 0.7 * margin))
    return chart(say, "confusion_matrix", draw, confusion_frame(checks, classes, say), size)


def _names(curves: Sequence[ClassCurves]) -> list[str]:
    letters = 28 if len(curves) <= marks.LEGEND_ROWS else 10
    return formatting.shorten_all((curve.label for curve in curves), letters)


def _scored(curves: Sequence[ClassCurves], key: str, say: Translator) -> list[str]:
    scores = [f"{say.metric(key)} = {getattr(curve, key):.3f}" for curve in curves]
    if len(curves) == 1:
        return scores
    return [say.qualified(name, score) for name, score in zip(_names(curves), scores, strict=True)]


def _data(curves: Sequence[ClassCurves], say: Translator, **fields: str) -> pd.DataFrame:
    """Side by side, as Origin and Excel like them: each class has its own x and y columns."""
    return beside(
        *(
            pd.DataFrame({say.qualified(say.header(key), curve.label): getattr(curve, field)})
            for curve in curves
            for key, field in fields.items()
        )
    )


def _note(curves: Sequence[ClassCurves]) -> dict[str, Any]:
    return {"note": "note" if len(curves) == 1 else "classes-note", "label": curves[0].label}


def _roc(curves: Sequence[ClassCurves], say: Translator) -> Chart:
    labels = _scored(curves, "auc", say)

    def draw(figure: Figure) -> None:
        axes = marks.unit_square(figure, say.header("false_positive"), say.header("true_positive"))
        marks.guide(axes, slope=1)
        pairs = zip(labels, curves, strict=True)
        marks.named_lines(
            axes, [(name, c.roc_false_positive, c.roc_true_positive) for name, c in pairs]
        )

    data = _data(
        curves, say, false_positive="roc_false_positive", true_positive="roc_true_positive"
    )
    return chart(say, "roc_curve", draw, data, marks.size_with_legend(labels), **_note(curves))


def _precision(curves: Sequence[ClassCurves], say: Translator) -> Chart:
    labels = _scored(curves, "ap", say)

    def draw(figure: Figure) -> None:
        axes = marks.unit_square(figure, say.header("recall"), say.header("precision"))
        if len(curves) == 1:
            marks.guide(axes, (0, curves[0].prevalence))
        # Recall falls as the threshold rises; AP sums steps, not slopes.
        falling = curves[0].pr_recall[0] >= curves[0].pr_recall[-1]
        pairs = zip(labels, curves, strict=True)
        lines = [(name, curve.pr_recall, curve.pr_precision) for name, curve in pairs]
        marks.named_lines(axes, lines, drawstyle="steps-post" if falling else "steps-pre")

    data = _data(curves, say, recall="pr_recall", precision="pr_precision")
    return chart(say, "pr_curve", draw, data, marks.size_with_legend(labels), **_note(curves))


def _threshold(curves: Sequence[ClassCurves], say: Translator) -> Chart:
    labels = _names(curves)
    fields = {key: f"threshold_{key}" for key in ("precision", "recall", "f1")}

    def draw(figure: Figure) -> None:
        y = say.header("score" if len(curves) == 1 else "f1")
        axes = marks.unit_square(figure, say.header("threshold"), y)
        if len(curves) > 1:
            pairs = zip(labels, curves, strict=True)
            marks.named_lines(
                axes, [(name, curve.thresholds, curve.threshold_f1) for name, curve in pairs]
            )
            return
        styles = zip(fields.items(), (BLUE, ORANGE, GREEN), ("--", ":", "-"), strict=True)
        for (key, field), colour, dashes in styles:
            values = getattr(curves[0], field)
            axes.plot(curves[0].thresholds, values, dashes, color=colour, label=say.header(key))
        marks.legend_above(axes)

    data = _data(curves, say, threshold="thresholds", **fields)
    return chart(
        say, "threshold_curve", draw, data, marks.size_with_legend(labels), **_note(curves)
    )


def _calibration(curves: Sequence[ClassCurves], say: Translator) -> Chart:
    """One panel per class: drawn together, their zigzags cannot be followed."""
    shown = curves[:_PANELS]
    down = -(-len(shown) // 6)
    across = -(-len(shown) // down)
    side = min((PAGE - 0.5) / across, 2.85 if across == 1 else 1.8)
    titles = formatting.shorten_all((curve.label for curve in shown), int(side * 17))
    most = max(curve.calibration_counts.max() for curve in shown)
    names = say.header("mean_probability"), say.header("observed_share")

    def draw(figure: Figure) -> None:
        for place, (curve, title) in enumerate(zip(shown, titles, strict=True)):
            axes = figure.add_subplot(down, across, place + 1, xlim=marks.UNIT, ylim=marks.UNIT)
            marks.guide(axes, slope=1)
            x, y = curve.calibration_predicted, curve.calibration_observed
            joined = curve.calibration_counts >= _JOINED_ROWS
            axes.plot(x[joined], y[joined], color=BLUE, linewidth=1)
            # A bin of two rows must not look as weighty as one of two hundred.
            areas = 4 + 18 * side * curve.calibration_counts / most
            axes.scatter(x, y, areas, color=BLUE, linewidth=0, clip_on=False, in_layout=False)
            if len(shown) > 1:
                axes.set_title(title, pad=4)
                axes.set_xticks([0, 0.5, 1], ["0", "0.5", "1"])
                axes.set_yticks([0, 0.5, 1], [] if place % across else ["0", "0.5", "1"])
        if len(shown) == 1:
            marks.label_axes(axes, *names)
        else:
            figure.supxlabel(names[0])
            figure.supylabel(names[1])

    data = _data(
        curves,
        say,
        mean_probability="calibration_predicted",
        observed_share="calibration_observed",
        rows="calibration_counts",
    )
    size = (0.5 + side * across, 0.2 + (side + 0.25 * (len(shown) > 1)) * down)
    note = _note(curves) if len(shown) == len(curves) else {"note": "partial-note"}
    return chart(
        say, "calibration_curve", draw, data, size, shown=len(shown), least=_JOINED_ROWS, **note
    )
