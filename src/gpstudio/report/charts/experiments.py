"""Where the suggested experiments lie among those already run."""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from gpstudio.bayesopt.forecast import LEVEL
from gpstudio.bayesopt.plan import Plan
from gpstudio.bayesopt.variables import Variable
from gpstudio.report import formatting
from gpstudio.report.blocks import Chart
from gpstudio.report.charts import campaign_progress, marks
from gpstudio.report.charts.campaign_progress import label_result, legend_label, measured_runs
from gpstudio.report.drawing import GREY, INK, ORANGE, PAGE
from gpstudio.report.translation import Translator

_MOST_PANELS = 23
_MOST_PAIRED = 6
_PANEL_HEIGHT = 1.75
_TICK_ROOM = 34
_LETTER_SHARE = 0.024  # of a panel's width
_SUGGESTED: dict[str, Any] = {"marker": "D", "color": ORANGE, "markersize": 3.2, "linewidth": 0}
_NUMBERED = 12  # in a larger batch the numbers would hide the points


def charts(plan: Plan, say: Translator) -> list[Chart]:
    """The batch; then, once there are models, the progress and any trade-offs."""
    campaign = plan.campaign
    drawn = [batch_chart(plan, say) if campaign.is_ready else design_chart(plan, say)]
    if campaign.criteria:
        drawn.append(campaign_progress.progress_chart(plan, say))
    if len(campaign.objectives) > 1:
        drawn.append(campaign_progress.pareto_chart(plan, say))
    return drawn


