"""A second file is read like the first, and can be written back as it was."""

import datetime as dt

import pandas as pd
import pytest

from gpstudio.tables import ColumnType

LIKE = {
    "Size (mm)": ColumnType("number"),
    "batch": ColumnType("category", ("001", "002", "-")),
    "ok": ColumnType("category", ("yes", "no")),
    "day": ColumnType("date"),
}


def cells(frame):
    return {name: [None if pd.isna(cell) else cell for cell in frame[name]] for name in frame}


@pytest.fixture
def read_after(read_column):
    """Read a column of new cells like a first one."""

    def read(first, new, name="v"):
        like = read_column(first, name=name).schema([name])
        return read_column(new, name=name, like=like).frame[name].tolist()

    return read


def test_names_types_and_labels_are_imposed(read_sheets):
    header = ["id", "OK", "size（mm）", "batch", "day", "remark"]
    rows = [["007", "YES", "12", 1, 45354, "<0.01"], ["008", "no", None, "-", None, -999]]
    assert cells(read_sheets([header, *rows], like=LIKE).frame) == {
        "id": ["007", "008"],
        "ok": ["yes", "no"],
        "Size (mm)": [12, None],
        "batch": ["001", "-"],
        "day": [dt.datetime(2024, 3, 3), None],
        "remark": ["<0.01", "-999"],
    }


def test_a_new_file_of_one_row_is_never_guessed_at(read_text, stop):
    def read(row, **options):
        return read_text(f"Size (mm);batch;ok;day|{row}|", like=LIKE, **options).frame

    stop("problem.decimal", read, "1,200;001;yes;2024-02-01")
    stop("problem.date-order", read, "12;001;yes;01/02/2024")
    stop("problem.stray", read, "big;001;yes;2024-02-01")
    stop("problem.october", read, "12;001;yes;2024.1")
    assert cells(read("12;003;yes;"))["batch"] == ["003"]
    assert cells(read("-200;2;yes;", missing=["-200"]))["Size (mm)"] == [None]
    assert "batch, day" in stop("column.needed", read_text, "size (mm),ok|1,no|", like=LIKE)


@pytest.mark.parametrize(
    ("name", "first", "new", "expected"),
    [
        ("v", ["20 g", "5 g"], ["20 mg", "1.5 kg", "3 g", "4", "7克"], [0.02, 1500, 3, 4, 7]),
        ("v", ["2 mg/L", "5 mg/L"], ["300 μg/L"], [0.3]),
        ("v", ["2 h", "5 h"], ["90 min"], [1.5]),
        ("mass (g)", [20, 5], ["20 mg"], [0.02]),
        ("v", [20, 5], ["20 g"], [20]),
        ("v", ["20%", "85%"], ["7%", "0.5"], [0.07, 0.5]),
        ("v", ["20%", "85%"], [91, 7], [0.91, 0.07]),
        ("v", [20, 85], ["7%", "50"], [7, 50]),
        ("v", [0.2, 0.85], ["7%"], [0.07]),
        ("C (%)", [0.2, 0.85], ["0.5%"], [0.5]),
    ],
)
def test_new_numbers_are_in_the_first_files_unit(read_after, name, first, new, expected):
    assert read_after(first, new, name) == expected


@pytest.mark.parametrize(
    ("first", "new"), [("20 g", "20 mL"), ("20 °C", "293 K"), ("2 m2", "2 cm2"), ("2 g", "2%")]
)
def test_a_unit_that_cannot_be_converted_stops(read_after, stop, first, new):
    assert new in stop("problem.other-unit", read_after, [first], [new])


def test_the_units_row_counts_too(read_text):
    like = read_text("m,y|g,MPa|20,1|5,2|").schema(["m"])
    assert cells(read_text("m,y|mg,MPa|20,1|500,2|", like=like).frame)["m"] == [0.02, 0.5]


def test_the_answer_on_filling_down_is_remembered(read_text):
    text = "g,x,y|A,1,2|,2,3|B,1,4|,2,6|"
    for answer, expected in (("g", list("AABB")), ("none", ["A", None, "B", None])):
        like = read_text(text, fill_down=answer).schema(["g"])
        assert cells(read_text(text, like=like).frame)["g"] == expected


def test_pairs_are_split_again(read_text, stop):
    like = {"BP_1": ColumnType("number"), "BP_2": ColumnType("number")}
    assert cells(read_text("x,BP|1,180/90|2,NA|", like=like).frame)["BP_2"] == [90, None]
    assert "B2" in stop("problem.stray", read_text, "x,BP|1,180|", like=like)


def test_the_sheet_that_is_yet_to_be_measured_is_preferred(read_sheets):
    old = [["x", "y"], [1, 2], [2, 4], [3, 5]]
    for new in ([["x"], [7]], [["x", "y"], [7, None], [8, None]]):
        sheets = {"old": old, "new": new}
        assert read_sheets(sheets, like={"x": ColumnType("number")}, unmeasured="y").sheet == "new"


def test_cells_as_written(read_text, read_sheets):
    text = "lot;m;y;day|1.10;20 g;1,50;01.02.2024|007;NA;-2,5;13.02.2024|"
    assert cells(read_text(text, like={"y": ColumnType("number")}, verbatim=True).written) == {
        "lot": ["1.10", "007"],
        "m": ["20 g", "NA"],
        "y": ["1.50", "-2.5"],
        "day": ["01.02.2024", "13.02.2024"],
    }
    rows = [["007", 3, dt.time(6, 30)], [7, None, "late"]]
    written = read_sheets([["a", "b", "c"], *rows], verbatim=True, strict=False).written
    assert [*zip(*cells(written).values(), strict=True)] == [*map(tuple, rows)]
