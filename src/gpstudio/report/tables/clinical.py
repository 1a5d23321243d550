"""The tables of a clinical report."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from gpstudio.report import formatting
from gpstudio.report.blocks import Table
from gpstudio.report.formatting import DASH, p_value, percent
from gpstudio.report.translation import Translator, beside
from gpstudio.study.result import Clinical, Dataset, Decisions, Estimate, InputByOutcome

_RATES = ("sensitivity", "specificity", "ppv", "npv", "accuracy")


def clinical_tables(clinical: Clinical | None, data: Dataset, say: Translator) -> Iterator[Table]:
    if clinical is None:
        return
    if clinical.inputs:
        yield _by_outcome(clinical.inputs, data, say)
    if clinical.decisions is not None:
        yield _operating_points(clinical.decisions, data, say)
        if clinical.decisions.aucs:
            yield _aucs(clinical.decisions, say)


def with_interval(estimate: Estimate | None, say: Translator, scale: float = 1) -> str:
    """0.812 (0.750 to 0.870); or with a scale of 100, as percentages."""
    if estimate is None:
        return DASH
    value, low, high = (
        f"{scale * part:z.{3 if scale == 1 else 1}f}".replace("-", "−")
        for part in (estimate.value, estimate.low, estimate.high)
    )
    return say.qualified(value, say("report.between", low=low, high=high))


def _by_outcome(inputs: tuple[InputByOutcome, ...], data: Dataset, say: Translator) -> Table:
    counts = [len(data.y), *np.bincount(data.y, minlength=len(data.classes))]
    groups = zip([say("clinical.all"), *say.named(data.classes)], counts, strict=True)
    headers = [say.qualified(name, f"n = {count}") for name, count in groups]
    tests = dict.fromkeys(each.test for each in inputs if each.test)
    marks = dict(zip(tests, "ᵃᵇᶜᵈᵉᶠᵍ", strict=False))
    lines = []
    for each in inputs:
        tail = [each.blanks, p_value(each.p_value) + marks.get(each.test or "", "")]
        cells = [_cells(each.summary, level, say) for level in each.statistics]
        if each.summary != "count":
            lines.append([say.label(each.column), *cells[0], *tail])
            continue
        lines.append([say.name(each.column), *[""] * len(headers), *tail])
        for level, row in zip(say.named(each.levels), cells, strict=True):
            lines.append([f"\N{EM SPACE}{level}", *row, "", ""])
    frame = pd.DataFrame(lines, columns=[say.header("column"), *headers, say.header("blanks"), "P"])
    if not any(each.blanks for each in inputs):
        frame = frame.iloc[:, [*range(len(headers) + 1), -1]]
    named = [f"{mark} {say(f'clinical.test.{test}')}" for test, mark in marks.items()]
    notes = say("clinical.by-outcome-note"), say("clinical.tests", tests=named) if named else ""
    return say.table("by-outcome", frame, *notes)


def _cells(summary: str, statistics: np.ndarray, say: Translator) -> list[str]:
    if summary == "count":
        return [say.qualified(f"{count:.0f}", percent(share)) for count, share, _ in statistics]
    size = 10 * formatting.typical_size(statistics[:, 0])
    cells = [[formatting.number(part, size) for part in row] for row in statistics]
    if summary == "mean":
        return [f"{mean} ± {sd}" for mean, sd, _ in cells]
    return [f"{median} [{low}, {high}]" for median, low, high in cells]


def _operating_points(found: Decisions, data: Dataset, say: Translator) -> Table:
    names = [say.header("threshold"), *(say(f"clinical.rate.{rate}") for rate in _RATES)]
    columns = [
        pd.DataFrame(
            {
                say(f"clinical.part.{point.part}"): [
                    f"{point.threshold:.3f}",
                    *(with_interval(point.rates.get(rate), say, 100) for rate in _RATES),
                    " / ".join(str(point.counts[cell]) for cell in ("tp", "fn", "fp", "tn")),
                ]
            }
        )
        for point in found.points
    ]
    frame = beside(say.frame(metric=[*names, "TP / FN / FP / TN"]), *columns)
    note = say("clinical.rates-note", label=say.name(data.classes[data.positive or 0]))
    return say.table("operating-points", frame, note)


def _aucs(found: Decisions, say: Translator) -> Table:
    columns = {
        say.header("model"): [say.model(each.name) for each in found.aucs],
        say("clinical.auc"): [with_interval(each.auc, say) for each in found.aucs],
    }
    if len(found.aucs) > 1:
        columns[say("clinical.gap")] = [with_interval(each.difference, say) for each in found.aucs]
        columns["P"] = [p_value(each.p_value) for each in found.aucs]
    note = say("clinical.delong-note" if len(found.aucs) > 1 else "clinical.auc-note")
    return say.table("delong", pd.DataFrame(columns), note)