def design_chart(plan: Plan, say: Translator) -> Chart:
    """Each pair of inputs, or a lone input against the order of the runs."""
    variables, earlier = plan.space.variables, plan.problem.points
    places = np.flatnonzero(plan.space.width)[:_MOST_PAIRED].tolist() or [0]
    pairs = [(i, j) for j in places for i in places if i < j]
    across = min(len(pairs), 2 if len(pairs) < 3 else 3) or 1

    def draw(figure: Figure) -> None:
        grid = figure.subplots(-(-len(pairs) // across) or 1, across, squeeze=False)
        for axes in grid.flat[len(pairs) or 1 :]:
            axes.remove()
        for axes, (i, j) in zip(grid.flat, pairs, strict=False):
            axes.plot(earlier[:, i], earlier[:, j], "o", color=GREY, markersize=3.2)
            axes.plot(plan.points[:, i], plan.points[:, j], **_SUGGESTED)
            _input_axis(axes.xaxis, variables[i], plan.points[:, i])
            _input_axis(axes.yaxis, variables[j], plan.points[:, j])
        if not pairs:
            values = plan.points[:, places[0]]
            grid[0, 0].plot(values, np.arange(len(values)) + 1, **_SUGGESTED)
            grid[0, 0].set_ylabel(say("experiments.header.number"))
            _input_axis(grid[0, 0].xaxis, variables[places[0]], values)

    size = (PAGE if across > 1 else PAGE / 2, (-(-len(pairs) // across) or 1.4) * 1.9)
    title, note = say("experiments.figure.title"), say("experiments.figure.design-note")
    return Chart("suggestions", title, note, draw, plan.settings, size)


def batch_chart(plan: Plan, say: Translator) -> Chart:
    """The first target along each input, and then the suggestions side by side."""
    places = plan.problem.modelled[:_MOST_PANELS]
    count = len(places) + 1
    across = 2 if count in (2, 4) else 3
    down = -(-count // across)

    def draw(figure: Figure) -> None:
        grid = figure.subplots(down, across, sharey=True, squeeze=False)
        for axes, place in zip(grid.flat, places, strict=False):
            _along(axes, plan, place, say)
        _in_order(grid.flat[count - 1], plan, say)
        for axes in grid.flat[count:]:
            axes.remove()
        for axes in grid[:, 0]:
            label_result(axes.yaxis, plan, plan.problem.targets[0])
        figure.legend(loc="outside upper center", ncols=3)

    size = (PAGE, 0.45 + _PANEL_HEIGHT * down + 0.6 * (across == 2))
    title, note = say("experiments.figure.title"), say("experiments.figure.note")
    return Chart("suggestions", title, note, draw, plan.settings, size)


def _along(axes: Axes, plan: Plan, place: int, say: Translator) -> None:
    label = partial(legend_label, axes, say)
    problem, variable = plan.problem, plan.space.variables[place]
    x, new = problem.points[:, place], plan.points[:, place]
    measured_runs(axes, plan, x, plan.table[problem.targets[0]].to_numpy(float), label)
    floor = axes.get_xaxis_transform()
    for rows, marker, key in [(problem.pending, "^", "pending"), (problem.failed, "x", "failed")]:
        if rows.any():
            height = np.full(rows.sum(), 0.03)
            axes.plot(x[rows], height, marker, c=GREY, ms=4, transform=floor, label=label(key))
    if variable.levels:
        new = new + np.linspace(-0.3, 0.3, len(new) + 2)[1:-1]  # so that none hides another
    _suggestions(axes, plan, new)
    _input_axis(axes.xaxis, variable, np.append(x, new))
    if len(new) <= _NUMBERED:
        _number(axes, new, plan.forecasts[0].upper)


def _input_axis(axis: Any, variable: Variable, values: marks.Array) -> None:
    if variable.levels:
        marks.category_ticks(axis, variable.levels, _TICK_ROOM - 8)
        axis.axes.set(**{f"{axis.axis_name}lim": (-0.6, len(variable.levels) - 0.4)})
    elif variable.log_ends:
        axis.set_major_locator(MaxNLocator(4, integer=True))
        axis.set_major_formatter(lambda power, _: f"{10**power:.3g}")
    else:
        marks.few_ticks(axis, values, _TICK_ROOM)
    if variable.percent and not variable.log_ends:
        marks.percent_ticks(axis)
    axis.set_label_text(formatting.wrap(variable.name, 32))


def _number(axes: Axes, x: marks.Array, tops: marks.Array) -> None:
    """Suggestions that stand too close for a label each share one."""
    order = np.argsort(x, kind="stable")
    letter = _LETTER_SHARE * np.ptp(axes.get_xlim())
    groups: list[list[int]] = []
    for place in order.tolist():
        groups.append([place])
        while len(groups) > 1 and np.mean(x[groups[-1]]) - np.mean(x[groups[-2]]) < letter * (
            len(groups[-1]) + len(groups[-2])
        ):
            groups[-2:] = [groups[-2] + groups[-1]]
    for group in groups:
        axes.annotate(
            ",".join(str(place + 1) for place in group),
            (float(x[group].mean()), tops[group].max()),
            xytext=(0, 1.5),
            textcoords="offset points",
            ha="center",
            size=6,
            color=ORANGE,
        )


def _in_order(axes: Axes, plan: Plan, say: Translator) -> None:
    count, goal = len(plan.settings), plan.problem.goals[0]
    label = say("experiments.figure.suggested", percent=LEVEL)
    _suggestions(axes, plan, np.arange(count) + 1, label)
    if len(plan.best_rows) == 1:
        best = plan.table[goal.column].iloc[plan.best_rows[0]]
        axes.axhline(best, color=INK, linewidth=0.6, linestyle=":")
    if goal.kind in ("value", "range"):
        for end, label in ((goal.low, say("experiments.figure.goal")), (goal.high, "")):
            axes.axhline(end, color=GREY, linewidth=0.8, linestyle="--", label=label)
    axes.set(xlim=(0.4, count + 0.6), xlabel=say("experiments.header.number"))
    axes.xaxis.set_major_locator(MaxNLocator(8, integer=True, min_n_ticks=1))
    axes.margins(y=0.08)


def _suggestions(axes: Axes, plan: Plan, x: marks.Array, label: str = "") -> None:
    forecast = plan.forecasts[0]
    axes.vlines(x, forecast.lower, forecast.upper, color=ORANGE, linewidth=0.8, alpha=0.6)
    axes.plot(x, forecast.mean, label=label, **_SUGGESTED)
