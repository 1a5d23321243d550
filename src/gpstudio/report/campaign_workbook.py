"""The workbook that is a campaign: the runs to fill in, and all that the next round needs."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd

from gpstudio import tables
from gpstudio.atomic_write import atomic_file
from gpstudio.bayesopt.plan import Plan
from gpstudio.bayesopt.record import Record
from gpstudio.errors import GPStudioError
from gpstudio.locales import Language
from gpstudio.options import catalogue_key
from gpstudio.report import drawing, experiments
from gpstudio.report.blocks import Sheet, Table
from gpstudio.report.charts.experiments import charts
from gpstudio.report.translation import Translator, beside
from gpstudio.report.workbook import MOST_COLUMNS, has_overlong_text, write_workbook


def write_plan(
    plan: Plan, record: Record, workbook: Path, figures: Sequence[Path], language: Language
) -> None:
    """All the files or none."""
    say, formats = Translator(language), _number_formats(record.units)
    runs = Table("runs", "", _continued(plan), rounding="none", number_formats=formats)
    parts = [runs, *experiments.tables(plan, language), experiments.about(plan, say)]
    parts.append(_campaign(record, say))
    if (candidates := plan.problem.candidates) is not None:
        listed = beside(candidates.labels, candidates.settings)
        parts.append(Table("candidates", "", listed, rounding="none", number_formats=formats))
    if runs.frame.shape[1] > MOST_COLUMNS or any(has_overlong_text(t.frame) for t in parts):
        raise GPStudioError("report.too-big-for-excel", path=str(workbook))
    with ExitStack() as stack:
        *pictures, book = (stack.enter_context(atomic_file(path)) for path in (*figures, workbook))
        write_workbook(book, [Sheet(say(f"experiments.sheet.{t.name}"), (t,)) for t in parts])
        for chart, picture in zip(charts(plan, say), pictures, strict=True):
            drawing.save_chart(chart.draw, [picture], chart.size)


def _number_formats(units: Mapping[str, str]) -> dict[str, str]:
    """In a cell with a percent format, a spreadsheet takes a typed 91 for 91%."""
    return {
        column: experiments.PERCENT_FORMAT if unit == "%" else f'General" {unit}"'
        for column, unit in units.items()
        if unit != "‰" and '"' not in unit
    }


def _continued(plan: Plan) -> pd.DataFrame:
    """The rows so far, then the suggestions with their results left blank."""
    added = plan.settings.copy()
    for name in plan.problem.roles.counters:
        added[name] = plan.table[name].max() + 1 + np.arange(len(added))
    rows = _as_written(plan.problem.table)
    if rows.empty:
        return added.reindex(columns=rows.columns)
    return pd.concat([rows, added], ignore_index=True)


def _as_written(table: tables.Table) -> pd.DataFrame:
    """With what was read as a blank, or "failed" would look like a run that is yet to do."""
    frame = table.with_limits()
    if table.written is not None:
        for name in table.written:
            if (marked := frame[name].isna() & table.written[name].notna()).any():
                frame[name] = frame[name].astype(object).mask(marked, table.written[name])
    return frame.drop(columns=list(table.parts))  # their parts have columns of their own


def _campaign(record: Record, say: Translator) -> Table:
    def meaning(option: str) -> str:
        return say(catalogue_key("experiments.command", f"label.{option.replace('-', '_')}"))

    rows = [(option, value, meaning(option)) for option, value in record.rows]
    headers = [say(f"experiments.header.{key}") for key in ("option", "value", "meaning")]
    return Table("campaign", "", pd.DataFrame(rows, columns=headers))
