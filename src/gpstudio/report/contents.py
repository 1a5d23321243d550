"""The one list of a study's tables, figures and paragraphs, which every writer renders."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from gpstudio.locales import Language
from gpstudio.report.blocks import Block, Chart, Sheet, Table
from gpstudio.report.charts.explanations import explanation_charts
from gpstudio.report.charts.overview import overview_charts
from gpstudio.report.document import Document, caption, label
from gpstudio.report.prose.outline import compose
from gpstudio.report.tables import explanations, rows, scores, settings, verdicts
from gpstudio.report.tasks import task_report
from gpstudio.report.translation import Translator
from gpstudio.study.result import StudyResult

_FOLD_SHEETS = 50  # the validation sheet holds every fold, however many


@dataclass(frozen=True)
class Contents:
    document: Document  # the report: its blocks in reading order, and their numbers
    sheets: tuple[Sheet, ...]  # the workbook, each table titled by its numbered caption

    @property
    def blocks(self) -> tuple[Block, ...]:
        return self.document.blocks

    @property
    def charts(self) -> list[Chart]:
        return [block for block in self.blocks if isinstance(block, Chart)]


def contents(result: StudyResult, language: Language) -> Contents:
    say = Translator(language)
    charts = [*task_report(result).charts.study_charts(result, say), *overview_charts(result, say)]
    charts += explanation_charts(result, say)
    tables = {table.name: table for table in _tables(result, say)}
    document = compose(result, {**tables, **{chart.name: chart for chart in charts}}, say)
    shown = [block for block in document.blocks if isinstance(block, Chart)]
    captions = {c.name: caption(say, document.labels[c.name], c.title) for c in shown}
    tables["figures"] = verdicts.figures(shown, captions, not result.options.quick, say)
    return Contents(document, tuple(_sheets(result, tables, say)))


def _tables(result: StudyResult, say: Translator) -> Iterator[Table]:
    for table in (
        *(rows.raw, rows.processed, rows.training, rows.testing, rows.predictions, rows.validation),
        *(scores.metrics, scores.folds, explanations.relevance, settings.flat, settings.grouped),
        *(verdicts.summary, verdicts.findings),
    ):
        yield table(result, say)
    yield from (rows.fold_predictions(result, fold, say) for fold in result.cv.folds[:_FOLD_SHEETS])
    yield scores.learning(result.learning_curve, say)
    yield from settings.hyperparameters(result.summary, say)
    if result.summary.candidates:
        yield settings.candidates(result.summary, say)
    yield from task_report(result).tables(result, say)
    if result.comparison is not None:
        yield scores.baselines(result, result.comparison, say)
    if result.description is not None:
        yield from explanations.described(result.description, say)
    if (found := result.explanations) is not None:
        yield explanations.importance(found, say)
        yield explanations.shap_values(result, found, say)
        if found.effects:
            yield explanations.effects(found, say)


def _sheet_plan(result: StudyResult, say: Translator) -> Iterator[tuple[str, Sequence[str]]]:
    """Each sheet's name and the names of its tables, in the workbook's order."""

    def each(names: str) -> Iterator[tuple[str, Sequence[str]]]:
        return ((say(f"report.sheet.{name}"), [name]) for name in names.split())

    yield from each("raw processed train test metrics predictions confusion per-class")
    yield from each("learning relevance figures settings folds")
    for fold in result.cv.folds:
        yield say("report.sheet.fold", number=fold.number), [f"fold-{fold.number}"]
    yield from each("validation stages summary")
    yield from each("findings candidates baselines coverage importance effects shap")
    yield say("report.sheet.description"), ["numbers", "categories"]


def _sheets(result: StudyResult, tables: dict[str, Table], say: Translator) -> Iterator[Sheet]:
    count = 0
    for name, wanted in _sheet_plan(result, say):
        present = [tables[key] for key in wanted if key in tables]
        captioned = tuple(
            replace(table, title=caption(say, label(say, "table", number), table.title))
            for number, table in enumerate(present, count + 1)
        )
        count += len(present)
        if captioned:
            yield Sheet(name, captioned, opens="summary" in wanted)
