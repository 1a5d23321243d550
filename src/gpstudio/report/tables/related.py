"""Tables of what related targets and cheaper levels gave a model."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from gpstudio.gp.summary import JointSummary, RelatedSummary
from gpstudio.report.blocks import Table
from gpstudio.report.translation import Translator, beside
from gpstudio.study.result import Overlap, Quantity, StudyResult


def related_tables(result: StudyResult, say: Translator) -> list[Table]:
    if (joint := result.summary.joint) is None or result.borrowing is None:
        return []
    return [_gain(joint, say), correlations([result], say)]


def modelled(result: StudyResult) -> Iterator[tuple[Overlap, RelatedSummary]]:
    """The quantities in the study's joint model, each with what that model says of it."""
    if result.summary.joint is not None and result.borrowing is not None:
        overlaps = {each.quantity.name: each for each in result.borrowing.overlaps}
        yield from ((overlaps[each.name], each) for each in result.summary.joint.related)


def residual_correlation(overlap: Overlap, fitted: RelatedSummary) -> float:
    """NaN where too few rows have both values to show it."""
    shown = None if overlap.correlation is None else fitted.residual_correlation
    return np.nan if shown is None else shown


def title(quantity: Quantity, say: Translator) -> str:
    stem = say.stem(quantity.column)
    return stem if quantity.level is None else say.qualified(stem, say.name(quantity.level))


def _gain(joint: JointSummary, say: Translator) -> Table:
    lines = {
        "alone": (joint.rmse_alone, not joint.used),
        "joint": (joint.rmse_joint, joint.used),
        "measured": (joint.rmse_measured, joint.uses_measured),
    }
    known = {key: line for key, line in lines.items() if line[0] is not None}
    errors = np.array([rmse for rmse, _ in known.values()])
    frame = say.frame(
        model=[say(f"related.way.{key}") for key in known],
        loo_rmse=errors,
        of_own_fit=errors / (joint.rmse_alone or np.nan),
        kept=say.yes_or_no(kept for _, kept in known.values()),
    )
    frame = frame.rename(columns={(header := say.header("loo_rmse")): say.with_unit(header)})
    third = say("related.table.measured") if "measured" in known else ""
    note = say.sentences(say("related.table.gain"), third)
    return say.table("borrowing", frame, note, percent=(say.header("of_own_fit"),))


def correlations(results: Sequence[StudyResult], say: Translator) -> Table:
    """A line for each related quantity of each study."""
    lines = [(result, *each) for result in results for each in modelled(result)]
    targets = pd.Series([say.stem(result.data.target) for result, _, _ in lines])
    measures = {
        "r_values": [overlap.correlation for _, overlap, _ in lines],
        "r_functions": [fitted.correlation for _, _, fitted in lines],
        "r_residuals": [residual_correlation(*line[1:]) for line in lines],
    }
    frame = say.frame(
        quantity=[title(overlap.quantity, say) for _, overlap, _ in lines],
        values_learned=[fitted.rows for _, _, fitted in lines],
        values_shared=[overlap.rows for _, overlap, _ in lines],
        **{key: np.array(values, dtype=float) for key, values in measures.items()},
    )
    if len(results) > 1:
        frame = beside(say.frame(target=targets.mask(targets.duplicated(), "")), frame)
    return say.table("related", frame, say("related.table.correlations"))
