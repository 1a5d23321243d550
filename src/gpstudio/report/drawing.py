"""The look of every figure, and the way a figure reaches its files."""

import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib.style
import numpy as np
from cycler import cycler
from matplotlib import colormaps, rcParams
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import Collection
from matplotlib.colors import Colormap, LinearSegmentedColormap, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from PIL import Image

from gpstudio.report.fonts import embeddable_fonts, find_new_fonts, fonts, installed
from gpstudio.report.style import COLUMN as COLUMN
from gpstudio.report.style import PAGE as PAGE
from gpstudio.report.style import Style

# Places in the style's palette, so that one chart serves in colour and in grey.
BLUE, ORANGE, GREEN = "C0", "C1", "C2"
INK, GREY = "#222222", "#8C8C8C"
# Okabe and Ito's colours stay apart in every common form of colour blindness.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", INK)
_GREYS = ("#404040", "#949494", "#000000", "#707070", "#A8A8A8", "#4D4D4D", "#858585")
_DASHES = ("-", "--", ":", "-.", (0, (7, 1.5)), (0, (4, 1, 1, 1, 1, 1)), (0, (1, 3)), (0, (2, 1)))
_MARKERS = "o^sDvP<X"
DISTINCT_LINES = 28
STANDARD = (COLUMN, 2.7)
_SCALES = {
    "density": ["#C6DFF0", _COLOURS[0], "#02263D"],
    "low-to-high": [_COLOURS[0], "#D9CFC4", _COLOURS[1]],
}

_STYLE: dict[str, Any] = {
    "text.parse_math": False,  # a column named a$b$ is not a formula
    "text.color": INK,
    "axes.edgecolor": INK,
    "axes.labelcolor": INK,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titley": 1.0,  # spares a measuring pass over every axis
    "axes.formatter.limits": (-4, 6),
    "figure.labelsize": "medium",
    "xtick.color": INK,
    "ytick.color": INK,
    "xtick.major.size": 2.5,
    "ytick.major.size": 2.5,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "lines.linewidth": 1.2,
    "lines.markersize": 3,
    "patch.linewidth": 0,
    "legend.frameon": False,
    "legend.handlelength": 2.4,
    "legend.columnspacing": 1.2,
    "legend.labelspacing": 0.3,
    "svg.hashsalt": "gpstudio",
    # Text stays text, which a drawing program can edit.
    "svg.fonttype": "none",
    "pdf.fonttype": 42,
    "ps.fonttype": 42,
}
_SMALL_TEXT = ("xtick.labelsize", "ytick.labelsize", "legend.fontsize", "axes.titlesize")
_STYLE_IS_GLOBAL = threading.RLock()


@contextmanager
def journal_style(style: Style | None = None) -> Iterator[None]:
    """Our style in place of the caller's, which is back afterwards."""
    style = style or Style()
    if not all(map(installed, style.fonts)):  # a worker process has not looked for them yet
        find_new_fonts()
    settings = {
        **_STYLE,
        **dict.fromkeys(_SMALL_TEXT, style.font_size * 7 / 8),
        "font.size": style.font_size,
        "font.family": list(dict.fromkeys([*style.fonts, *fonts()])),
        "axes.prop_cycle": cycler(color=_GREYS if style.greyscale else _COLOURS),
        "image.cmap": "Greys" if style.greyscale else "viridis",
    }
    with (
        _STYLE_IS_GLOBAL,
        matplotlib.style.context(["default", settings]),
        warnings.catch_warnings(),
    ):
        # A script that no font has is drawn as a placeholder; the sheets hold the real name.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        warnings.filterwarnings("ignore", "constrained_layout not applied")
        yield


def in_grey() -> bool:
    """Whether the figure in hand is drawn without colour."""
    return bool(rcParams["image.cmap"] == "Greys")


def small(share: float = 1.0) -> float:
    """The size of tick labels in the figure in hand, or a share of it."""
    return float(rcParams["font.size"] * share * 7 / 8)


