import openpyxl
import pytest

from gpstudio.errors import GPStudioError
from gpstudio.tables import read_table


@pytest.fixture
def read_text(tmp_path):
    """Read text as a file. In it, "|" ends a line."""

    def read(text, *, name="table.csv", saved_as="utf-8", **options):
        path = tmp_path / name
        path.write_bytes(text.replace("|", "\n").encode(saved_as))
        return worded(read_table(path, **options))

    return read


@pytest.fixture
def read_sheets(tmp_path):
    """Read {sheet: rows}, or just rows, as a workbook."""

    def read(sheets, *, merge=(), hide=(), **options):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in (sheets if isinstance(sheets, dict) else {"Sheet1": sheets}).items():
            sheet = book.create_sheet(name)
            sheet.sheet_state = "hidden" if name in hide else "visible"
            for row in rows:
                sheet.append(row)
            for cells in merge:
                sheet.merge_cells(cells)
        book.save(tmp_path / "book.xlsx")
        return worded(read_table(tmp_path / "book.xlsx", **options))

    return read


@pytest.fixture
def read_column(read_text):
    """Read cells as the column "v", beside a column of whole numbers."""

    def read(cells, *, name="v", sep="\t", **options):
        lines = [f'{row * 7 % 5}{sep}"{cell}"' for row, cell in enumerate(cells)]
        return read_text("|".join([f"x{sep}{name}", *lines]), sep=sep, **options)

    return read


@pytest.fixture
def stop():
    """The English of the error with which a call stops."""

    def run(key, call, *arguments, **options):
        with pytest.raises(GPStudioError) as caught:
            call(*arguments, **options)
        assert caught.value.message.key == f"tables.{key}"
        assert caught.value.message.render("zh")
        return str(caught.value)

    return run


def worded(table):
    for note in table.notes:
        assert note.render("en") != note.render("zh")
    return table
