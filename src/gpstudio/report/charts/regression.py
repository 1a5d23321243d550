"""How a regression's predictions and intervals fare on held-out rows."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from gpstudio.report import formatting
from gpstudio.report.blocks import Chart
from gpstudio.report.charts import comparison, marks
from gpstudio.report.charts.marks import CROWD, chart
from gpstudio.report.drawing import BLUE, COLUMN, GREY, INK, ORANGE, PAGE
from gpstudio.report.tables.regression import coverage_frame
from gpstudio.report.translation import Translator, beside
from gpstudio.study.result import (
    Band,
    Evaluation,
    Integers,
    Metrics,
    RegressionDiagnostics,
    RegressionPredictions,
    Sides,
    StudyResult,
    Tested,
)

_LINE_ROWS = 300  # the most that a line across the page can keep apart


def study_charts(result: StudyResult, say: Translator) -> list[Chart]:
    checks, train = result.diagnostics, result.train.predictions
    assert isinstance(checks, RegressionDiagnostics)
    compared = result.comparison is not None and result.comparison.detailed
    shown = result.train if compared and len(train.rows) <= CROWD else None
    charts = {each.name: each for each in held_out_charts(result, say, shown)}
    if checks.band is not None:
        charts["prediction_interval"] = _band(result, checks.band, say)
    elif result.options.quick:
        del charts["prediction_interval"]
    if result.options.quick:
        del charts["interval_coverage"]
    return [*charts.values(), *comparison.taylor_diagram(result, say)]


def held_out_charts(
    result: Tested, say: Translator, train: Evaluation | None = None
) -> list[Chart]:
    test, checks = result.test.predictions, result.diagnostics
    assert isinstance(test, RegressionPredictions)
    assert isinstance(checks, RegressionDiagnostics)
    return [
        _predicted_against_true(result, test, train, say),
        _row_by_row(result, test, say),
        _ranked_intervals(result, test, say),
        _residual_histogram(checks, say, _if_censored(test.censored, "left-out", say)),
        _residual_quantiles(checks, say, _if_censored(test.censored, "drawn", say)),
        _residuals_against_prediction(test, say),
        _coverage(checks, say, _if_censored(test.censored, "counted", say)),
    ]


def _if_censored(sides: Sides | None, how: str, say: Translator) -> list[str]:
    """The sentence on how a figure shows censored values, if it has any."""
    return [say(f"figures.censored.{how}")] if sides is not None and sides.any() else []


def _sides(sides: Sides | None) -> dict[str, Any]:
    """The column of a figure's data that tells a limit from a measurement."""
    return {} if sides is None else {"limit": np.array(["<", "", ">"])[sides + 1]}


def _predicted_against_true(
    result: Tested, test: RegressionPredictions, train: Evaluation | None, say: Translator
) -> Chart:
    def scores(metrics: Metrics) -> list[str]:
        shown = {key: formatting.number(metrics[key]) for key in ("r2", "rmse") if key in metrics}
        return [f"{say.metric(key)} = {say.metric_amount(key, v)}" for key, v in shown.items()]

    target = formatting.shorten(say.stem(result.data.target), 56)
    names = [
        say.with_unit(say(f"figures.axis.{key}", name=target)) for key in ("true", "predicted")
    ]
    on_test = result.test.metrics

    def draw(figure: Figure) -> None:
        axes = figure.add_subplot()
        if train is not None:
            hollow: dict[str, Any] = {"mfc": "none", "mec": GREY, "mew": 0.5, "zorder": 1}
            axes.plot(train.predictions.truth, train.predictions.points, "s", **hollow)
        marks.truth_against_prediction(axes, test.truth, test.mean, test.std, say)
        marks.limits(axes, test.truth, test.mean, test.censored, "<>")
        if train is None or len(test.rows) > CROWD:
            summary = "\n".join(scores(on_test))
            axes.text(0.04, 0.97, summary, transform=axes.transAxes, va="top")
        else:
            parts = {"train": train.metrics, "test": on_test}
            labels = [say.qualified(say.header(k), ", ".join(scores(m))) for k, m in parts.items()]
            figure.legend(axes.lines[:2], labels, loc="outside upper center", handlelength=0.8)
        for axis in (axes.xaxis, axes.yaxis):
            marks.few_ticks(axis, test.truth)
        marks.label_axes(axes, names[0], names[1])

    def frame(found: Any, **front: str) -> pd.DataFrame:
        rows = result.data.source_rows[found.rows]
        return say.frame(
            source_row=rows,
            **front,
            truth=found.truth,
            **_sides(found.censored),
            prediction=found.mean,
            std=found.std,
        )

    data = frame(test)
    if train is not None:
        sets = {"test": test, "train": train.predictions}
        data = pd.concat(frame(found, split=say.header(key)) for key, found in sets.items())
    note = "note" if len(test.rows) <= CROWD else "density-note"
    size = (COLUMN, 3.1 if train is None else 3.4)
    return chart(
        say,
        "pred_vs_true",
        draw,
        data,
        size,
        note,
        _if_censored(test.censored, "marked", say),
        rows=len(test.rows),
    )


