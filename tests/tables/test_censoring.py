"""Cells that give only a limit."""

import pytest

from gpstudio.tables import answers

MEASURED = [round(3.1 + 1.7 * step, 1) for step in range(20)]


@pytest.mark.parametrize(
    ("cell", "limit", "side"),
    [
        ("<0.01", 0.01, -1),
        ("≤ 1", 1, -1),
        ("<= 2.5", 2.5, -1),
        ("＜０．５", 0.5, -1),
        ("≦1", 1, -1),
        ("小于0.2", 0.2, -1),
        ("<-20", -20, -1),
        ("<1e-3", 0.001, -1),
        (">100", 100, 1),
        ("＞9999", 9999, 1),
        (">10^7", 1e7, 1),
        ("> 10⁷", 1e7, 1),
        ("≥2×10^6", 2e6, 1),
    ],
)
def test_a_limit_is_its_value_and_its_side(read_column, cell, limit, side):
    table = read_column([cell, *MEASURED, "", cell])
    assert table.frame["v"].dropna().tolist() == [limit, *MEASURED, limit]
    assert table.censored.keys() == {"v"}
    assert table.censored["v"].tolist() == [side, *[0] * 21, side]
    assert "substituted" in str(table.notes[-1])
    again = read_column(table.with_limits()["v"].fillna(""))
    assert again.frame.equals(table.frame)
    assert again.censored["v"].tolist() == table.censored["v"].tolist()


def test_most_cells_may_be_limits(read_column, read_sheets):
    assert read_column(["<1"] * 72 + [1.5, 7]).censored["v"].sum() == -72
    assert read_column(["<0,5", "1,5"], sep=";").frame["v"].tolist() == [0.5, 1.5]
    table = read_sheets([["x", "y"], [1, "<1"], [2, 4.5], [3, ">9"]])
    assert table.censored["y"].tolist() == [-1, 0, 1]


def test_limits_on_percentages(read_column):
    table = read_column([">99%", "45%", "<7%"])
    assert (table.frame["v"].tolist(), table.percent) == ([0.99, 0.45, 0.07], ("v",))
    assert table.with_limits()["v"].tolist() == [">99%", 0.45, "<7%"]


@pytest.mark.parametrize("cell", ["<", "<LOD", "<<1", "<1-2", "≥ten", "<>3"])
def test_a_malformed_limit_is_named(read_column, stop, cell):
    cells = [*MEASURED[:5], cell, "<1", *MEASURED[5:]]
    assert f"B7 (row 7) is “{cell}”" in stop("problem.limit", read_column, cells)
    blank = answers(read_column(cells, strict=False).problems["v"])[0]
    assert read_column(cells, **{blank.option: blank.value}).frame["v"].isna().sum() == 1


def test_not_detected_is_not_simply_advised_as_a_blank(read_column, stop):
    assert "write the limit" in stop("problem.stray", read_column, ["未检出", *MEASURED])


def test_a_limit_named_as_missing_is_a_blank_but_its_number_is_not(read_column):
    table = read_column(["<1", 1, 2.5], missing="<1")
    assert (table.frame["v"].isna().tolist(), table.censored) == ([True, False, False], {})


def test_levels_of_an_input_stay_apart(read_column):
    assert read_column([1, 2, "≥3"] * 9, target="x").frame["v"].tolist() == [1, 2, 3] * 9
    assert read_column([1, 2, ">2"] * 9, target="x").frame["v"].tolist() == ["1", "2", ">2"] * 9
    assert read_column([1, 2, ">2"] * 9, target="v").censored["v"].tolist() == [0, 0, 1] * 9
