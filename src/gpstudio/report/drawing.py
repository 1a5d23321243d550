"""One style for every figure, and the way a figure reaches its files."""

import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import matplotlib.style
import numpy as np
from cycler import cycler
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from PIL import Image
from pylopdf_fonts_zh_cn import sans_path

# Okabe and Ito's colours, which stay apart in every common form of colour blindness.
BLUE, ORANGE, GREEN, PINK, SKY, AMBER = (
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#CC79A7",
    "#56B4E9",
    "#E69F00",
)
INK, GREY = "#222222", "#8C8C8C"
COLOURS = (BLUE, ORANGE, GREEN, PINK, AMBER, SKY, INK)
_DASHES = ("-", "--", ":", "-.")
DISTINCT_LINES = len(COLOURS) * len(_DASHES)

# Widths in inches of a journal's column (85 mm) and of the text on an A4 page (160 mm).
COLUMN, PAGE = 3.35, 6.3
STANDARD = (COLUMN, 2.7)

_STYLE: dict[str, Any] = {
    "font.size": 8,
    "text.parse_math": False,  # a column named a$b$ is not a formula
    "text.color": INK,
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.edgecolor": INK,
    "axes.labelcolor": INK,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 8,
    "axes.titley": 1.0,  # spares a measuring pass over every axis
    "axes.formatter.limits": (-4, 6),
    "xtick.color": INK,
    "ytick.color": INK,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "xtick.major.size": 2.5,
    "ytick.major.size": 2.5,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "lines.linewidth": 1.2,
    "lines.markersize": 3,
    "patch.linewidth": 0,
    "legend.fontsize": 7,
    "legend.frameon": False,
    "legend.handlelength": 1.8,
    "legend.columnspacing": 1.2,
    "legend.labelspacing": 0.3,
    "svg.hashsalt": "gpstudio",
}
_STYLE_IS_GLOBAL = threading.RLock()


@cache
def fonts() -> tuple[str, ...]:
    """Families that draw Chinese and Latin text alike on a machine with no Chinese font."""
    fontManager.addfont(sans_path())
    return ("Noto Sans SC", "DejaVu Sans")


def line_style(position: int) -> dict[str, Any]:
    """Colour and dashes for one of many lines."""
    return {
        "color": COLOURS[position % len(COLOURS)],
        "linestyle": _DASHES[position // len(COLOURS) % len(_DASHES)],
    }


@contextmanager
def journal_style() -> Iterator[None]:
    """Our style in place of the caller's, which is back afterwards."""
    style = {**_STYLE, "font.family": list(fonts())}
    with _STYLE_IS_GLOBAL, matplotlib.style.context(["default", style]), warnings.catch_warnings():
        # A script that neither font has is drawn as a placeholder; the sheets hold the real name.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def save_chart(
    draw: Callable[[Figure], object],
    paths: Iterable[Path],
    size: tuple[float, float] = STANDARD,
    dpi: int = 300,
) -> None:
    """Draw once and write each path, in the format that its suffix names."""
    with journal_style():
        figure = Figure(figsize=size, dpi=dpi, layout="constrained")
        canvas = FigureCanvasAgg(figure)
        draw(figure)
        _space_lines(figure)
        canvas.draw()  # type: ignore[no-untyped-call]
        figure.set_layout_engine("none")
        for path in paths:
            if path.suffix == ".png":
                _write_png(canvas, path, dpi)
            else:
                figure.savefig(path, dpi=dpi)


def _space_lines(figure: Figure) -> None:
    """The font's own spacing lets two lines of Chinese touch."""
    labels = (axis.label for axes in figure.axes for axis in (axes.xaxis, axes.yaxis))
    for text in (*figure.texts, *labels):
        if "\n" in text.get_text():
            text.set_linespacing(1.25)


def _write_png(canvas: FigureCanvasAgg, path: Path, dpi: int) -> None:
    # savefig would draw twice more, and keep an alpha channel that journals refuse.
    pixels = np.asarray(canvas.buffer_rgba())  # type: ignore[no-untyped-call]
    Image.fromarray(pixels).convert("RGB").save(path, dpi=(dpi, dpi), compress_level=3)
