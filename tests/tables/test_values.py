"""Cells get the right type and value, or the reading stops and says why."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest

from gpstudio.tables import table_from_frame

MEASURED = [f"{value:.2f}" for value in np.linspace(3.1, 48.7, 30)]


def values(table, name="v"):
    return [None if pd.isna(value) else value for value in table.frame[name]]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,5", "2", "-0,25"], [1.5, 2, -0.25]),
        (["1,200", "3.5"], [1200, 3.5]),
        (["1,200", "3,5"], [1.2, 3.5]),
        (["1.200", "3,5"], [1200, 3.5]),
        (["1,200", "1,234,567"], [1200, 1234567]),
        (["1,200", "0,125"], [1.2, 0.125]),
        (["1.200", "3.125"], [1.2, 3.125]),
        (["1 234,5", "2\u00a0000"], [1234.5, 2000]),
        (["1'234.5", "7"], [1234.5, 7]),
        (["1,234E3", "2"], [1234, 2]),
        (["1.5×10^3", "2E-2"], [1500, 0.02]),
        (["1.5×10³", "2×10⁻²"], [1500, 0.02]),
        (["'12.5", "1.5D+02", "#WERT!"], [12.5, 150, None]),
        (["0.7%", "25 %", "0"], [0.007, 0.25, 0]),
        (["$1,200.50", "-$3", "$-4", "5"], [1200.5, -3, -4, 5]),
        (["12,5 €", "3 €"], [12.5, 3]),
        (["１２．５", "－３", "−4"], [12.5, -3, -4]),
        (["(3.5)", "2", "4-"], [-3.5, 2, -4]),
        (["12 mm", "13.5mm"], [12, 13.5]),
        (["10^3", "10²"], [1000, 100]),
        (["11w+6", "13w", "16W+1", "12W", "20周+3"], [11 + 6 / 7, 13, 16 + 1 / 7, 12, 20 + 3 / 7]),
        (["1h30min", "2 h"], [1.5, 2]),
        (["007", "12", "1.5"], [7, 12, 1.5]),
        (["18.00.00", "19.30.00"], [18, 19.5]),
        (["9:15 PM", "12:30 AM"], [21.25, 0.5]),
        *[
            (["1.5", mark, "2"], [1.5, None, 2])
            for mark in ["NA", "n/a", "-", "—", "/", "无数据", "#DIV/0!", "None", "无", " ", "?"]
        ],
    ],
)
def test_numbers(read_column, cells, expected):
    assert values(read_column(cells)) == expected


@pytest.mark.parametrize(
    ("cells", "sep"),
    [(["1,200", "950"], "\t"), (["1,200"], ";"), (["1.200"], ";"), (["1.200", "950"], "\t")],
)
def test_an_ambiguous_mark_stops_until_it_is_given(read_column, stop, cells, sep):
    assert "--decimal" in stop("problem.decimal", read_column, cells, sep=sep)
    readings = {mark: values(read_column(cells, sep=sep, decimal=mark))[0] for mark in ".,"}
    assert readings[cells[0][1]] == 1.2
    assert sorted(readings.values()) == [1.2, 1200]


def test_the_mark_is_decided_for_the_whole_file(read_text, stop):
    assert values(read_text("v;w|1,200;2,5|")) == [1.2]
    assert values(read_text("v;w|1,200;2.5|")) == [1200]
    assert values(read_text('v,w|"1,200",2|')) == [1200]
    assert "A3" in stop("problem.mixed-decimals", read_text, 'v,w|1.5,2|"2,5",3|')
    assert values(read_text('v,w|1.5,2|"2,5",3|', decimal=".")) == [1.5, 2.5]


@pytest.mark.parametrize("stray", ["35±2", "ND", "未检出", "1.2.3", "7²", "inf"])
def test_a_stray_cell_stops_with_its_address(read_column, stop, stray):
    cells = [*MEASURED[:5], stray, *MEASURED[5:]]
    assert "B7" in stop("problem.stray", read_column, cells)
    assert values(read_column(cells, missing=stray))[4:7] == [9.39, None, 10.96]
    assert values(read_column(cells, categorical=["V"]))[5] == stray
    assert list(read_column(cells, strict=False).problems) == ["v"]


@pytest.mark.parametrize(
    "cells",
    [
        ["ND"] * 40 + MEASURED[:6],
        [f"{value}±2" for value in MEASURED],
        ["1", "2", "3"] * 9 + ["2?"],
        [f"{value}ab" for value in MEASURED] * 3,
        [f"{days} Tage" for days in range(3, 30)] * 3,
    ],
)
def test_numbers_never_turn_into_categories_silently(read_column, stop, cells):
    stop("problem.stray", read_column, cells)


@pytest.mark.parametrize(
    "cells",
    [["5", "12 mm", "7"], ["3 cm", "12 mm"], ["25%", "30"], ["$3", "€4"], ["3万", "8000"] * 9],
)
def test_mixed_units_stop(read_column, stop, cells):
    stop("problem.units", read_column, cells)


def test_the_unit_of_the_header_may_be_repeated(read_column):
    assert values(read_column(["5", "12 mm"], name="d (mm)"), "d (mm)") == [5, 12]


@pytest.mark.parametrize(
    "labels",
    [
        ["None", "无", "salt"],
        ["Na", "K", "Ca"],
        ["+", "-"],
        ["AA", "Aa", "aa"],
        ["001", "002", "010"],
        ["110101199003074518", "110101199003074519"],
        ["2", "4", "more"],
        ["0", "1", "2", "3+"],
        ["<0", "0<=X<200", ">=200"],
        ["<5", ">5"],
        ["<18", "18-65", ">65"],
        [f"1.{lot}" for lot in range(1, 13)],
        ["10-19", "20-29", "30-39"],
        ["1-1", "1-2", "2-1"],
        ["1:10", "1:20", "1:50"],
        ["2011-12", "2012-13", "2013-14"],
        ["1A", "1B", "2A"],
        ["(1)", "(2)"],
        ["May", "June"],
        ["1.2.10", "1.3.10"],
    ],
)
def test_labels_stay_as_they_are(read_column, labels):
    assert values(read_column(labels * 4)) == labels * 4


def test_spellings_of_one_label_are_joined(read_column):
    assert values(read_column(["yes", " yes", "YES ", "No", "NA"])) == [*["yes"] * 3, "No", None]
    assert values(read_column(["A 1", "A 1", "Ａ\u00a0１", "A  1"])) == ["A 1"] * 4
    assert [note.key for note in read_column(["AA", "Aa"]).notes] == ["tables.note.case-variants"]


def test_booleans(read_column, read_sheets):
    assert read_column(["TRUE", "false", "True"]).frame["v"].dtype == bool
    assert values(read_column(["TRUE", "", "false"])) == ["True", None, "False"]
    assert values(read_sheets([["v", "y"], [True, 1], [False, 2]])) == [True, False]


def test_categorical_columns_keep_their_text(read_column):
    assert values(read_column(["01", "2.0", "1.10"], categorical=["v"])) == ["01", "2", "1.10"]
    assert values(read_column(["NA", "EU"], categorical=["v"], missing="none")) == ["NA", "EU"]


@pytest.mark.parametrize(
    "pattern",
    [
        *["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "{0.year}年{0.month}月{0.day}日", "%Y%m%d"],
        *["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d/%m/%y", "%d.%m.%y", "{0.month}/{0.day}/%y"],
        *["%d %b %Y", "%d-%b-%y", "%B %d, %Y", "%Y-%m-%dT00:00:00Z", "%Y-%m-%dT08:00:00+08:00"],
    ],
)
def test_dates(read_column, pattern):
    days = [dt.datetime(2024, 1, 31), dt.datetime(2023, 2, 1)]
    cells = [day.strftime(pattern.format(day)) for day in days]
    assert values(read_column([*cells, "-"], name="date"), "date") == [*days, None]


@pytest.mark.parametrize(
    ("text", "moment"),
    [
        ("9. März 2023", (2023, 3, 9)),
        ("3 juil. 2023", (2023, 7, 3)),
        ("2023年1月5日 星期四", (2023, 1, 5)),
        ("2023/1/5 下午3:20", (2023, 1, 5, 15, 20)),
    ],
)
def test_dates_as_other_locales_save_them(read_column, text, moment):
    assert values(read_column([text])) == [dt.datetime(*moment)]


@pytest.mark.parametrize("quarter", ["2020Q3", "2020-Q3", "Q3 2020", "2020年第3季度"])
def test_a_quarter_is_its_first_day(read_column, quarter):
    assert values(read_column([quarter])) == [dt.datetime(2020, 7, 1)]


MONTHS = [dt.datetime(year, month, 1) for year in (2023, 2024) for month in range(1, 13)]


@pytest.mark.parametrize("pattern", ["{0.year}.{0.month}", "{0:%Y.%m}"])
def test_october_is_not_january(read_column, read_sheets, pattern):
    cells = [pattern.format(month) for month in MONTHS]
    assert values(read_column(cells[::-5] + cells)) == MONTHS[::-5] + MONTHS
    # As numbers, and in text saved from them, October has lost its zero.
    assert values(read_sheets([["v", "y"], *[[float(cell), 1] for cell in cells]])) == MONTHS
    assert values(read_column([float(cell) for cell in cells for _ in "ab"]))[::2] == MONTHS


def test_months_out_of_order_that_lost_a_zero_stop(read_column, stop):
    cells = ["2023.5", "2023.11", "2023.2", "2023.1", "2023.7", "2023.12"]
    assert "B5" in stop("problem.october", read_column, cells)
    assert values(read_column(cells, date_order="ymd"))[3] == dt.datetime(2023, 1, 1)


@pytest.mark.parametrize("step", [0.1, 0.01, 1 / 12])
def test_decimal_years_stay_numbers(read_column, step):
    years = [round(1997.1 + step * k, 2) for k in range(30)]
    assert values(read_column(years, name="time"), "time") == years


def test_an_ambiguous_date_stops_unless_the_file_or_the_user_settles_it(
    read_column, read_text, stop
):
    assert "--date-order" in stop("problem.date-order", read_column, ["01/02/2024"])
    assert values(read_column(["01/02/2024"], date_order="mdy")) == [dt.datetime(2024, 1, 2)]
    assert values(read_text("v,w|01/02/2024,25/02/2024|")) == [dt.datetime(2024, 2, 1)]
    assert values(read_column(["01/01/2024"])) == [dt.datetime(2024, 1, 1)]
    assert "B4" in stop("problem.not-date", read_column, ["2024-01-05", "2024-01-06", "2024-02-31"])


def test_dates_that_a_spreadsheet_converted_by_halves_stop(read_sheets, stop):
    days = [dt.date(2024, 11, 1), dt.date(2024, 12, 1), "13/01/2024", "14/01/2024"]
    rows = [["v", "y"], *[[day, 1] for day in days]]
    assert "A2" in stop("problem.swapped-dates", read_sheets, rows)
    assert values(read_sheets(rows, date_order="dmy"))[2] == dt.datetime(2024, 1, 13)


def test_dates_and_times_stored_by_a_workbook(read_sheets):
    noon = dt.datetime(2024, 3, 1, 12)
    rows = [[noon, dt.time(6, 30), dt.timedelta(hours=30)], ["2024/3/2", dt.time(7), None], [45354]]
    table = read_sheets([["v", "at", "for"], *rows])
    assert values(table) == [noon, dt.datetime(2024, 3, 2), dt.datetime(2024, 3, 3)]
    assert (values(table, "at"), values(table, "for")) == ([6.5, 7, None], [30, None, None])


@pytest.mark.parametrize(
    ("others", "codes"),
    [
        (MEASURED, ["-200"] * 2),
        (MEASURED, ["-200"] * 300),
        (MEASURED, ["-999"]),
        (MEASURED, ["9999"] * 3),
        (MEASURED, ["-99.9"] * 3),
        (MEASURED, ["32766"] * 2),
        (MEASURED, ["32744"] * 2),
        ([5, 5], ["-999"] * 2),
        (range(2, 1500, 7), ["-200"] * 3),
        (range(-10, 40), ["-200"] * 3),
        ([1, 2, 3, 4, 5], ["99"] * 2),
    ],
)
def test_a_code_for_missing_stops_until_it_is_settled(read_column, stop, others, codes):
    cells = [*others, *codes]
    assert f"--missing {codes[0]} " in stop("problem.code", read_column, cells)
    assert values(read_column(cells, missing=float(codes[0])))[len(others) :] == [None] * len(codes)
    assert values(read_column(cells, missing="none"))[-1] == float(codes[0])


def test_a_second_code_stops_too(read_column, stop):
    cells = [*MEASURED, "-999", "-999", "-888", "-888"]
    assert "--missing -999" in stop("problem.code", read_column, cells)
    assert "--missing -888" in stop("problem.code", read_column, cells, missing=["-999"])


@pytest.mark.parametrize(
    "cells",
    [
        [0] * 20 + list(range(500, 530)),
        [1, 10, 100, 1000] * 3,
        [-100, 0, 100] * 3,
        [-1, 0, 1] * 3,
        [-196, -80, -20, 4, 25] * 3,
        [*range(18, 100), 99],
        [*range(0, 10000, 50), 9999, 9999],
        [*MEASURED, 5000],
        [*range(1990, 1999), 1999, 1999],
    ],
)
def test_real_extremes_are_no_codes(read_column, cells):
    assert values(read_column(cells)) == [float(cell) for cell in cells]


def test_a_frame_is_typed_like_a_file_and_left_untouched(stop):
    frame = pd.DataFrame(
        {
            0: pd.array([1, None, 3], dtype="Int64"),
            "text": ["1.5", "n/a", None],
            "level": pd.Categorical([1, 2, 1]),
            "when": pd.to_datetime(["2024-01-01 08:00", None, "2024-01-02 08:00"]).tz_localize(
                "Etc/GMT-8"
            ),
            "took": pd.to_timedelta([90, 30, None], unit="min"),
            "flag": [True, False, True],
        },
        index=[7, 7, 9],
    )
    before = frame.copy()
    table = table_from_frame(frame)
    assert [values(table, name) for name in table.frame] == [
        [1, None, 3],
        [1.5, None, None],
        ["1", "2", "1"],
        [dt.datetime(2024, 1, 1), None, dt.datetime(2024, 1, 2)],
        [1.5, 0.5, None],
        [True, False, True],
    ]
    assert [(c.name, c.kind, c.blanks) for c in table.columns[:2]] == [
        ("0", "number", 1),
        ("text", "number", 2),
    ]
    pd.testing.assert_frame_equal(frame, before)
    assert "row 2" in stop("problem.stray", table_from_frame, pd.DataFrame({"x": [1, np.inf]}))
