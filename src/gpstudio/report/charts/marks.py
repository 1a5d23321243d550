"""Marks and layouts that several figures share."""

from collections.abc import Callable, Sequence, Sized
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator
from numpy.typing import ArrayLike, NDArray

from gpstudio.report import formatting
from gpstudio.report.blocks import Chart
from gpstudio.report.drawing import (
    BLUE,
    COLUMN,
    DISTINCT_LINES,
    GREY,
    INK,
    PAGE,
    STANDARD,
    line_style,
    marker,
    scale,
)
from gpstudio.report.translation import Translator

Array = NDArray[Any]

CROWD = 2000  # more points than this hide one another, so their density is drawn
AXIS_LETTERS = 44  # of an axis label, in one line of a single-column figure
SLANT: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
UNIT = (-0.02, 1.02)
LEGEND_ROWS = 16
_ROW_LETTERS = 44
# From a span of so many days, ticks fall on the start of this unit and are written thus.
_CALENDAR = (
    (2200, "Y", "%Y"),
    (190, "M", "%Y-%m"),
    (6, "D", "%Y-%m-%d"),
    (0.25, "h", "%m-%d\n%H:%M"),
    (0, "ms", "%H:%M:%S"),
)


def chart(
    say: Translator,
    name: str,
    draw: Callable[[Figure], object],
    data: pd.DataFrame,
    size: tuple[float, float] = STANDARD,
    note: str = "note",
    also: Sequence[str] = (),
    **values: object,
) -> Chart:
    """A chart worded by "figures.<name>.title", then "figures.<name>.<note>" and `also`."""
    reading = say.sentences(say(f"figures.{name}.{note}", **values), *also)
    return Chart(name, say(f"figures.{name}.title", **values), reading, draw, data, size)


def only_top(shown: Sized, whole: Sized, say: Translator) -> str:
    """The sentence that a ranking was cut short, if it was."""
    return say("figures.top", shown=len(shown), total=len(whole)) if len(shown) < len(whole) else ""


def label_axes(axes: Axes, x: str, y: str, letters: int = AXIS_LETTERS) -> None:
    axes.set_xlabel(formatting.wrap(x, letters))
    axes.set_ylabel(formatting.wrap(y, min(letters, AXIS_LETTERS - 6)))


def guide(axes: Axes, through: tuple[float, float] = (0, 0), slope: float = 0) -> None:
    """The dashed line on which a perfect model would lie."""
    axes.axline(through, slope=slope, color=GREY, linewidth=0.8, linestyle="--", zorder=1)


def legend_above(axes: Axes, columns: int = 3) -> None:
    """Outside the data, so that it hides nothing and needs no search for an empty corner."""
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=columns, borderaxespad=0.1)


def percent_ticks(axis: Any) -> None:
    axis.set_major_formatter(lambda share, _: f"{100 * share:.3g}%")


