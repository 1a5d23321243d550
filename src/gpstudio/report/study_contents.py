"""The contents of a study's report and workbook."""

from collections.abc import Iterator, Sequence

from gpstudio.locales import Language
from gpstudio.report.blocks import Chart, Table
from gpstudio.report.charts.clinical import clinical_charts
from gpstudio.report.charts.comparison import comparison_charts
from gpstudio.report.charts.explanations import explanation_charts
from gpstudio.report.charts.overview import overview_charts
from gpstudio.report.contents import Contents, SheetPlan, one_table_each
from gpstudio.report.headline import summarise, translator
from gpstudio.report.names import DisplayNames
from gpstudio.report.page_data import PageData
from gpstudio.report.prose.outline import compose
from gpstudio.report.prose.statements import leading_scores
from gpstudio.report.tables import explanations, rows, scores, settings, verdicts
from gpstudio.report.tables.clinical import clinical_tables
from gpstudio.report.tables.comparison import comparison_tables
from gpstudio.report.tables.related import related_tables
from gpstudio.report.tasks import task_report
from gpstudio.report.translation import Translator
from gpstudio.study.result import StudyResult

_FOLD_SHEETS = 50  # the validation sheet holds every fold, however many


def contents(
    result: StudyResult, language: Language, names: DisplayNames | None = None
) -> Contents:
    say, y = translator(result, language, names), result.data.y
    shown = exhibits(result, say)

    def workbook() -> tuple[dict[str, Table], SheetPlan]:
        tables = (*shown.values(), *_workbook_tables(result, say))
        return {each.name: each for each in tables if isinstance(each, Table)}, _plan(result, say)

    page = PageData(
        "study",
        "",
        result.source.name or "",
        "",
        scores=tuple((say.metric_label(k), value) for k, value in leading_scores(result).items()),
        verdicts=tuple(summarise(result, say)),
        target_range=None if result.data.classes else (float(y.min()), float(y.max())),
    )
    return Contents(compose(result, shown, say), workbook, page, result.options.quick)


def exhibits(result: StudyResult, say: Translator) -> dict[str, Table | Chart]:
    """The tables and charts that a report may show, by name."""
    task = task_report(result)
    found: list[Table | Chart] = [
        *task.charts.study_charts(result, say),
        *overview_charts(result, say),
        *comparison_charts(result, say),
        *clinical_charts(result.clinical, say),
        *explanation_charts(result, say),
        scores.metrics(result, say),
        *settings.hyperparameters(result.summary, say),
        *task.tables(result, say),
        *comparison_tables(result, say),
        *related_tables(result, say),
        *clinical_tables(result.clinical, result.data, say),
    ]
    if result.summary.candidates:
        found.append(settings.candidates(result.summary, say))
    if result.summary.members:
        found.append(settings.members(result.summary, say))
    if result.description is not None:
        found += explanations.described(result.description, say)
    if result.explanations is not None:
        found.append(explanations.importance(result.explanations, say))
    return {each.name: each for each in found}


def _workbook_tables(result: StudyResult, say: Translator) -> Iterator[Table]:
    for table in (
        *(rows.raw, rows.processed, rows.training, rows.testing, rows.predictions, rows.validation),
        *(scores.folds, explanations.relevance, settings.flat, settings.grouped),
        *(verdicts.summary, verdicts.findings),
    ):
        yield table(result, say)
    yield from (rows.fold_predictions(result, fold, say) for fold in result.cv.folds[:_FOLD_SHEETS])
    yield scores.learning(result.learning_curve, say)
    if (found := result.explanations) is not None:
        yield explanations.shap_values(result, found.shap, say)
        if found.effects:
            yield explanations.effects(found, say)
    if result.details is not None and result.details.interactions is not None:
        yield explanations.interactions(result.details.interactions, say)


def _plan(result: StudyResult, say: Translator) -> Iterator[tuple[str, Sequence[str]]]:
    yield from one_table_each("raw processed train test metrics predictions confusion", say)
    yield from one_table_each("per-class learning relevance figures settings folds", say)
    for fold in result.cv.folds:
        yield say("report.sheet.fold", number=fold.number), [f"fold-{fold.number}"]
    yield from one_table_each("validation stages summary findings", say)
    yield say("report.sheet.candidates"), ["candidates", "members"]
    yield say("report.sheet.related"), ["borrowing", "related"]
    yield from one_table_each("baselines", say)
    yield from one_table_each("" if result.options.quick else "coverage", say)
    yield from one_table_each("importance effects shap", say)
    yield say("report.sheet.description"), ["numbers", "categories"]
    yield from one_table_each("models repeats splits interactions", say)
    yield from one_table_each("by-outcome operating-points delong", say)
