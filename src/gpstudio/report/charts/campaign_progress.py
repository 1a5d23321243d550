"""How far a campaign has come, and what its objectives cost each other."""

from collections.abc import Callable
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from gpstudio.bayesopt.forecast import LEVEL, best_so_far
from gpstudio.bayesopt.plan import Plan
from gpstudio.report import formatting
from gpstudio.report.blocks import Chart
from gpstudio.report.charts import marks
from gpstudio.report.drawing import BLUE, GREEN, GREY, INK, ORANGE, PAGE
from gpstudio.report.translation import Translator

_MOST_TRADED = 4
_DOTS: dict[str, dict[str, Any]] = {
    "measured": {"color": BLUE, "markeredgewidth": 0},
    "beyond": {"color": GREY, "fillstyle": "none", "markeredgewidth": 0.5},
}


def progress_chart(plan: Plan, say: Translator) -> Chart:
    """The best so far, run by run: of the target, the weighted score or the hypervolume."""
    campaign, rows = plan.campaign, np.arange(len(plan.table)) + 1
    best, run = best_so_far(campaign), say("experiments.figure.run")
    alone = len(campaign.objectives) == 1
    key = "running-best" if alone else "hypervolume" if campaign.is_pareto else "score"
    title = say(f"experiments.figure.{key}")

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        axes.step(rows, best, where="post", color=INK, linewidth=0.9, label=title)
        axes.set(xlabel=run, ylabel=title)
        axes.xaxis.set_major_locator(MaxNLocator(8, integer=True))
        if not alone or plan.answer is None:
            return
        column = campaign.objectives[0].goal.column
        measured_runs(
            axes, plan, rows, plan.table[column].to_numpy(float), partial(legend_label, axes, say)
        )
        answer = next(each for each in plan.answer.forecasts if each.column == column)
        axes.axhspan(answer.lower[0], answer.upper[0], color=GREEN, alpha=0.15, linewidth=0)
        label = say("experiments.figure.answer", percent=LEVEL)
        axes.axhline(answer.mean[0], color=GREEN, linewidth=0.8, label=label)
        label_result(axes.yaxis, plan, column)
        figure.legend(loc="outside upper center", ncols=2)

    data = pd.DataFrame({run: rows, title: best})
    heading, note = say("experiments.figure.progress"), say(f"experiments.figure.{key}-note")
    return Chart("progress", heading, note, draw, data, (0.75 * PAGE, 3.0))


def pareto_chart(plan: Plan, say: Translator) -> Chart:
    """Each pair of objectives: the runs, the models' best trade-offs and the suggestions."""
    answer, columns = plan.answer, [each.goal.column for each in plan.campaign.objectives]
    assert answer is not None
    pairs = list(combinations(columns[:_MOST_TRADED], 2))
    best, coming = ({f.column: f for f in each} for each in (answer.forecasts, plan.forecasts))

    def draw(figure: Figure) -> None:
        grid = figure.subplots(-(-len(pairs) // 3), min(len(pairs), 3), squeeze=False)
        for axes, pair in zip(grid.flat, pairs, strict=True):
            label = partial(legend_label, axes, say)
            x, y = (plan.table[name].to_numpy(float) for name in pair)
            measured_runs(axes, plan, x, y, label)
            first, second = (best[name] for name in pair)
            axes.hlines(second.mean, first.lower, first.upper, GREEN, linewidth=0.6, alpha=0.5)
            axes.vlines(first.mean, second.lower, second.upper, GREEN, linewidth=0.6, alpha=0.5)
            axes.plot(first.mean, second.mean, "s", color=GREEN, ms=2.8, label=label("trade-offs"))
            means = (coming[name].mean for name in pair)
            axes.plot(*means, "D", color=ORANGE, markersize=3.2, label=label("coming"))
            for axis, name in zip((axes.xaxis, axes.yaxis), pair, strict=True):
                label_result(axis, plan, name)
        figure.legend(loc="outside upper center", ncols=2 if len(pairs) == 1 else 3)

    size = (0.7 * PAGE, 3.8) if len(pairs) == 1 else (PAGE, 0.5 + 2.0 * len(pairs) / 3)
    title, note = say("experiments.figure.pareto"), say("experiments.figure.pareto-note")
    return Chart("pareto", title, note, draw, plan.best, size)


def measured_runs(
    axes: Axes, plan: Plan, x: marks.Array, y: marks.Array, label: Callable[[str], str]
) -> None:
    beyond, best = plan.problem.breaks_limits, plan.best_rows
    for rows, key in [(~beyond, "measured"), (beyond, "beyond")]:
        if (rows := rows & np.isfinite(y)).any():
            axes.plot(x[rows], y[rows], "o", ms=3.2, alpha=0.7, label=label(key), **_DOTS[key])
    if len(best):
        key = "front" if plan.campaign.is_pareto else "best"
        axes.plot(x[best], y[best], "*", color=INK, markersize=5, lw=0, label=label(key))


def label_result(axis: Any, plan: Plan, column: str) -> None:
    axis.set_label_text(formatting.wrap(column, 28))
    if column in plan.problem.table.percent:
        marks.percent_ticks(axis)


def legend_label(axes: Axes, say: Translator, key: str) -> str:
    """Only the first panel names its marks, for the figure's one legend."""
    return say(f"experiments.figure.{key}") if axes is axes.figure.axes[0] else ""
