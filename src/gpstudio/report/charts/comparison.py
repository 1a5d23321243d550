"""The GP beside the models that it was compared with."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Wedge
from matplotlib.ticker import MaxNLocator

from gpstudio.report import formatting
from gpstudio.report.blocks import Chart
from gpstudio.report.charts import marks
from gpstudio.report.charts.marks import Array, chart
from gpstudio.report.drawing import BLUE, GREY, INK, ORANGE, marker, small
from gpstudio.report.translation import Translator, beside
from gpstudio.study.agreement import roc, taylor_statistics
from gpstudio.study.censoring import as_reported
from gpstudio.study.result import GP, Comparison, RepeatedSplits, StudyResult

_VERDICT_MARKS = {"gp-better": (BLUE, "o"), "tie": (GREY, "s"), "gp-worse": (ORANGE, "D")}
_CONSTANT = ("mean", "majority")  # they have neither a correlation nor a ranking
_CORRELATIONS = (0, 0.2, 0.4, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)


def comparison_charts(result: StudyResult, say: Translator) -> list[Chart]:
    charts = [] if result.comparison is None else [_differences(result.comparison, say)]
    return charts if result.repeats is None else [*charts, _repeats(result.repeats, say)]


def _differences(comparison: Comparison, say: Translator) -> Chart:
    baselines = comparison.baselines
    names = [say.model(baseline.name) for baseline in baselines]
    gaps = [baseline.difference for baseline in baselines]

    def draw(figure: Figure) -> None:
        axes = figure.add_subplot()
        axes.axvline(0, color=GREY, linewidth=0.8, linestyle="--")
        for place, baseline in enumerate(baselines):
            colour, marker = _VERDICT_MARKS[baseline.verdict]
            gap = baseline.difference
            axes.plot([gap.low, gap.high], [place, place], color=colour)
            axes.plot(gap.value, place, marker, color=colour, markersize=4)
        marks.row_ticks(axes, names)
        marks.few_ticks(axes.xaxis, [gap.high for gap in gaps], 28)
        axes.set_xlabel(say.of_metric("figures.axis.difference", comparison.metric))

    data = say.frame(
        model=names,
        difference=[gap.value for gap in gaps],
        lower=[gap.low for gap in gaps],
        upper=[gap.high for gap in gaps],
    )
    verdicts = dict.fromkeys(baseline.verdict for baseline in baselines)
    values = {
        "metric": say.within(say.metric(comparison.metric)),
        "rows": comparison.rows,
        "marks": say.series([say(f"figures.baseline_comparison.{each}") for each in verdicts]),
    }
    size = marks.rows_size(names, 0.24)
    return chart(say, "baseline_comparison", draw, data, size, "note", (), **values)


def _repeats(repeats: RepeatedSplits, say: Translator) -> Chart:
    metric = "rmse" if "rmse" in repeats.metrics[GP][0] else "accuracy"
    shown = {
        say.model(n): [m[metric] for m in splits]
        for n, splits in repeats.metrics.items()
        if n not in _CONSTANT
    }
    values = np.array(list(shown.values()))

    def draw(figure: Figure) -> None:
        axes, places = figure.add_subplot(), np.arange(len(values))
        spread = np.linspace(-0.22, 0.22, values.shape[1])
        axes.plot(
            values.ravel(), (places[:, None] + spread).ravel(), "o", color=BLUE, mew=0, alpha=0.5
        )
        bars: dict[str, Any] = {"fmt": "|", "color": INK, "markersize": 11, "linewidth": 0.9}
        axes.errorbar(values.mean(axis=1), places, xerr=values.std(axis=1, ddof=1), **bars)
        marks.row_ticks(axes, list(shown))
        marks.few_ticks(axes.xaxis, values, 28)
        axes.set_xlabel(say.of_metric("report.header.test_metric", metric))

    data = beside(say.frame(seed=repeats.seeds), pd.DataFrame(shown))
    return chart(
        say, "repeated_splits", draw, data, marks.rows_size(list(shown), 0.26), count=len(data)
    )


def _test_points(result: StudyResult) -> dict[str, Array]:
    """Each model's predictions of the test rows, in a comparison that was asked for."""
    if result.comparison is None or not result.comparison.detailed:
        return {}
    others = {b.name: b.points for b in result.comparison.baselines if b.points is not None}
    models = {GP: result.test.predictions.points, **others}
    return {name: points for name, points in models.items() if name not in _CONSTANT}


