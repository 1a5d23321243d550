"""The methods and results of a clinical report."""

import numpy as np

from gpstudio.report.formatting import p_value, percent
from gpstudio.report.prose.draft import BlockWriter, Sentence
from gpstudio.report.tables.clinical import with_interval
from gpstudio.study.result import GP, Clinical, Decisions


def describe(
    draft: BlockWriter, clinical: Clinical | None, sensitivity: float | None = None
) -> None:
    """`sensitivity` is the least that the threshold had to reach, if any was set."""
    if clinical is None:
        return
    draft.heading("clinical-method")
    draft.write(draft("/clinical.method.inputs"))
    if (found := clinical.decisions) is None:
        return
    draft.write(
        draft(f"/clinical.rule.{found.rule}", sensitivity=percent(sensitivity, 0)),
        draft("/clinical.method.rates"),
        draft(f"/clinical.method.{'delong' if found.aucs[1:] else 'auc'}") if found.aucs else None,
        draft("/clinical.method.benefit"),
    )
    draft.equation("eq_net_benefit", draft("/clinical.method.benefit-where"))


def report(draft: BlockWriter, clinical: Clinical | None) -> None:
    if clinical is None or (found := clinical.decisions) is None:
        return
    rates = next(point.rates for point in found.points if point.part == "test")
    shown = {
        key: percent(rates[key].value if key in rates else None)
        for key in ("sensitivity", "specificity")
    }
    opening = draft("/clinical.at-threshold", threshold=f"{found.threshold:.3f}", **shown)
    draft.subsection("clinical", [opening], "operating-points")
    if found.aucs:
        draft.present(_aucs(draft, found), "delong")
    draft.present([_useful_range(draft, found)], "decision_curve")


def _aucs(draft: BlockWriter, found: Decisions) -> list[Sentence]:
    (own, *others), say = found.aucs, draft.say
    sentences: list[Sentence] = [draft("/clinical.own-auc", auc=with_interval(own.auc, say))]
    groups: dict[str, list[str]] = {"above": [], "below": [], "level": []}
    for each in others:
        clear = each.p_value is not None and each.p_value < 0.05
        side = "level" if not clear else "above" if own.auc.value > each.auc.value else "below"
        name, shown = say.model_within(each.name).strip(), p_value(each.p_value)
        relation = f"P < {shown[1:]}" if shown[0] == "<" else f"P = {shown}"
        groups[side].append(say.qualified(name, relation) if clear else name)
    return sentences + [
        draft(f"/clinical.auc-{side}", models=say.listed(names))
        for side, names in groups.items()
        if names
    ]


def _useful_range(draft: BlockWriter, found: Decisions) -> Sentence:
    """The longest run of thresholds at which the model beats treating all, and treating none."""
    useful = found.net_benefit[GP] > np.maximum(found.treat_all, 0) + 1e-12
    edges = np.flatnonzero(np.diff([0, *useful, 0])).reshape(-1, 2)
    if not len(edges):
        return draft("/clinical.no-benefit")
    start, end = max(edges, key=lambda run: run[1] - run[0])
    low, high = (f"{found.thresholds[place]:.2f}" for place in (start, end - 1))
    return draft("/clinical.benefit", low=low, high=high)
