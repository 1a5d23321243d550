"""The result folder."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from gpstudio.atomic_write import atomic_folder, workbook_name
from gpstudio.atomic_write import check_writable as check_writable
from gpstudio.locales import Language
from gpstudio.model_file import save_model
from gpstudio.options import StudyOptions
from gpstudio.report import records, scripts
from gpstudio.report.blocks import Chart
from gpstudio.report.build_page_data import study_page_data
from gpstudio.report.contents import Contents, contents
from gpstudio.report.drawing import save_chart
from gpstudio.report.overflow import spill
from gpstudio.report.tables.verdicts import DATA_FOLDER
from gpstudio.report.translation import Translator
from gpstudio.report.workbook import write_workbook
from gpstudio.study.result import StudyResult
from gpstudio.tables import write_csv


def write_folder(
    result: StudyResult,
    out: Path,
    language: Language,
    progress: Callable[[int, int], None] | None = None,
) -> Path:
    """Write a new folder inside `out` and return it. `progress` gets (steps done, steps)."""
    say, listed = Translator(language), contents(result, language)

    def name(stamp: str) -> str:
        return say("report.folder", stamp=stamp)

    with atomic_folder(out, name) as (folder, stamp):
        steps = [partial(_write_chart, folder, chart, result.options) for chart in listed.charts]
        workbook = folder / workbook_name(out / name(stamp), f"{name(stamp)}.xlsx")
        steps += [
            partial(_write_sheets, workbook, listed, say),
            partial(study_page_data(result, listed.document, workbook).write, folder, language),
            partial(_write_reusable, folder, stamp, result, say),
        ]
        if not result.options.quick:
            steps.append(partial(_write_reports, folder, listed))
        for done, step in enumerate(steps, 1):
            step()
            if progress is not None:
                progress(done, len(steps))
    return out / name(stamp)


def _write_chart(folder: Path, chart: Chart, options: StudyOptions) -> None:
    # The workbook and the reports show the PNG, so other formats come in addition.
    paths = [folder / f"{chart.name}.{suffix}" for suffix in {"png", *options.figure_format}]
    save_chart(chart.draw, paths, chart.size, options.dpi)
    if not options.quick:
        (folder / DATA_FOLDER).mkdir(exist_ok=True)
        write_csv(chart.data, folder / DATA_FOLDER / f"{chart.name}.csv")


def _write_sheets(path: Path, listed: Contents, say: Translator) -> None:
    write_workbook(path, (spill(sheet, path.parent, say) for sheet in listed.sheets))


def _write_reports(folder: Path, listed: Contents) -> None:
    # A quick study need not wait for Jinja and python-docx to load.
    from gpstudio.report.html import write_html
    from gpstudio.report.word import write_word

    write_html(folder / "report.html", listed.document, folder)
    write_word(folder / "report.docx", listed.document, folder)


def _write_reusable(folder: Path, stamp: str, result: StudyResult, say: Translator) -> None:
    """The model, the records and the scripts."""
    save_model(result.model, folder / records.MODEL_FILE)
    if result.final_model is not None:
        save_model(result.final_model, folder / records.FINAL_MODEL_FILE)
    inputs = scripts.copy_inputs(folder, result)
    records.write_json(folder / "results.json", records.results(result, say))
    records.write_json(folder / "model_metadata.json", records.model_metadata(result, inputs, say))
    scripts.write_predict_script(folder, result, say)
    scripts.write_repro_script(folder, stamp, result, inputs, say)