def few_ticks(axis: Any, values: ArrayLike, room: int = 36) -> None:
    """Only as many ticks as fit in `room` letters, given how long these numbers are."""
    largest = float(np.nanmax(np.abs(values)))
    letters = max(len(f"{largest:.0f}") if largest < 1e6 else 4, 4) + 2
    whole = bool(np.all(np.asarray(values) % 1 == 0))
    count = max(room // letters + 1, 3)
    axis.set_major_locator(MaxNLocator(count, steps=[1, 2, 5, 10], integer=whole))


def date_ticks(axis: Any, dates: Array) -> None:
    """Three dates in figures alone, which read the same in any language."""
    first, last = pd.Timestamp(dates.min()), pd.Timestamp(dates.max())
    days = (last - first) / pd.Timedelta(days=1)
    unit, pattern = next((unit, pattern) for least, unit, pattern in _CALENDAR if days >= least)
    spread = (first + (last - first) * share for share in (0.17, 0.53, 0.89))
    ticks = [moment.to_period(unit).start_time for moment in spread]
    axis.set_ticks(ticks, [tick.strftime(pattern) for tick in ticks])


def input_ticks(axis: Any, grid: Array, room: int, say: Translator) -> None:
    """Ticks along an input, whether it holds numbers, dates or categories."""
    if grid.dtype.kind in "iuf":
        few_ticks(axis, grid, room)
    elif grid.dtype.kind == "M":
        date_ticks(axis, grid)
    else:
        category_ticks(axis, say.named(grid), room)


def points(axes: Axes, x: Array, y: Array, say: Translator) -> None:
    """A scatter plot, or the points' density where there is a crowd of them."""
    if len(x) <= CROWD:
        axes.plot(x, y, "o", color=BLUE, markersize=3.2, markeredgewidth=0, alpha=0.7)
        return
    cells = axes.hexbin(
        x, y, gridsize=45, mincnt=1, cmap=scale("density"), norm=LogNorm(), linewidths=0.1
    )
    bar = axes.figure.colorbar(cells, ax=axes, format="%d", ticks=LogLocator(subs=(1, 3)), pad=0.02)
    bar.minorticks_off()
    bar.set_label(say.header("rows"), family=axes.xaxis.label.get_fontfamily())


def truth_against_prediction(
    axes: Axes, truth: Array, mean: Array, std: Array, say: Translator
) -> None:
    """Predictions with ±1 sd bars, around the line of equality."""
    if len(truth) <= CROWD:
        axes.vlines(truth, mean - std, mean + std, color=BLUE, linewidth=0.5, alpha=0.35)
    points(axes, truth, mean, say)
    (left, right), (bottom, top) = axes.get_xlim(), axes.get_ylim()
    limits = min(left, bottom), max(right, top)
    guide(axes, (limits[0], limits[0]), 1)
    axes.set(xlim=limits, ylim=limits)


def limits(axes: Axes, x: Array, y: Array, sides: Array | None, pointing: str = "v^") -> None:
    """Cover each censored point with a triangle that points to where its true value lies."""
    for side, shape in zip((-1, 1), pointing, strict=True):
        if sides is not None and len(rows := np.flatnonzero(sides == side)):
            rows = rows[:: len(rows) // CROWD + 1]
            axes.plot(x[rows], y[rows], shape, mfc="white", mec=INK, mew=0.5, ms=4.6, zorder=4)


def band(
    axes: Axes,
    x: Array,
    mean: Array,
    lower: Array,
    upper: Array,
    shift: float = 0,
    series: int = 0,
    **line: Any,
) -> list[Any]:
    """A curve in its band; or, along categories, points with bars, `shift` to the side.

    Returns the two marks.
    """
    line = {"color": BLUE, **line}
    if x.dtype.kind in "iufM":
        shade = axes.fill_between(x, lower, upper, color=line["color"], alpha=0.18, linewidth=0)
        return [*axes.plot(x, mean, **line), shade]
    places = np.arange(len(x)) + shift
    bars = axes.vlines(places, lower, upper, color=line["color"], linewidth=3, alpha=0.35)
    axes.set_xlim(-0.6, len(x) - 0.4)
    return [*axes.plot(places, mean, marker(series), color=line["color"], markersize=3.5), bars]


def category_ticks(axis: Any, names: Sequence[object], room: int, letters: int = 14) -> None:
    """Name the places 0, 1, ... along the bottom, slanting names that `room` cannot hold."""
    step = -(-3 * len(names) // room)
    labels = formatting.shorten_all(names[::step], letters)
    level = len(labels) * max(map(formatting.width, labels)) <= room
    axis.set_ticks(range(0, len(names), step), labels, **({} if level else SLANT))


def row_ticks(axes: Axes, names: Sequence[object]) -> None:
    """Name the rows 0, 1, ... from the top down."""
    axes.set_yticks(range(len(names)), formatting.shorten_all(names, _ROW_LETTERS))
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)


def rows_size(names: Sequence[object], pitch: float = 0.19) -> tuple[float, float]:
    """Room for one row per name: a single column, unless the names are long."""
    letters = max(formatting.width(formatting.shorten(name, _ROW_LETTERS)) for name in names)
    across = COLUMN if letters <= 20 else min(2.6 + 0.055 * letters, PAGE)
    return across, min(max(0.75 + pitch * len(names), 1.5), 60)


def cells(axes: Axes, values: Array, colours: str, low: float, high: float) -> Any:
    """A matrix as coloured cells centred on 0, 1, ..., which stay sharp in SVG and PDF."""
    rows, columns = values.shape
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
    edges = np.arange(columns + 1) - 0.5, np.arange(rows + 1) - 0.5
    return axes.pcolormesh(*edges, values, cmap=scale(colours), vmin=low, vmax=high)


def print_in_cells(mesh: Any, values: Array, pattern: str, points: float) -> None:
    """Print each cell's value, in white where the cell is dark."""
    lightness = mesh.to_rgba(mesh.get_array())[..., :3] @ [0.3, 0.59, 0.11]
    for (row, column), value in np.ndenumerate(values):
        if not np.isnan(value):
            colour = "white" if lightness[row, column] < 0.5 else "black"
            shown = format(value, pattern).replace("-", "−")
            style: dict[str, Any] = {"color": colour, "size": points, "in_layout": False}
            mesh.axes.text(column, row, shown, ha="center", va="center", **style)


def panel_grid(count: int, most: int = 3) -> tuple[int, int]:
    """Rows and columns for this many panels."""
    across = 2 if count == 4 else min(count, most)
    return -(-count // across), across


def unit_square(figure: Figure, x: str, y: str) -> Axes:
    axes = figure.add_subplot(xlim=UNIT, ylim=UNIT)
    label_axes(axes, x, y)
    return axes


def named_lines(axes: Axes, lines: Sequence[tuple[str, Array, Array]], **style: Any) -> None:
    """One line for each name, in a figure of `size_with_legend`."""
    handles = [
        axes.plot(x, y, **line_style(position), linewidth=1.1, **style)[0]
        for position, (_, x, y) in enumerate(lines)
    ]
    outside_legend(axes, handles, [label for label, _, _ in lines])


def outside_legend(axes: Axes, handles: Sequence[Any], labels: Sequence[str]) -> None:
    """Above a few entries' axes and beside many, as long as their styles differ."""
    if len(labels) <= 3:
        axes.figure.legend(handles, labels, loc="outside upper center")
    elif len(labels) <= DISTINCT_LINES:
        columns = -(-len(labels) // LEGEND_ROWS)
        axes.figure.legend(handles, labels, loc="outside right center", ncols=columns)


def size_with_legend(labels: Sequence[str]) -> tuple[float, float]:
    if len(labels) <= 3 or len(labels) > DISTINCT_LINES:
        return COLUMN, 2.9 + 0.15 * min(len(labels), 3)
    legend = 0.6 + 0.053 * max(map(formatting.width, labels))
    return min(max(3.1 + legend * -(-len(labels) // LEGEND_ROWS), 4.3), PAGE), 2.9
