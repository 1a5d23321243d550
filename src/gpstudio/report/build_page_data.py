"""A study's blocks, and a user's own rows, as the text that the web page shows."""

from pathlib import Path

import pandas as pd

from gpstudio.report import formatting
from gpstudio.report.blocks import Chart, Table
from gpstudio.report.document import Document, caption, text_columns
from gpstudio.report.headline import headline
from gpstudio.report.page_data import PageData, Picture, TextTable
from gpstudio.report.prose.statements import leading_scores
from gpstudio.report.translation import Translator
from gpstudio.study.result import StudyResult

SHOWN_ROWS, SHOWN_COLUMNS = 100, 100
_CELL_WIDTH = 60


def study_page_data(result: StudyResult, document: Document, workbook: Path) -> PageData:
    say, y = document.say, result.data.y

    def captioned(block: Table | Chart) -> str:
        return caption(say, document.labels[block.name], block.title)

    charts = [block for block in document.blocks if isinstance(block, Chart)]
    tables = [block for block in document.blocks if isinstance(block, Table)]
    return PageData(
        "study",
        formatting.printable(document.title),
        result.source.name or "",
        workbook.name,
        scores=tuple((say.metric(key), value) for key, value in leading_scores(result).items()),
        verdicts=tuple(headline(result, say.language)),
        pictures=tuple(
            Picture(
                f"{chart.name}.png",
                captioned(chart),
                formatting.printable(chart.note),
                chart.size[0],
            )
            for chart in charts
        ),
        # The table of symbols belongs with the report's equations.
        tables=tuple(_text_table(t, captioned(t), say) for t in tables if t.name != "symbols"),
        target_range=None if result.data.classes else (float(y.min()), float(y.max())),
        written_in=result.options.lang,
    )


def _text_table(table: Table, title: str, say: Translator) -> TextTable:
    columns = text_columns(table)
    return TextTable(
        title,
        tuple(column.header for column in columns),
        tuple(column.align for column in columns),
        tuple(zip(*(map(str, column.cells) for column in columns), strict=True)),
        formatting.printable(say.sentences(*table.notes)),
    )


def first_rows(frame: pd.DataFrame, digits: int) -> TextTable:
    """The top left corner of a user's table. Blanks stay blank, and nothing is padded."""
    corner = frame.iloc[:SHOWN_ROWS, :SHOWN_COLUMNS]

    def shown(value: object) -> str:
        if pd.isna(value):
            return ""
        if isinstance(value, float):
            return f"{value:z.{15 if value.is_integer() else digits}g}"
        return formatting.shorten(formatting.cell_text(value), _CELL_WIDTH)

    return TextTable(
        "",
        tuple(map(formatting.printable, corner.columns)),
        tuple("right" if dtype.kind in "iuf" else "left" for dtype in corner.dtypes),
        tuple(tuple(map(shown, row)) for row in corner.itertuples(index=False)),
    )
