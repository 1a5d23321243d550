"""The report of an external validation."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from gpstudio import __version__
from gpstudio.locales import Language
from gpstudio.report import records, scripts
from gpstudio.report.blocks import Chart, Table
from gpstudio.report.charts.clinical import clinical_charts
from gpstudio.report.contents import Contents, SheetPlan, one_table_each
from gpstudio.report.document import Document
from gpstudio.report.folder import Count, write_report
from gpstudio.report.formatting import number, percent, printable
from gpstudio.report.headline import translator
from gpstudio.report.names import DisplayNames
from gpstudio.report.page_data import PageData, Verdict
from gpstudio.report.prose import clinical, data, outline
from gpstudio.report.prose.draft import BlockWriter
from gpstudio.report.prose.statements import leading_scores, test_scores
from gpstudio.report.style import Style
from gpstudio.report.tables import explanations, rows, scores, settings
from gpstudio.report.tables.clinical import clinical_tables
from gpstudio.report.tasks import task_report
from gpstudio.report.translation import Translator
from gpstudio.study.result import ExternalValidation

_OF_THE_DATA = ("numbers", "categories", "by-outcome")  # their usual titles speak of training data


def write_evaluation_folder(
    result: ExternalValidation, out: Path, language: Language, style: Style, progress: Count | None
) -> Path:
    listed, files = partial(contents, result, style.names), partial(_write_files, result)
    return write_report(listed, files, out, language, style, progress)


def verdicts(result: ExternalValidation, say: Translator) -> list[Verdict]:
    task, count = task_report(result), len(result.data.y)
    outside = int(result.test.predictions.extrapolated.sum())
    parts = {
        "headline.topic.accuracy": [_accuracy(result, say)],
        f"headline.topic.{task.uncertainty_topic}": [task.uncertainty(result, say)],
        "evaluate.domain": [
            say(
                f"evaluate.{'outside' if outside else 'inside'}",
                count=outside,
                share=percent(outside / count),
            ),
            *([say("evaluate.seen", count=result.seen, rows=count)] if result.seen else []),
        ],
    }
    return [Verdict(say(key), tuple(map(printable, lines))) for key, lines in parts.items()]


def _accuracy(result: ExternalValidation, say: Translator) -> str:
    own = say("evaluate.scores", rows=len(result.data.y), scores=test_scores(result, say))
    if (first := next(iter(leading_scores(result)))) not in result.internal:
        return own
    metric, value = say.within(say.metric(first)), number(result.internal[first])
    return say.sentences(
        own, say("evaluate.internal", metric=metric, value=say.metric_amount(first, value))
    )


def contents(result: ExternalValidation, names: DisplayNames, language: Language) -> Contents:
    say, task = translator(result, language, names), task_report(result)
    shown: list[Table | Chart] = [
        *task.charts.held_out_charts(result, say),
        *clinical_charts(result.clinical, say),
        _metrics(result, say),
        *task.tables(result, say),
        *clinical_tables(result.clinical, result.data, say),
        *explanations.described(result.description, say),
    ]
    shown = [
        replace(each, title=say(f"evaluate.titles.{each.name}"))
        if each.name in _OF_THE_DATA
        else each
        for each in shown
    ]
    summary = verdicts(result, say)

    def workbook() -> tuple[dict[str, Table], SheetPlan]:
        lines = [(None if k else v.topic, line) for v in summary for k, line in enumerate(v.lines)]
        frame = pd.DataFrame(lines, columns=[say.header("topic"), say.header("conclusion")])
        predicted = rows.predicted(result, result.test.predictions, say)
        more = [
            rows.raw(result, say),
            say.table("predictions", predicted, say(f"report.note.{result.data.task}-columns")),
            say.table("summary", frame, grouped=True),
        ]
        order = "raw metrics predictions confusion per-class coverage figures summary"
        plan = [*one_table_each(f"{order} by-outcome operating-points delong", say)]
        plan.append((say("report.sheet.description"), ["numbers", "categories"]))
        return {each.name: each for each in (*shown, *more) if isinstance(each, Table)}, plan

    leading = tuple((say.metric_label(key), value) for key, value in leading_scores(result).items())
    page = PageData("evaluation", "", result.source.name or "", "", leading, tuple(summary))
    draft = BlockWriter({each.name: each for each in shown}, say)
    return Contents(_compose(draft, result, summary), workbook, page)


def _compose(draft: BlockWriter, result: ExternalValidation, summary: list[Verdict]) -> Document:
    say, task, target = draft.say, task_report(result), result.data.target
    draft.heading("summary", 1, numbered=False)
    outline.verdicts(draft, summary)
    draft.heading("data", 1)
    opening = [
        draft("/evaluate.data", rows=len(result.data.y)),
        data.about_target(draft, result.data),
        *data.study_notes(result),
        *summary[-1].lines,
    ]
    draft.present(opening, *data.EXHIBITS)
    data.by_outcome(draft, result.clinical)
    draft.heading("method", 1)
    draft.heading("validation")
    model = draft(
        "/evaluate.model",
        rows=result.summary.rows,
        structure=say.lower(settings.describe_whole(result.summary, say)),
        inputs=draft.names(result.data.features),
        target=say.stem(target),
        version=__version__,
    )
    draft.write(model)
    task.describe_metrics(draft, result)
    clinical.describe(draft, result.clinical)
    draft.heading("results", 1)
    task.report_performance(draft, result, summary[0].lines[0])
    clinical.report(draft, result.clinical)
    if result.source.notes:
        draft.heading("findings", 1)
        outline.changes_to_the_file(draft, result.source)
    return outline.finished(
        draft, say("evaluate.title", target=say.name(target)), result.source.name
    )


def _metrics(result: ExternalValidation, say: Translator) -> Table:
    bounds = result.test.intervals
    columns = {
        "internal": result.internal,
        "external": result.metrics,
        "lower": {key: each.low for key, each in bounds.items()},
        "upper": {key: each.high for key, each in bounds.items()},
    }
    values = {
        n: [found.get(k, np.nan) for k in result.metrics] for n, found in columns.items() if found
    }
    frame = say.frame(metric=[*map(say.metric_label, result.metrics)], **values)
    notes = say("evaluate.bounds") if bounds else "", scores.averaging(result, say)
    return say.table("metrics", frame, *notes, rounding="row")


def _write_files(result: ExternalValidation, folder: Path, stamp: str, say: Translator) -> None:
    copy = scripts.copy_source(result.source, folder / scripts.INPUTS)
    record = {
        **records.subject(result),
        "rows": {
            "used": len(result.data.y),
            "without_target": result.data.rows_without_target,
            "extrapolated": int(result.test.predictions.extrapolated.sum()),
            "seen_in_training": result.seen,
        },
        "metrics": {"test": result.metrics},
        "test_intervals": {key: [at.low, at.high] for key, at in result.test.intervals.items()},
        "uncertainty": task_report(result).uncertainty_record(result.diagnostics),
        "clinical": records.clinical(result.clinical),
        "input": records.fingerprint(copy),
    }
    records.write_json(folder / "results.json", record)
