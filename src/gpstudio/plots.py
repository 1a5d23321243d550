"""Two plots for your own figures. Each takes and returns matplotlib axes, in your own style."""

from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from numpy.typing import ArrayLike, NDArray

from gpstudio.errors import GPStudioError
from gpstudio.locales import Language
from gpstudio.report import formatting
from gpstudio.report.charts import marks
from gpstudio.report.drawing import ORANGE
from gpstudio.report.fonts import fonts
from gpstudio.report.translation import Translator


def plot_errorbar(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    y_std: ArrayLike,
    *,
    ax: Axes | None = None,
    lang: Language = "en",
) -> Axes:
    """Predictions against true values, with ±1 sd bars, the line of equality and R².

    Above 2,000 points it draws their density instead.

    Parameters
    ----------
    y_true, y_pred, y_std : array-like of shape (rows,)
    ax : Axes, optional
        By default a new figure's.
    lang : {"en", "zh"}, default="en"

    Returns
    -------
    Axes
    """
    truth, mean, std = (
        a.astype(float) for a in _vectors(y_true=y_true, y_pred=y_pred, y_std=y_std)
    )
    if not np.isfinite([truth, mean, std]).all() or (std < 0).any():
        raise GPStudioError("figures.not-finite")
    say, ax = Translator(lang), _axes(ax)
    ax.set_xlabel(say.header("truth"), **_font(lang))
    ax.set_ylabel(say.header("prediction"), **_font(lang))
    marks.truth_against_prediction(ax, truth, mean, std, say)
    if np.ptp(truth) > 0:
        r2 = 1 - np.mean((truth - mean) ** 2) / truth.var()
        ax.text(0.04, 0.97, f"R² = {formatting.number(r2)}", transform=ax.transAxes, va="top")
    return ax


def plot_interval(
    x: ArrayLike,
    mean: ArrayLike,
    lower: ArrayLike,
    upper: ArrayLike,
    *,
    observed: tuple[ArrayLike, ArrayLike] | None = None,
    ax: Axes | None = None,
    lang: Language = "en",
) -> Axes:
    """The mean and its interval along one input, over the `observed` (x, y) points if given.

    `x` holds numbers or dates, in any order. The bounds come from `model.predict_interval`.

    Parameters
    ----------
    x, mean, lower, upper : array-like of shape (rows,)
    observed : pair of array-like, optional
        The inputs and results to draw as points.
    ax : Axes, optional
        By default a new figure's.
    lang : {"en", "zh"}, default="en"

    Returns
    -------
    Axes
    """
    vectors = _vectors(x=x, mean=mean, lower=lower, upper=upper)
    if vectors[0].dtype.kind not in "iufM":
        raise GPStudioError("figures.not-ordered")
    order = np.argsort(vectors[0], kind="stable")
    say, ax = Translator(lang), _axes(ax)
    along, centre, low, high = (vector[order] for vector in vectors)
    line, shade = marks.band(ax, along, centre, low, high)
    line.set_label(say.header("prediction"))
    shade.set_label(say("figures.axis.interval"))
    if observed is not None:
        points = _vectors(x=observed[0], y=observed[1])
        ax.plot(*points, "o", color=ORANGE, markersize=3, label=say("figures.axis.observed"))
    ax.legend(prop=_font(lang))
    return ax


def _vectors(**given: ArrayLike) -> list[NDArray[Any]]:
    """Each as one dimension; a single column, as `X` is with one input, will do."""
    arrays = [np.asarray(values) for values in given.values()]
    shapes = {array.shape[:1] if array.shape[1:] == (1,) else array.shape for array in arrays}
    if len(shapes) > 1 or len(shapes.pop()) != 1 or not arrays[0].size:
        found = [f"{name} {array.shape}" for name, array in zip(given, arrays, strict=True)]
        raise GPStudioError("figures.shapes", shapes=found)
    return [array.ravel() for array in arrays]


def _axes(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot  # picks a backend, which a caller with axes may not want

    return pyplot.subplots(layout="constrained")[1]


def _font(language: Language) -> dict[str, Any]:
    return {"family": list(fonts()) if language == "zh" else rcParams["font.family"]}