def roc_curves(result: StudyResult, say: Translator) -> list[Chart]:
    if not (models := _test_points(result)) or "auc" not in result.test.metrics:
        return []
    assert result.comparison is not None
    scores = {GP: result.test.metrics} | {b.name: b.test for b in result.comparison.baselines}
    truth, positive = result.data.y[result.test.predictions.rows], result.data.positive
    names = formatting.shorten_all(map(say.model, models), 26)
    labels = [
        say.qualified(name, f"{scores[n]['auc']:.3f}")
        for name, n in zip(names, models, strict=True)
    ]
    curves = [roc(truth, points, positive) for points in models.values()]
    axis_names = say.header("false_positive"), say.header("true_positive")

    def draw(figure: Figure) -> None:
        axes = marks.unit_square(figure, *axis_names)
        marks.guide(axes, slope=1)
        marks.named_lines(axes, [(name, *xy) for name, xy in zip(labels, curves, strict=True)])
        axes.lines[1].set(linewidth=1.8, zorder=3)

    data = beside(
        *(
            pd.DataFrame({say.qualified(header, say.model(name)): values})
            for name, curve in zip(models, curves, strict=True)
            for header, values in zip(axis_names, curve, strict=True)
        )
    )
    note = "classes-note" if positive is None else "note"
    return [chart(say, "roc_comparison", draw, data, marks.size_with_legend(labels), note)]


def taylor_diagram(result: StudyResult, say: Translator) -> list[Chart]:
    truth = result.data.y[result.test.predictions.rows]
    sides, models = result.data.censored, _test_points(result)
    if sides is not None:  # as in the metrics, a prediction beyond a limit counts as the limit
        models = {n: as_reported(p, truth, sides[result.split.test]) for n, p in models.items()}
    found = {say.model(name): taylor_statistics(truth, points) for name, points in models.items()}
    found = {name: each for name, each in found.items() if np.isfinite(each.correlation)}
    if not found or len(truth) < 3:
        return []
    found[say("figures.axis.observed")] = observed = taylor_statistics(truth, truth)
    labels = formatting.shorten_all(found, 26)
    reach = 1.12 * max(each.std for each in found.values())
    halved = min(each.correlation for each in found.values()) < 0

    def draw(figure: Figure) -> None:
        axes = figure.add_subplot(aspect="equal")
        _taylor_grid(axes, observed.std, reach, halved, say)
        handles = []
        for place, each in enumerate(found.values()):
            angle = np.arccos(np.clip(each.correlation, -1, 1))
            look: dict[str, Any] = {"marker": marker(place), "color": f"C{place}", "ms": 5}
            look |= {"mfc": "none", "mew": 0.9} if place else {"zorder": 4}
            if each is observed:
                look = {"marker": "*", "color": INK, "ms": 8, "mew": 0}
            handles += axes.plot(
                each.std * np.cos(angle), each.std * np.sin(angle), ls="", clip_on=False, **look
            )
        marks.outside_legend(axes, handles, labels)

    data = say.frame(
        model=list(found),
        sd=[each.std for each in found.values()],
        correlation=[each.correlation for each in found.values()],
        centred_rmse=[each.centred_rmse for each in found.values()],
    )
    return [chart(say, "taylor_diagram", draw, data, (marks.size_with_legend(labels)[0], 3.1))]


def _taylor_grid(axes: Axes, observed: float, reach: float, halved: bool, say: Translator) -> None:
    """Rays of equal correlation, and arcs of equal centred RMSE about the observations."""
    widest = np.pi if halved else np.pi / 2
    turn, faint = np.linspace(0, np.pi, 200), {"color": "#BBBBBB", "linewidth": 0.5, "zorder": 0}
    arc: dict[str, Any] = {"color": INK, "linewidth": 0.6}
    for radius, dashes in ((reach, "-"), (observed, "--")):
        axes.plot(*(radius * f(turn * widest / np.pi) for f in (np.cos, np.sin)), dashes, **arc)
    centred: dict[str, Any] = {"ha": "center", "va": "center", "size": small(0.9)}
    for correlation in (-0.9, -0.6, -0.3, 0, 0.3, 0.6, 0.9, 0.99) if halved else _CORRELATIONS:
        x, y = reach * correlation, reach * (1 - correlation**2) ** 0.5
        axes.plot([0, x], [0, y], **faint)  # type: ignore[arg-type]
        tilt = np.degrees(np.arccos(correlation)) - 90
        axes.text(
            1.04 * x, 1.04 * y, f"{correlation:g}".replace("-", "−"), rotation=tilt, **centred
        )
    name = say.header("correlation")
    axes.text(0.8 * reach, 0.8 * reach, name, rotation=-45, ha="center", va="center")
    inside = Wedge((0, 0), reach, 0, np.degrees(widest), transform=axes.transData)
    for error in np.asarray(MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(0, observed))[1:]:
        x, y = observed + error * np.cos(turn), error * np.sin(turn)
        axes.plot(x, y, ":", color=GREY, linewidth=0.7, zorder=0)[0].set_clip_path(inside)
        if np.hypot(x[160], y[160]) < reach and x[160] > 0.05 * reach:
            axes.text(x[160], y[160], f"{error:g}", color="#666666", **centred)
    axes.set(xlim=(-reach * halved, reach), ylim=(0, reach))
    axes.spines["left"].set_visible(not halved)
    for axis in (axes.xaxis, axes.yaxis):
        marks.few_ticks(axis, [observed, reach], 30)
    axes.xaxis.set_major_formatter(lambda value, _: f"{abs(value):g}")
    axes.yaxis.set_major_formatter(lambda value, _: f"{value:g}")
    spread = say.with_unit(say.header("standard_deviation"))
    marks.label_axes(axes, spread, spread)
