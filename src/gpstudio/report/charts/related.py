"""The figure of how several targets are correlated."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from gpstudio.report import formatting
from gpstudio.report.blocks import Chart
from gpstudio.report.charts import marks
from gpstudio.report.drawing import PAGE, in_grey, small
from gpstudio.report.tables.related import modelled, residual_correlation, title
from gpstudio.report.translation import Translator
from gpstudio.study.result import Quantity, StudyResult

_NAME_LETTERS = 20
_PRINTED = 8  # columns whose cells are wide enough for a coefficient


def target_correlations(results: Sequence[StudyResult], say: Translator) -> Chart:
    """Each study has a joint model of its own, so the two halves of a matrix differ a little."""
    targets = [Quantity(each.data.target, each.data.target) for each in results]
    lines = [
        (row, overlap.quantity, (fitted.correlation, residual_correlation(overlap, fitted)))
        for row, result in enumerate(results)
        for overlap, fitted in modelled(result)
    ]
    columns = list(dict.fromkeys([*targets, *(quantity for _, quantity, _ in lines)]))
    values = np.full((2, len(targets), len(columns)), np.nan)
    for row, quantity, pair in lines:
        values[:, row, columns.index(quantity)] = pair
    titles = [title(each, say) for each in columns]
    labels = formatting.shorten_all(titles, _NAME_LETTERS)
    panels = [say.header("r_functions"), say.header("r_residuals")]

    def draw(figure: Figure) -> None:
        printed = len(columns) <= _PRINTED
        unsigned = printed and in_grey()
        both = figure.subplots(1, 2, sharey=True)
        for axes, matrix, name in zip(both, values, panels, strict=True):
            shades = np.abs(matrix) if unsigned else matrix
            mesh = marks.cells(axes, shades, "RdBu_r", unsigned - 1, 1)
            axes.patch.set(hatch="////", edgecolor="0.8", linewidth=0)  # as white would mean 0
            if printed:
                marks.print_in_cells(mesh, matrix, "z.2f", small(0.92))
            axes.set_xticks(range(len(columns)), labels, **marks.SLANT)
            axes.set_yticks(range(len(targets)), labels[: len(targets)])
            axes.set_ylim(len(targets) - 0.5, -0.5)
            axes.set_title(name)
        bar = figure.colorbar(mesh, ax=both, ticks=[-1, -0.5, 0, 0.5, 1], pad=0.02)
        bar.set_label("|r|" if unsigned else "r")

    data = say.frame(
        target=[titles[row] for row, _, _ in lines],
        quantity=[title(quantity, say) for _, quantity, _ in lines],
        r_functions=[pair[0] for _, _, pair in lines],
        r_residuals=[pair[1] for _, _, pair in lines],
    )
    margin = 0.055 * max(map(formatting.width, labels))
    width = min(PAGE, max(4.6, margin + 1.1 + 1.1 * len(columns)))
    height = 0.6 + 0.72 * margin + min(max(0.45 * len(targets), 1.3), 4)
    return marks.chart(say, "target_correlations", draw, data, (width, height))
