"""Decision curves."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from gpstudio.report import formatting
from gpstudio.report.blocks import Chart
from gpstudio.report.charts import marks
from gpstudio.report.charts.marks import chart
from gpstudio.report.drawing import GREY, INK, line_style
from gpstudio.report.translation import Translator, beside
from gpstudio.study.result import GP, Clinical

# More curves than these cannot be followed; the figure's data file has every model's.
_DRAWN = (GP, "logistic", "forest")


def clinical_charts(clinical: Clinical | None, say: Translator) -> list[Chart]:
    if clinical is None or (found := clinical.decisions) is None:
        return []
    x, everyone = found.thresholds, found.treat_all
    models = {
        say.model(name): found.net_benefit[name] for name in _DRAWN if name in found.net_benefit
    }
    defaults = say("clinical.treat-all"), say("clinical.treat-none")

    def draw(figure: Figure) -> None:
        axes = figure.add_subplot(xlim=(0, 1))
        for place, curve in enumerate(models.values()):
            axes.plot(
                x, curve, **line_style(place), linewidth=0.9 if place else 1.5, zorder=9 - place
            )
        axes.plot(x, everyone, color=GREY, linewidth=0.8)
        axes.axhline(0, color=INK, linewidth=0.6)
        top = max(float(np.max([*models.values(), everyone])), 0.01)
        axes.set_ylim(-0.15 * top, 1.08 * top)
        marks.label_axes(axes, say("clinical.threshold-probability"), say("clinical.net-benefit"))
        labels = formatting.shorten_all([*models, *defaults], 26)
        figure.legend(axes.lines, labels, loc="outside upper center", ncols=2)

    curves = {say.model(name): curve for name, curve in found.net_benefit.items()}
    others = pd.DataFrame({defaults[0]: everyone, defaults[1]: 0.0})
    data = beside(say.frame(threshold=x), pd.DataFrame(curves), others)
    return [chart(say, "decision_curve", draw, data, (3.35, 3.1))]