def _row_by_row(result: Tested, test: RegressionPredictions, say: Translator) -> Chart:
    order, size = np.arange(len(test.rows)), (PAGE, 2.4)
    return _along_rows(result, test, order, say, "true_vs_pred_line", "test_row", size)


def _ranked_intervals(result: Tested, test: RegressionPredictions, say: Translator) -> Chart:
    """With several inputs there is no one axis to follow, so the rows are ranked."""
    order = np.argsort(test.mean, kind="stable")
    drawn = _along_rows(result, test, order, say, "ranked_intervals", "ranked_row", (COLUMN, 2.7))
    return replace(drawn, name="prediction_interval")


def _along_rows(
    result: Tested,
    test: RegressionPredictions,
    order: Integers,
    say: Translator,
    name: str,
    axis: str,
    size: tuple[float, float],
) -> Chart:
    """The test rows in this order: each prediction in its interval, and the true value."""
    total, joined = len(order), name == "true_vs_pred_line"
    count = total if total <= _LINE_ROWS else _LINE_ROWS // 2
    places = np.linspace(0, total - 1, count).round().astype(int)
    shown, x = order[places], places + 1
    truth, mean, lower, upper = (v[shown] for v in (test.truth, test.mean, test.lower, test.upper))
    sides = None if test.censored is None else test.censored[shown]
    target = say.label(result.data.target)

    def draw(figure: Figure) -> None:
        axes = figure.add_subplot()
        dots: dict[str, Any] = {"lw": 0.8, "ms": 3.2 if len(shown) <= 80 else 2, "mew": 0}
        true = axes.plot(x, truth, "o-" if joined else "o", color=BLUE, zorder=3, **dots)
        look = {"marker": "^", "linestyle": "--", **dots} if joined else {}
        predicted = marks.band(axes, x, mean, lower, upper, color=ORANGE, **look)
        marks.limits(axes, x, truth, sides)
        axes.margins(x=0.01)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
        marks.label_axes(axes, say.header(axis), target, 40)
        labels = [say.header(key) for key in ("truth", "prediction", "interval")]
        figure.legend(
            [*true, *predicted], labels, loc="outside upper center", ncols=3, handlelength=1.6
        )

    rows = {axis: x, "source_row": result.data.source_rows[test.rows[shown]]}
    data = say.frame(
        **rows, truth=truth, **_sides(sides), prediction=mean, lower=lower, upper=upper
    )
    note = "note" if len(shown) == total else "thinned-note"
    return chart(
        say,
        name,
        draw,
        data,
        size,
        note,
        _if_censored(sides, "marked", say),
        rows=total,
        shown=len(shown),
    )


def _residual_histogram(checks: RegressionDiagnostics, say: Translator, also: list[str]) -> Chart:
    edges, counts = checks.histogram_edges, checks.histogram_counts

    def draw(figure: Figure) -> None:
        axes = figure.add_subplot()
        axes.stairs(counts, edges, fill=True, color=BLUE, alpha=0.85)
        axes.vlines(edges[1:], 0, counts, color="white", linewidth=0.5)
        axes.axvline(0, color=INK, linewidth=0.8, linestyle="--")
        marks.few_ticks(axes.xaxis, edges)
        axes.yaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
        marks.label_axes(axes, say.with_unit(say.header("residual")), say.header("rows"))

    data = say.frame(bin_start=edges[:-1], bin_end=edges[1:], rows=counts)
    return chart(say, "residuals_hist", draw, data, also=also)


