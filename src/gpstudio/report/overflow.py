"""Tables too big for a workbook that opens quickly go whole to CSV files beside it."""

from dataclasses import replace
from pathlib import Path

from gpstudio.report.blocks import Sheet
from gpstudio.report.translation import Translator
from gpstudio.report.workbook import MOST_COLUMNS, has_overlong_text
from gpstudio.tables import write_csv

MOST_ROWS, MOST_CELLS = 10_000, 300_000
_SAMPLE_ROWS, _SAMPLE_CELLS = 500, 30_000


def spill(sheet: Sheet, folder: Path, say: Translator) -> Sheet:
    """The sheet as it is; or its first rows, with a note that names the CSV file now written."""
    table, *others = sheet.tables
    rows, columns = table.frame.shape
    fits = rows <= MOST_ROWS and rows * columns <= MOST_CELLS and columns <= MOST_COLUMNS
    if fits and not has_overlong_text(table.frame):
        return sheet
    file = f"{sheet.name}.csv"
    write_csv(table.frame, folder / file)
    kept = min(_SAMPLE_ROWS, max(_SAMPLE_CELLS // columns, 1))
    sample = table.frame.iloc[:kept, :MOST_COLUMNS]
    note = say("report.note.overflow", shown=len(sample), rows=rows, file=file)
    return replace(
        sheet, tables=(replace(table, frame=sample, notes=(note, *table.notes)), *others)
    )
