"""How a regression's predictions and intervals fare on held-out rows."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from gpstudio.report import formatting
from gpstudio.report.blocks import Chart
from gpstudio.report.charts import marks
from gpstudio.report.charts.marks import CROWD, chart
from gpstudio.report.drawing import BLUE, COLUMN, GREY, INK, ORANGE, PAGE
from gpstudio.report.tables.regression import coverage_frame
from gpstudio.report.translation import Translator, beside
from gpstudio.study.result import Band, RegressionDiagnostics, RegressionPredictions, StudyResult

_LINE_ROWS = 300  # the most that a line across the page can keep apart


def study_charts(result: StudyResult, say: Translator) -> list[Chart]:
    test, checks = result.test.predictions, result.diagnostics
    assert isinstance(test, RegressionPredictions)
    assert isinstance(checks, RegressionDiagnostics)
    charts = [
        _predicted_against_true(result, test, say),
        _row_by_row(result, test, say),
        _residual_histogram(checks, say),
        _residual_quantiles(checks, say),
        _residuals_against_prediction(test, say),
    ]
    if checks.band is not None:
        charts.append(_band(result, checks.band, say))
    if not result.options.quick:
        charts.append(_coverage(checks, say))
    return charts


def _predicted_against_true(
    result: StudyResult, test: RegressionPredictions, say: Translator
) -> Chart:
    scores = result.test.metrics
    shown = [key for key in ("r2", "rmse") if key in scores]
    summary = "\n".join(f"{say.metric(key)} = {formatting.number(scores[key])}" for key in shown)
    target = formatting.shorten(result.data.target, 56)

    def draw(figure: Figure) -> None:
        axes = figure.add_subplot()
        marks.truth_against_prediction(axes, test.truth, test.mean, test.std, say)
        axes.text(0.04, 0.97, summary, transform=axes.transAxes, va="top")
        for axis in (axes.xaxis, axes.yaxis):
            marks.few_ticks(axis, test.truth)
        true, predicted = (say(f"figures.axis.{key}", name=target) for key in ("true", "predicted"))
        marks.label_axes(axes, true, predicted)

    source_rows = result.data.source_rows[test.rows]
    data = say.frame(source_row=source_rows, truth=test.truth, prediction=test.mean, std=test.std)
    note = "note" if len(data) <= CROWD else "density-note"
    return chart(say, "pred_vs_true", draw, data, (COLUMN, 3.1), note, rows=len(data))


def _row_by_row(result: StudyResult, test: RegressionPredictions, say: Translator) -> Chart:
    total = len(test.rows)
    shown = (
        np.linspace(0, total - 1, total if total <= _LINE_ROWS else _LINE_ROWS // 2)
        .round()
        .astype(int)
    )
    places, truth, mean = shown + 1, test.truth[shown], test.mean[shown]

    def draw(figure: Figure) -> None:
        axes = figure.add_subplot()
        true, predicted = say.header("truth"), say.header("prediction")
        size = 3.2 if len(shown) <= 80 else 2
        axes.plot(places, truth, "o-", color=BLUE, lw=0.8, ms=size, mew=0, label=true)
        axes.plot(places, mean, "^--", color=ORANGE, lw=0.8, ms=size, mew=0, label=predicted)
        axes.margins(x=0.01)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
        marks.label_axes(axes, say.header("test_row"), result.data.target, 34)
        marks.legend_above(axes)

    source_rows = result.data.source_rows[test.rows[shown]]
    data = say.frame(test_row=places, source_row=source_rows, truth=truth, prediction=mean)
    note = "note" if len(shown) == total else "thinned-note"
    size = (PAGE, 2.4)
    return chart(say, "true_vs_pred_line", draw, data, size, note, rows=total, shown=len(shown))


def _residual_histogram(checks: RegressionDiagnostics, say: Translator) -> Chart:
    edges, counts = checks.histogram_edges, checks.histogram_counts

    def draw(figure: Figure) -> None:
        axes = figure.add_subplot()
        axes.stairs(counts, edges, fill=True, color=BLUE, alpha=0.85)
        axes.vlines(edges[1:], 0, counts, color="white", linewidth=0.5)
        axes.axvline(0, color=INK, linewidth=0.8, linestyle="--")
        marks.few_ticks(axes.xaxis, edges)
        axes.yaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
        marks.label_axes(axes, say.header("residual"), say.header("rows"))

    data = say.frame(bin_start=edges[:-1], bin_end=edges[1:], rows=counts)
    return chart(say, "residuals_hist", draw, data)


def _residual_quantiles(checks: RegressionDiagnostics, say: Translator) -> Chart:
    data = say.frame(
        normal_quantile=checks.normal_quantiles, standardised_residual=checks.residual_quantiles
    )

    def draw(figure: Figure) -> None:
        axes = figure.add_subplot()
        x, y = checks.normal_quantiles, checks.residual_quantiles
        axes.plot(x, y, "o", color=BLUE, markeredgewidth=0, alpha=0.7, rasterized=len(x) > CROWD)
        marks.guide(axes, slope=1)
        marks.label_axes(axes, *data.columns)

    return chart(say, "residuals_qq", draw, data)


def _residuals_against_prediction(test: RegressionPredictions, say: Translator) -> Chart:
    data = say.frame(prediction=test.mean, residual=test.residual)

    def draw(figure: Figure) -> None:
        axes = figure.add_subplot()
        marks.points(axes, test.mean, test.residual, say)
        marks.guide(axes, (float(test.mean[0]), 0))
        marks.few_ticks(axes.xaxis, test.mean)
        marks.label_axes(axes, *data.columns)

    note = "note" if len(data) <= CROWD else "density-note"
    return chart(say, "residuals_vs_pred", draw, data, note=note)


def _band(result: StudyResult, band: Band, say: Translator) -> Chart:
    observed, truth = result.data.frame[band.column], result.data.y
    by_category = band.grid.dtype.kind not in "iufM"
    if by_category:
        places = {str(name): place for place, name in enumerate(band.grid)}
        x = observed.astype(str).map(places).to_numpy(float)
    else:
        x = observed.to_numpy()
    parts = {"train": (result.split.train, GREY, "o"), "test": (result.split.test, ORANGE, "^")}

    def draw(figure: Figure) -> None:
        axes = figure.add_subplot()
        handles = marks.band(axes, band.grid, band.mean, band.lower, band.upper, zorder=3)
        for rows, colour, marker in parts.values():
            rows = rows[:: -(-len(rows) // CROWD)]
            handles += axes.plot(x[rows], truth[rows], marker, color=colour, mew=0, alpha=0.8)
        marks.input_ticks(axes.xaxis, band.grid, 40)
        labels = [say.header(key) for key in ("prediction", "interval", *parts)]
        figure.legend(handles, labels, loc="outside upper center", ncols=2)
        marks.label_axes(axes, band.column, result.data.target)

    data = beside(
        pd.DataFrame({band.column: band.grid}),
        say.frame(prediction=band.mean, lower=band.lower, upper=band.upper),
    )
    note = "note" if len(truth) <= CROWD else "thinned-note"
    return chart(say, "prediction_interval", draw, data, (COLUMN, 2.9), note)


def _coverage(checks: RegressionDiagnostics, say: Translator) -> Chart:
    test, folds = checks.test_coverage, checks.cv_coverage

    def draw(figure: Figure) -> None:
        axes = figure.add_subplot()
        marks.guide(axes, slope=1)
        shown = {"cv": (folds, BLUE, "o"), "test": (test, ORANGE, "^")}
        for key, (coverage, colour, marker) in shown.items():
            curve = (coverage.levels, coverage.observed, coverage.low, coverage.high)
            marks.band(axes, *curve, color=colour, marker=marker, lw=0.9, label=say.header(key))
        axes.set(xlim=(0, 1.02), ylim=(0, 1.02))
        for axis in (axes.xaxis, axes.yaxis):
            marks.percent_ticks(axis)
        marks.label_axes(axes, say.header("level"), say.header("observed_coverage"))
        axes.legend(loc="upper left")

    return chart(say, "interval_coverage", draw, coverage_frame(checks, say))