def _residual_quantiles(checks: RegressionDiagnostics, say: Translator, also: list[str]) -> Chart:
    data = say.frame(
        normal_quantile=checks.normal_quantiles, standardised_residual=checks.residual_quantiles
    )

    def draw(figure: Figure) -> None:
        axes = figure.add_subplot()
        x, y = checks.normal_quantiles, checks.residual_quantiles
        axes.plot(x, y, "o", color=BLUE, markeredgewidth=0, alpha=0.7, rasterized=len(x) > CROWD)
        marks.guide(axes, slope=1)
        marks.label_axes(axes, *data.columns)

    return chart(say, "residuals_qq", draw, data, also=also)


def _residuals_against_prediction(test: RegressionPredictions, say: Translator) -> Chart:
    mean, residual = test.mean[test.measured], test.residual[test.measured]
    data = say.frame(prediction=mean, residual=residual)

    def draw(figure: Figure) -> None:
        axes = figure.add_subplot()
        marks.points(axes, mean, residual, say)
        marks.guide(axes, (float(mean[0]), 0))
        marks.few_ticks(axes.xaxis, mean)
        x, y = map(say.with_unit, data.columns)
        marks.label_axes(axes, x, y)

    note = "note" if len(data) <= CROWD else "density-note"
    return chart(
        say,
        "residuals_vs_pred",
        draw,
        data,
        note=note,
        also=_if_censored(test.censored, "left-out", say),
    )


def _band(result: StudyResult, band: Band, say: Translator) -> Chart:
    observed, truth = result.data.inputs()[band.column], result.data.y
    by_category = band.grid.dtype.kind not in "iufM"
    if by_category:
        places = {str(name): place for place, name in enumerate(band.grid)}
        x = observed.astype(str).map(places).to_numpy(float)
    else:
        x = observed.to_numpy()
    parts = {"train": (result.split.train, GREY, "+"), "test": (result.split.test, ORANGE, "^")}

    def draw(figure: Figure) -> None:
        axes = figure.add_subplot()
        handles = marks.band(axes, band.grid, band.mean, band.lower, band.upper, zorder=3)
        for rows, colour, marker in parts.values():
            rows = rows[:: -(-len(rows) // CROWD)]
            handles += axes.plot(x[rows], truth[rows], marker, color=colour, mew=0.6)
        marks.limits(axes, x, truth, result.data.censored)
        marks.input_ticks(axes.xaxis, band.grid, 40, say)
        labels = [say.header(key) for key in ("prediction", "interval", *parts)]
        figure.legend(handles, labels, loc="outside upper center", ncols=2)
        marks.label_axes(axes, say.label(band.column), say.label(result.data.target))

    data = beside(
        pd.DataFrame({say.label(band.column): band.grid}),
        say.frame(prediction=band.mean, lower=band.lower, upper=band.upper),
    )
    note = "note" if len(truth) <= CROWD else "thinned-note"
    return chart(
        say,
        "prediction_interval",
        draw,
        data,
        (COLUMN, 2.9),
        note,
        _if_censored(result.data.censored, "marked", say),
    )


def _coverage(checks: RegressionDiagnostics, say: Translator, also: list[str]) -> Chart:
    test, folds = checks.test_coverage, checks.cv_coverage

    def draw(figure: Figure) -> None:
        axes = figure.add_subplot()
        marks.guide(axes, slope=1)
        shown = {"cv": (folds, BLUE, "o"), "test": (test, ORANGE, "^")}
        for key, (coverage, colour, marker) in shown.items():
            if coverage is None:
                continue
            curve = (coverage.levels, coverage.observed, coverage.low, coverage.high)
            marks.band(axes, *curve, color=colour, marker=marker, lw=0.9, label=say.header(key))
        axes.set(xlim=(0, 1.02), ylim=(0, 1.02))
        for axis in (axes.xaxis, axes.yaxis):
            marks.percent_ticks(axis)
        marks.label_axes(axes, say.header("level"), say.header("observed_coverage"))
        axes.legend(loc="upper left")

    return chart(say, "interval_coverage", draw, coverage_frame(checks, say), also=also)
