"""A study's blocks, and a user's own rows, as the text that the web page shows."""

from dataclasses import replace

import pandas as pd

from gpstudio.locales import Language
from gpstudio.report import formatting
from gpstudio.report.blocks import Chart, Table
from gpstudio.report.document import Document, text_columns
from gpstudio.report.page_data import PageData, Picture, TextTable
from gpstudio.report.translation import Translator

SHOWN_ROWS, SHOWN_COLUMNS = 100, 100
_CELL_WIDTH = 60


def completed(page: PageData, document: Document, workbook: str, written_in: Language) -> PageData:
    """The page with the document's title, figures and tables."""
    say = document.say
    charts = [block for block in document.blocks if isinstance(block, Chart)]
    # The table of symbols belongs with the report's equations.
    tables = [b for b in document.blocks if isinstance(b, Table) and b.name != "symbols"]
    return replace(
        page,
        title=formatting.printable(document.title),
        workbook=workbook,
        pictures=tuple(
            Picture(
                f"{c.name}.png", document.captions(c)[0], formatting.printable(c.note), c.size[0]
            )
            for c in charts
        ),
        tables=tuple(_text_table(table, document.captions(table)[0], say) for table in tables),
        written_in=written_in,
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
