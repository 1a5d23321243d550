"""The applicability domain: each held-out row's error against its distance from the data."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from gpstudio.report.blocks import Chart
from gpstudio.report.charts import marks
from gpstudio.report.charts.marks import CROWD, chart
from gpstudio.report.drawing import BLUE, COLUMN, INK, ORANGE
from gpstudio.report.translation import Translator
from gpstudio.study.result import ClassPredictions, Floats, Predictions, StudyResult, pool

_LINEAR_UP_TO = 2.0  # thresholds; beyond that the axis turns logarithmic
_NO_DOMAIN = 1e-100  # too few rows give an endless threshold, and so distances below this


def applicability_domain(result: StudyResult, say: Translator) -> list[Chart]:
    folds = result.cv.pooled.predictions
    first_repeat = np.unique(folds.rows, return_index=True)[1]
    sets = {"cv": pool([folds], first_repeat), "test": result.test.predictions}
    rows = pool(list(sets.values()))
    distance = rows.distance
    if result.options.quick or distance is None or not (distance > _NO_DOMAIN).any():
        return []
    names = np.repeat([say.header(key) for key in sets], [len(s.rows) for s in sets.values()])
    header, errors = _errors(rows)
    data = say.frame(
        source_row=result.data.source_rows[rows.rows],
        split=names,
        distance=distance,
        **{header: errors},
        extrapolated=say.yes_or_no(rows.extrapolated),
    )

    def draw(figure: Figure) -> None:
        axes = figure.add_subplot()
        for key, colour, marker in (("cv", BLUE, "o"), ("test", ORANGE, "^")):
            own = names == say.header(key)
            inside = np.flatnonzero(own & ~rows.extrapolated)
            inside = inside[:: len(inside) // CROWD + 1]
            look: dict[str, Any] = {"marker": marker, "ls": "", "ms": 3.2, "color": colour}
            axes.plot(
                distance[inside], errors[inside], mew=0, alpha=0.7, label=say.header(key), **look
            )
            outside = np.flatnonzero(own & rows.extrapolated)
            outside = outside[:: len(outside) // CROWD + 1]
            axes.plot(distance[outside], errors[outside], mew=0.7, mfc="none", **look)
        axes.axvline(1, color=INK, linewidth=0.8, linestyle="--")
        if np.nanmax(distance) > 2 * _LINEAR_UP_TO:
            axes.set_xscale("symlog", linthresh=_LINEAR_UP_TO)
            axes.xaxis.set_major_formatter("{x:g}")
        axes.set_xlim(left=0)
        marks.label_axes(axes, say.header("distance"), say.header(header))
        marks.legend_above(axes)

    facts = {"rows": len(distance), "outside": int(rows.extrapolated.sum())}
    return [chart(say, "applicability_domain", draw, data, (COLUMN, 2.7), "note", (), **facts)]


def _errors(rows: Predictions) -> tuple[str, Floats]:
    """The header of the measure of error, and each row's."""
    if isinstance(rows, ClassPredictions):
        return "true_probability", rows.probabilities[np.arange(len(rows.rows)), rows.truth]
    assert rows.standardised is not None
    return "standardised_residual", rows.standardised
