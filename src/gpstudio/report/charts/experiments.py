"""Where the suggested experiments lie among those already run."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from gpstudio.bayesopt.plan import LEVEL, Plan
from gpstudio.bayesopt.space import Variable
from gpstudio.report import formatting
from gpstudio.report.blocks import Chart
from gpstudio.report.charts import marks
from gpstudio.report.drawing import BLUE, GREY, INK, ORANGE, PAGE
from gpstudio.report.translation import Translator

_MOST_PANELS = 23
_PANEL_HEIGHT = 1.75
_TICK_ROOM = 34
_LETTER_SHARE = 0.024  # of a panel's width
_DOTS: dict[str, dict[str, Any]] = {
    "measured": {"color": BLUE, "markeredgewidth": 0},
    "beyond": {"color": GREY, "fillstyle": "none", "markeredgewidth": 0.5},
}
_NUMBERED = 12  # in a larger batch the numbers would hide the points


def batch_chart(plan: Plan, say: Translator) -> Chart:
    """The target along each input, and then the suggestions side by side."""
    variables = [each for each in plan.space.variables if each.name in plan.problem.inputs]
    variables = variables[:_MOST_PANELS]
    count = len(variables) + 1
    across = 2 if count in (2, 4) else 3
    down = -(-count // across)

    def draw(figure: Figure) -> None:
        grid = figure.subplots(down, across, sharey=True, squeeze=False)
        for axes, variable in zip(grid.flat, variables, strict=False):
            _along(axes, plan, variable, say)
        _in_order(grid.flat[count - 1], plan, say)
        for axes in grid.flat[count:]:
            axes.remove()
        for axes in grid[:, 0]:
            axes.set_ylabel(formatting.wrap(plan.problem.target, 28))
        figure.legend(loc="outside upper center", ncols=3)

    size = (PAGE, 0.45 + _PANEL_HEIGHT * down + 0.6 * (across == 2))
    title, note = say("experiments.figure.title"), say("experiments.figure.note")
    return Chart("suggestions", title, note, draw, plan.settings, size)


def _along(axes: Axes, plan: Plan, variable: Variable, say: Translator) -> None:
    """Only the first panel names its marks, for the figure's one legend."""

    def label(key: str) -> str:
        return say(f"experiments.figure.{key}") if axes is axes.figure.axes[0] else ""

    x, y = (
        variable.encode(plan.table[variable.name]),
        plan.table[plan.problem.target].to_numpy(float),
    )
    new = variable.encode(plan.settings[variable.name])
    within = plan.problem.within_limits(plan.table)
    for rows, key in [(within, "measured"), (~within, "beyond")]:
        if (rows := rows & np.isfinite(y)).any():
            axes.plot(
                x[rows], y[rows], "o", markersize=3.2, alpha=0.7, label=label(key), **_DOTS[key]
            )
    if (row := plan.best_row) is not None:
        axes.plot(x[row], y[row], "*", color=INK, markersize=6, lw=0, label=label("best"))
    if (waiting := x[np.isnan(y)]).size:
        floor = axes.get_xaxis_transform()
        axes.plot(waiting, 0 * waiting + 0.03, "^", c=GREY, transform=floor, label=label("pending"))
    if variable.levels:
        marks.category_ticks(axes.xaxis, variable.levels, _TICK_ROOM - 8)
        axes.set_xlim(-0.6, len(variable.levels) - 0.4)
        new = new + np.linspace(-0.3, 0.3, len(new) + 2)[1:-1]  # so that none hides another
    elif variable.log_ends:
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))
        axes.xaxis.set_major_formatter(lambda power, _: f"{10**power:.3g}")
    else:
        marks.few_ticks(axes.xaxis, np.append(x, new), _TICK_ROOM)
    _suggestions(axes, plan, new)
    if len(new) <= _NUMBERED:
        _number(axes, new, plan.forecasts[0].upper)
    axes.set_xlabel(formatting.wrap(variable.name, 32))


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
    count, goal = len(plan.settings), plan.options.goal
    label = say("experiments.figure.suggested", percent=f"{100 * LEVEL:g}")
    _suggestions(axes, plan, np.arange(count) + 1, label)
    if plan.best_row is not None:
        best = plan.table[plan.problem.target].iloc[plan.best_row]
        axes.axhline(best, color=INK, linewidth=0.6, linestyle=":")
    if not isinstance(goal, str):
        label = say("experiments.figure.goal")
        axes.axhline(goal, color=GREY, linewidth=0.8, linestyle="--", label=label)
    axes.set(xlim=(0.4, count + 0.6), xlabel=say("experiments.header.number"))
    axes.xaxis.set_major_locator(MaxNLocator(8, integer=True, min_n_ticks=1))
    axes.margins(y=0.08)


def _suggestions(axes: Axes, plan: Plan, x: marks.Array, label: str = "") -> None:
    forecast = plan.forecasts[0]
    axes.vlines(x, forecast.lower, forecast.upper, color=ORANGE, linewidth=0.8, alpha=0.6)
    axes.plot(x, forecast.mean, "D", color=ORANGE, markersize=3.2, label=label)
