"""A model's summary, a study or a plan, as a notebook shows it: short tables and one figure.

A study and a plan speak the language of their `lang` option. A model has none, and speaks English.
Only `as_html` loads matplotlib.
"""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import jinja2
import pandas as pd

from gpstudio.bayesopt.plan import Plan
from gpstudio.gp.summary import ModelSummary, Relevance
from gpstudio.report import experiments, formatting
from gpstudio.report.assets import ASSETS
from gpstudio.report.blocks import Chart, Table
from gpstudio.report.document import text_columns
from gpstudio.report.headline import summarise, translator
from gpstudio.report.prose.statements import leading_scores
from gpstudio.report.style import Style
from gpstudio.report.tables import scores, settings
from gpstudio.report.tasks import task_report
from gpstudio.report.translation import Translator, beside
from gpstudio.study.result import StudyResult

_ROWS, _COLUMNS, _LINES, _CHARTS = 10, 16, 10, 4  # the most that are shown
_CELL_WIDTH = 90
_PIXELS_PER_INCH = 120  # on the screen; the picture has twice as many, for sharp displays
_MAIN_CHARTS = ("pred_vs_true", "confusion_matrix")


@dataclass(frozen=True)
class _Grid:
    title: str
    rows: Sequence[Sequence[str]]  # the header first


@dataclass(frozen=True)
class _View:
    say: Translator
    title: str
    tables: Sequence[_Grid]
    charts: Sequence[Chart]
    lines: Sequence[tuple[str, str]]  # a topic, which may be empty, and a sentence
    more: str  # the key of the sentence that says where the rest is


def as_line(result: object) -> str:
    """The `repr` of a summary or a plan. A study has its own."""
    if isinstance(result, ModelSummary):
        return f"<model of {result.rows} rows: {settings.describe_whole(result, Translator('en'))}>"
    assert isinstance(result, Plan)
    inputs = formatting.shorten(", ".join(result.settings.columns), _CELL_WIDTH)
    return f"<plan for {inputs}; a batch of {len(result.points)} in .settings>"


def as_html(result: object) -> str:
    """A fragment with no script or style sheet, so that it takes on the notebook's theme."""
    view = _view(result)
    template = jinja2.Environment(
        loader=jinja2.FileSystemLoader(ASSETS),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=formatting.printable,
    ).get_template("notebook.html")
    return template.render(
        title=view.title,
        tables=[_corner(table) for table in view.tables],
        pictures=[(chart.title, *_picture(chart)) for chart in view.charts[:_CHARTS]],
        lines=[*view.lines[:_LINES], *[("", "…")] * (len(view.lines) > _LINES)],
        more=view.say(f"notebook.more.{view.more}"),
    )


def _view(result: object) -> _View:
    if isinstance(result, ModelSummary):
        return _of_model(result)
    if isinstance(result, StudyResult):
        return _of_study(result)
    if isinstance(result, Plan):
        return _of_plan(result)
    assert isinstance(result, Mapping)
    return _of_studies(list(result.values()))


def _of_model(summary: ModelSummary) -> _View:
    from gpstudio.report.charts.overview import relevance_chart

    say, relevance, charts = Translator("en"), summary.relevance, []
    tables = [settings.members(summary, say)] if summary.members else []
    tables += settings.hyperparameters(summary, say)
    if isinstance(relevance, Relevance) and len(relevance.names) > 1:
        charts.append(relevance_chart(relevance, _ROWS, say))
    return _View(
        say,
        say("notebook.model", form=settings.describe_whole(summary, say), rows=summary.rows),
        [*map(_grid, tables)],
        charts,
        [("", say.sentences(note)) for note in summary.notes],
        "model",
    )


def _of_study(result: StudyResult) -> _View:
    say = translator(result, result.options.lang)
    metrics = scores.metrics(result, say)
    leading = {say.metric_label(key) for key in leading_scores(result)}
    metrics = replace(metrics, frame=metrics.frame[metrics.frame.iloc[:, 0].isin(leading)])
    # The table has the accuracy, which the first verdict would repeat.
    verdicts = summarise(result, say)[1:]
    title = say(
        "notebook.study",
        target=result.data.target,
        train=len(result.split.train),
        test=len(result.split.test),
        form=settings.describe_whole(result.summary, say),
    )
    lines = [(verdict.topic, line) for verdict in verdicts for line in verdict.lines]
    return _View(say, title, [_grid(metrics)], [_main_chart(result)], lines, "study")


def _of_studies(studies: Sequence[StudyResult]) -> _View:
    say = Translator(studies[0].options.lang if studies else "en")
    tested = [{key: s.test.metrics[key] for key in leading_scores(s)} for s in studies]
    frame = beside(
        say.frame(target=[study.data.target for study in studies]),
        pd.DataFrame(tested).rename(columns=say.metric),
    )
    table = Table("targets", say("notebook.test-scores"), frame, rounding="cell")
    charts = [replace(_main_chart(s), title=s.data.target) for s in studies[:_CHARTS]]
    warnings = [
        (study.data.target, say.sentences(finding.message))
        for study in studies
        for finding in study.findings
        if finding.severity != "note"
    ]
    title = say("notebook.studies", count=len(studies))
    return _View(say, title, [_grid(table)], charts, warnings, "studies")


def _of_plan(plan: Plan) -> _View:
    from gpstudio.report.charts.experiments import charts

    say = Translator(plan.options.lang)
    tables = experiments.tables(plan, say.language)
    drawn = charts(plan, say)
    return _View(
        say,
        say("notebook.plan", count=len(plan.points)),
        [_Grid(table.title, experiments.as_text(table)) for table in tables],
        [drawn[-1] if plan.campaign.is_pareto else drawn[0]],
        [("", say.sentences(line)) for line in (*plan.warnings, *plan.advice)],
        "plan",
    )


def _main_chart(result: StudyResult) -> Chart:
    say = translator(result, result.options.lang)
    charts: list[Chart] = task_report(result).charts.held_out_charts(result, say)
    return next(chart for chart in charts if chart.name in _MAIN_CHARTS)


def _grid(table: Table) -> _Grid:
    columns = ([column.header, *map(str, column.cells)] for column in text_columns(table))
    return _Grid(table.title, list(zip(*columns, strict=True)))


def _corner(table: _Grid) -> _Grid:
    """The first rows, and the columns at both ends, with dots for the rest."""
    half = _COLUMNS // 2
    rows = [
        [*row[:half], "…", *row[-half:]] if len(row) > _COLUMNS + 1 else row
        for row in table.rows[: _ROWS + 1]
    ]
    rows += [["…"] * len(rows[0])] * (len(table.rows) > len(rows))
    shortened = [[formatting.shorten(cell, _CELL_WIDTH) for cell in row] for row in rows]
    return _Grid(table.title, shortened)


def _picture(chart: Chart) -> tuple[str, int]:
    """The PNG in base 64, and its width on the screen."""
    from gpstudio.report.drawing import save_chart

    with TemporaryDirectory() as folder:
        path = Path(folder) / "chart.png"
        save_chart(chart.draw, [path], chart.size, Style(dpi=2 * _PIXELS_PER_INCH))
        encoded = base64.b64encode(path.read_bytes()).decode("ascii")
    return encoded, round(chart.size[0] * _PIXELS_PER_INCH)
