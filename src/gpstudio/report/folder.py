"""A report's folder: its figures, workbook, two documents and the web page's text."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import get_args

from gpstudio.atomic_write import atomic_folder, workbook_name
from gpstudio.locales import Language
from gpstudio.processes import processes
from gpstudio.report.blocks import Chart
from gpstudio.report.build_page_data import completed
from gpstudio.report.contents import Contents
from gpstudio.report.drawing import save_chart
from gpstudio.report.overflow import spill
from gpstudio.report.study_contents import contents
from gpstudio.report.study_files import write_study_files
from gpstudio.report.style import Style
from gpstudio.report.tables.verdicts import DATA_FOLDER
from gpstudio.report.translation import Translator
from gpstudio.report.workbook import write_workbook
from gpstudio.study.result import StudyResult
from gpstudio.tables import write_csv

Count = Callable[[int, int], None]  # is told (steps done, steps)


def write_folder(
    result: StudyResult,
    out: Path,
    language: Language,
    progress: Count | None = None,
    style: Style | None = None,
    origin: Path | None = None,
) -> Path:
    """Write a study's folder inside `out` and return it. `origin` is one that it restyles."""
    style = style or Style(result.options.figure_format, result.options.dpi)
    listed = partial(contents, result, names=style.names)
    files = partial(write_study_files, result, origin)
    return write_report(listed, files, out, language, style, progress)


def write_report(
    contents_in: Callable[[Language], Contents],
    write_files: Callable[[Path, str, Translator], None],
    out: Path,
    language: Language,
    style: Style,
    progress: Count | None,
) -> Path:
    """Write a new folder inside `out`. `write_files` adds the rest, given it and its time stamp."""
    both = {each: _sized(contents_in(each), style) for each in get_args(Language)}
    listed, [other] = both[language], (v for k, v in both.items() if k != language)
    if style.bilingual:
        listed = replace(listed, document=replace(listed.document, second=other.document))
    say = listed.document.say

    def name(stamp: str) -> str:
        return say(f"report.folder.{listed.page.kind}", stamp=stamp)

    # New workers would not load in time to help, but those of the command in hand draw too.
    with atomic_folder(out, name) as (folder, stamp), processes(1) as start:
        workbook = workbook_name(out / name(stamp), f"{name(stamp)}.xlsx")
        drawn = start(
            [partial(_write_chart, folder, chart, style, listed.quick) for chart in listed.charts]
        )
        done, total = count(1), len(listed.charts) + 3

        def advance() -> None:
            if progress is not None:
                progress(next(done), total)

        def pictures() -> Iterator[Path]:
            for path in drawn:
                advance()
                yield path

        _write_sheets(folder / workbook, listed)
        advance()
        for code, each in both.items():
            completed(each.page, each.document, workbook, language).write(folder, code)
        write_files(folder, stamp, say)
        advance()
        if listed.quick:
            list(pictures())
        else:
            _write_documents(folder, listed, pictures())
        advance()
    return out / name(stamp)


def _sized(listed: Contents, style: Style) -> Contents:
    blocks = (
        replace(b, size=style.size(b.size)) if isinstance(b, Chart) else b for b in listed.blocks
    )
    return replace(listed, document=replace(listed.document, blocks=tuple(blocks)))


def _write_chart(folder: Path, chart: Chart, style: Style, quick: bool) -> Path:
    # The workbook and the reports show the PNG, so other formats come in addition.
    paths = [folder / f"{chart.name}.{suffix}" for suffix in {"png", *style.formats}]
    save_chart(chart.draw, paths, chart.size, style)
    if not quick:
        (folder / DATA_FOLDER).mkdir(exist_ok=True)
        write_csv(chart.data, folder / DATA_FOLDER / f"{chart.name}.csv")
    return folder / f"{chart.name}.png"


def _write_sheets(path: Path, listed: Contents) -> None:
    write_workbook(
        path, (spill(sheet, path.parent, listed.document.say) for sheet in listed.sheets)
    )


def _write_documents(folder: Path, listed: Contents, pictures: Iterator[Path]) -> None:
    # A quick study need not wait for Jinja and python-docx to load.
    from gpstudio.report.html import write_html
    from gpstudio.report.word import write_word

    write_word(folder / "report.docx", listed.document, pictures)
    write_html(folder / "report.html", listed.document, folder)