def scale(name: str) -> Colormap:
    """A colour scale, ours or matplotlib's. In grey, every scale runs from light to dark."""
    if in_grey():
        lightest = "#C8C8C8" if name in _SCALES else "#FAFAFA"  # a dot must show on white
        return LinearSegmentedColormap.from_list(name, [lightest, "#101010"])
    ours = name in _SCALES
    return LinearSegmentedColormap.from_list(name, _SCALES[name]) if ours else colormaps[name]


def line_style(position: int) -> dict[str, Any]:
    """Colour and dashes for one of many lines. Either alone tells up to seven apart."""
    return {"color": f"C{position}", "linestyle": _DASHES[position % len(_DASHES)]}


def marker(position: int) -> str:
    return _MARKERS[position % len(_MARKERS)]


def save_chart(
    draw: Callable[[Figure], object],
    paths: Iterable[Path],
    size: tuple[float, float] = STANDARD,
    style: Style | None = None,
) -> None:
    """Draw once and write each path, in the format that its suffix names."""
    style = style or Style()
    with journal_style(style):
        figure = Figure(figsize=size, dpi=style.dpi, layout="constrained")
        canvas: Any = FigureCanvasAgg(figure)
        draw(figure)
        _space_lines(figure)
        canvas.draw()
        if _shrink_overhanging_text(figure):
            canvas.draw()
        figure.set_layout_engine("none")
        # savefig would draw twice more, and keep an alpha channel that journals refuse.
        image = Image.fromarray(np.asarray(canvas.buffer_rgba()))
        image = image.convert("L" if style.greyscale else "RGB")
        for path in sorted(paths, key=lambda path: path.suffix == ".eps"):
            if path.suffix in (".png", ".tiff"):
                packing = {"compress_level": 1, "compression": "tiff_lzw"}
                image.save(path, dpi=(style.dpi, style.dpi), **packing)  # type: ignore[arg-type]
            else:
                _write_vector(figure, path)


def _write_vector(figure: Figure, path: Path) -> None:
    if path.suffix == ".svg":
        figure.savefig(path)
        return
    if path.suffix == ".eps":
        _make_opaque(figure)
    with embeddable_fonts(figure):
        figure.savefig(path)


def _axis_labels(figure: Figure) -> list[Any]:
    return [
        *figure.texts,
        *(axis.label for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)),
    ]


def _space_lines(figure: Figure) -> None:
    """The font's own spacing lets two lines of Chinese touch."""
    for text in _axis_labels(figure):
        if "\n" in text.get_text():
            text.set_linespacing(1.25)


def _shrink_overhanging_text(figure: Figure) -> bool:
    """Layout makes no room for a label or legend that is longer than its side of the figure."""
    legends = [*figure.legends, *filter(None, (axes.get_legend() for axes in figure.axes))]
    parts = [(legend, legend.get_texts()) for legend in legends]
    parts += [(label, [label]) for label in _axis_labels(figure) if label.get_text()]
    shrunk = False
    for artist, texts in parts:
        low, high = artist.get_window_extent().get_points()
        beyond = np.maximum(-low, high - figure.bbox.max).clip(0) / np.maximum(high - low, 1)
        if beyond.max() > 0.002:
            shrunk = True
            for text in texts:
                text.set_fontsize(float(text.get_fontsize()) * max(0.97 - 2.4 * beyond.max(), 0.6))
    return shrunk


def _make_opaque(figure: Figure) -> None:
    """EPS has no transparency, so each see-through colour becomes what it looks like on white."""
    for artist in figure.findobj(lambda a: isinstance(a, Line2D | Collection | Patch)):
        if (alpha := artist.get_alpha()) is None:
            continue
        line = isinstance(artist, Line2D)
        parts = (
            ("color", "markerfacecolor", "markeredgecolor") if line else ("facecolor", "edgecolor")
        )
        colours = {part: to_rgba_array(getattr(artist, f"get_{part}")()) for part in parts}
        artist.set_alpha(None)
        for part, rgba in colours.items():
            if rgba[:, 3].any():
                artist.set(**{part: tuple(1 - alpha * (1 - rgba[0, :3]))})
