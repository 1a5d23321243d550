from datetime import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest

from gpstudio.errors import GPStudioError
from gpstudio.report import overflow
from gpstudio.report.blocks import Sheet, Table
from gpstudio.report.translation import Translator
from gpstudio.report.workbook import write_frames, write_workbook

TEXTS = ["=1+1", "{=1+1}", "+1", "@x", "http://example.com", "<r><t>x</t></r>", "007", "1e5"]


def cells(path, name):
    return list(openpyxl.load_workbook(path)[name].iter_rows())


def test_text_stays_text_in_headers_and_cells(tmp_path):
    frame = pd.DataFrame([TEXTS], columns=TEXTS)
    write_frames(tmp_path / "a.xlsx", {"data": frame})
    for row in cells(tmp_path / "a.xlsx", "data"):
        assert [cell.value for cell in row] == TEXTS
        assert {(cell.data_type, cell.hyperlink) for cell in row} == {("s", None)}


def test_every_kind_of_value_arrives(tmp_path):
    frame = pd.DataFrame(
        {
            "number": [0.1 + 2e-12, np.nan, np.inf],
            "whole": pd.array([1, None, 1234567890123456789], dtype="Int64"),
            "flag": [True, False, True],
            "date": pd.to_datetime(["2024-03-31 08:30", None, "1850-01-01 00:00"]),
            "category": pd.Categorical(["a", None, "b"]),
        }
    )
    write_frames(tmp_path / "a.xlsx", {"data": frame})
    assert [[cell.value for cell in row] for row in cells(tmp_path / "a.xlsx", "data")[1:]] == [
        [0.1 + 2e-12, 1, True, datetime(2024, 3, 31, 8, 30), "a"],
        [None, None, False, None, None],
        ["inf", "1234567890123456789", True, "1850-01-01 00:00:00", "b"],
    ]


def test_text_that_excel_would_cut_is_refused(tmp_path):
    with pytest.raises(GPStudioError, match="csv"):
        write_frames(tmp_path / "a.xlsx", {"data": pd.DataFrame({"a": ["x" * 40_000]})})
    assert not list(tmp_path.iterdir())


def test_a_titled_sheet_is_pleasant_to_open(tmp_path):
    frame = pd.DataFrame({"很长很长很长的列名": [1234.56789, 3.0], "share": [0.5, 0.25]})
    table = Table("t", "Table 1. Title", frame, ("A note.",), percent=("share",))
    write_workbook(tmp_path / "a.xlsx", [Sheet("a", (table,)), Sheet("b", (table,), opens=True)])
    sheet = openpyxl.load_workbook(tmp_path / "a.xlsx").active
    assert (sheet.title, sheet.freeze_panes, sheet["A1"].value) == ("b", "A3", "Table 1. Title")
    assert (sheet["A3"].value, sheet["B3"].number_format) == (1234.56789, "0.0%")
    assert sheet.column_dimensions["A"].width > 18
    assert sheet["A6"].value == "A note."


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"a": np.arange(overflow.MOST_ROWS + 1)}),
        pd.DataFrame({"a": ["x" * 40_000, "y"]}),
    ],
)
def test_a_table_too_big_for_a_sheet_goes_whole_to_csv(tmp_path, frame):
    sheet = overflow.spill(
        Sheet("Raw data", (Table("raw", "Title", frame),)), tmp_path, Translator("en")
    )
    write_workbook(tmp_path / "a.xlsx", [sheet])
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "Raw data.csv"), frame)
    rows = cells(tmp_path / "a.xlsx", "Raw data")
    assert len(rows) < 1000
    assert any("Raw data.csv" in str(cell.value) for row in rows[:10] for cell in row)
