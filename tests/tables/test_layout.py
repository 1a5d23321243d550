"""The table is found on its sheet, and no row or column of data is lost."""

import random

import pytest

from gpstudio.tables import ColumnType

ROWS = "20,1.5,7.25|30,2.5,8.5|45,2,9.75|50,4.5,9|65,3.5,12.5|"
CLEAN = {
    "t": [20, 30, 45, 50, 65],
    "p": [1.5, 2.5, 2, 4.5, 3.5],
    "y": [7.25, 8.5, 9.75, 9, 12.5],
}
NAMED = "name,y|a,1.5|b,2.5|c,4|d,3|e,9|"


def cells(table):
    return table.frame.astype(object).where(table.frame.notna(), None).to_dict("list")


def noted(table):
    return {note.key.removeprefix("tables.note.") for note in table.notes}


def test_a_clean_file_has_no_notes(read_text):
    table = read_text("t,p,y|" + ROWS)
    assert (cells(table), table.notes) == (CLEAN, ())
    assert (table.header_row, table.sep, table.encoding) == (1, ",", "utf-8")
    assert table.source_rows.tolist() == [2, 3, 4, 5, 6]


@pytest.mark.parametrize("target", [None, "Y"])
@pytest.mark.parametrize(
    ("above", "below", "note"),
    [
        ("Table 1. Yields||t,p,y|", "", "above"),
        ("Table 1. Yields,,|,,|t,p,y|", "", "above"),
        ("Operator,Li|Runs,5|Date,2024-01-05|t,p,y|", "", "above"),
        ("Target:,y|Runs:,5||t,p,y|", "", "above"),
        ("Trial,by Li,May||t,p,y|", "", "above"),
        ("# made by the logger, version 2|t,p,y|", "", "above"),
        ("sep=,|t,p,y|", "", "above"),
        ("t,p,y|°C,MPa,%|", "", "units-row"),
        ("t,p,y|(furlongs),-,[mg/L]|", "", "units-row"),
        ("t,p,y|K,1,kg/m³|", "", "units-row"),
        ("t,p,y|K,0,g|", "", "units-row"),
        ("t,p,y|温度,0,产率|", "", "stacked"),
        ("t,p,y|-,-,-|", "", "units-row"),
        ("Inputs,,Result|t,p,y|K,bar,g|", "", "stacked"),
        ("Inputs,Inputs,Result|t,p,y|", "", "stacked"),
        ("t,Readings,|,p,y|", "", "stacked"),
        ("t,p,y|温度,压力,产率|", "", "stacked"),
        ("t,p,y|", "Total,14,47|", "totals"),
        ("t,p,y|", "|平均值,2.8,9.4|标准差,1.2,2.0|", "totals"),
        ("t,p,y|", "210,14,47|", "totals"),
        ("t,p,y|", ",,47|", "totals"),
        ("t,p,y|", "合计,14,47|注：三次测量的平均值|", "below"),
        ("t,p,y|", "|Measured in May|by the second shift|", "below"),
        ("t,p,y|", "Source: the lab, 2024, page 3|", "below"),
        ("t,p,y|", "|Legend|1,north|2,south|", "below"),
        ("t,p,y|", "|n =,5|", "below"),
        ("t,p,y|", "t,p,y|", "repeated-header"),
    ],
)
def test_what_surrounds_the_table_is_skipped_and_noted(read_text, above, below, note, target):
    table = read_text(above + ROWS + below, target=target)
    assert cells(table) == CLEAN
    assert note in noted(table)
    assert table.source_rows[0] == above.count("|") + 1


@pytest.mark.parametrize("above", ["Operator,Li|Runs,5||", "Operator:,Li|Runs:,5|", "Title|"])
def test_details_as_wide_as_the_table(read_text, above):
    assert cells(read_text(above + NAMED)) == cells(read_text(NAMED))


@pytest.mark.parametrize("row", ["Total,20", "合计,", "Mean,4", "Mean,4|SD,2.9", "Total:,20.1"])
def test_summary_rows_under_labels(read_text, row):
    assert cells(read_text(NAMED + row)) == cells(read_text(NAMED))


@pytest.mark.parametrize("row", ["合计,23", "Total:,26.5"])
def test_a_total_that_does_not_add_up_is_a_question(read_text, stop, row):
    assert "7" in stop("file.summary-row", read_text, NAMED + row)
    assert len(read_text(NAMED + row, summary_rows="skip").frame) == 5
    assert len(read_text(NAMED + row, summary_rows="keep").frame) == 6


def test_a_mean_in_a_column_of_numbers_that_does_not_add_up_is_a_question(read_text, stop):
    stop("file.summary-row", read_text, f"t,p,y|{ROWS}平均,9,9|")
    assert cells(read_text(f"t,p,y|{ROWS}平均,9,9|", summary_rows="skip")) == CLEAN


def test_an_option_keeps_a_row_that_adds_up(read_text):
    assert cells(read_text(NAMED + "Total,20", summary_rows="keep"))["y"][-1] == 20


@pytest.mark.parametrize("seed", range(12))
def test_total_and_subtotal_can_be_labels(read_text, seed):
    rng = random.Random(seed)
    labels = ["partial", "subtotal", "total"] * rng.choice([1, 2, 15])
    rng.choice([rng.shuffle, list.sort, len])(labels)
    rows = [f"{label},{rng.randint(35, 80)},{rng.uniform(5, 60):.1f}|" for label in labels]
    assert cells(read_text("resection,age,y|" + "".join(rows)))["resection"] == labels


def test_several_statistics_under_each_group(read_text):
    a, b = "A,2.1,18|A,3.3,21.5|A,4.2,22|", "B,6.4,31|B,7.2,35.5|B,8.9,38.5|"
    text = f"g,x,y|{a}Mean,3.2,20.5|SD,1.05,2.18|{b}Mean,7.5,35|SD,1.28,3.77|"
    assert cells(read_text(text)) == cells(read_text(f"g,x,y|{a}{b}"))


def test_subtotals_between_groups(read_text):
    table = read_text("g,y|a,1|a,2|小计,3|b,5|b,6|小计,11|总计,14")
    assert cells(table) == {"g": list("aabb"), "y": [1, 2, 5, 6]}


@pytest.mark.parametrize(
    "text",
    [
        NAMED + "Max,5.5|",
        NAMED + "Total,3.3|",
        NAMED + "Average,7|",
        NAMED + "f,|",
        NAMED + "注射剂,|",
        NAMED + "#6,|",
        NAMED + "Al:Si,|",
        NAMED + "f,20|",
        NAMED + "|f,2|",
        "grade,y|Average,2|Good,3|Poor,1|Average,2|",
        "id,grade,y|1,Good,1|2,Poor,3|3,Average,2|",
        "a,b,c,d,y|1,2,3,4,5|2,3,4,5,7|1,,,,|",
        "a,b,y|1,2,3|2,3,5|4,1,|5,2,|",
        "a,b,y|,,3|2,3,5|4,1,2|5,2,1|",
        "a,b,y|NA,NA,NA|2,3,5|4,1,2|",
        "a,b,y|m,s,5|g,K,4|m,K,2|",
        "a,b,c,d,e,y|1,,,,,2|,2,,,,3|,,3,,,4|,,,4,,5|",
        "a,b,y|red,big,yes|blue,small,no|red,small,no|",
        "a,b,y|red,,yes|blue,small,no|red,small,no|",
        "x,y|1,1|1,1|2,2|3,3|5,5|8,8|",
        "x,y|1,2|",
        "y|1.5|2.5|4|",
        "sample,400,410,420|a,0.1,0.3,0.2|b,0.2,0.5,0.1|",
        "400,410,420,y|0.1,0.3,0.2,5|0.2,0.5,0.1,6|",
        "0,1,2|0.1,0.3,0.2|0.2,0.5,0.1|",
        "city,2019,2020|a,5,7|b,6,2|",
        "visits,2-9,10-19|often,4,16|never,6,11|",
        "x,y|1,2|2,5|3,4|4,8|10,|",
        "Time (s):,y|1,2|2,4|3,5|",
    ],
)
def test_odd_but_real_rows_and_columns_stay(read_text, text):
    header, *rows = filter(None, text.split("|"))
    table = read_text(text)
    assert list(table.frame) == header.split(",")
    assert len(table.frame) == len(rows)


@pytest.mark.parametrize(
    "text", ["name,y|a,ND|b,2|c,3.5|d,4", "name,y|a,1|b,ND|c,3.5|d,4", "name,y|a,1|b,2|c,3.5|d,ND"]
)
def test_a_row_with_a_stray_cell_is_neither_header_nor_note(read_text, stop, text):
    assert "“ND”" in stop("problem.stray", read_text, text, target="y")


def test_a_stray_cell_under_a_header_with_a_gap(read_text, stop):
    assert "C2" in stop("problem.stray", read_text, ",name,y|0,a,ND|1,b,2|2,c,3.5|3,d,4")


def test_empty_rows_keep_the_numbering(read_text):
    table = read_text('a,y|"two|lines",1||,|b,2|')
    assert table.source_rows.tolist() == [2, 5]
    assert "empty-rows" in noted(table)


def test_a_table_without_a_header_keeps_its_first_row(read_text):
    table = read_text(ROWS)
    assert list(cells(table).values()) == list(CLEAN.values())
    assert (list(table.frame), table.header_row) == (["column_1", "column_2", "column_3"], None)


def test_header_row_overrides(read_text, stop):
    assert list(read_text("a,b|c,d|e,f|", header_row=2).frame) == ["c", "d"]
    assert list(read_text("5,3|1,2|", header_row=1).frame) == ["5", "3"]
    assert len(read_text("a,b|c,d|", header_row=0).frame) == 2
    assert cells(read_text("t,p,y|K,bar,g|" + ROWS, header_row=1)) == CLEAN
    stop("option.header-row", read_text, "a,b|1,2|", header_row=9)


@pytest.mark.parametrize(
    ("header", "names"),
    [
        (' a ,"b|(mm)",c   d', ["a", "b (mm)", "c d"]),
        ("x,x,x (2)", ["x", "x (3)", "x (2)"]),
        (",p,y", ["column_1", "p", "y"]),
        ("T,T,y|°C,K,g", ["T (°C)", "T (K)", "y"]),
        ("t,Yield,|K,1,2", ["t", "Yield (1)", "Yield (2)"]),
        ("t,Yield,Yield|,1,2", ["t", "Yield (1)", "Yield (2)"]),
        ("t,a,b|K,1,2", ["t", "a", "b"]),
        ("Inputs,0,0|t,p,y", ["t", "p", "y"]),
        ("t,p,Strength(MPa, dry)", ["t", "p", "Strength(MPa, dry)"]),
        ("Before,,After|mean,sd,mean", ["Before mean", "sd", "After mean"]),
    ],
)
def test_names_are_tidy_and_unique(read_text, header, names):
    frame = read_text(f"{header}|{ROWS}").frame
    assert (list(frame), len(frame)) == (names, 5)


def test_a_legend_is_dropped_but_columns_after_a_spacer_are_not(read_sheets):
    rows = [[None, x, None, 2 * x, None] for x in range(9)]
    rows[0] += [1, "north"]
    rows[1] += [2, "south"]
    table = read_sheets([["Title"], [], [None, "x", None, "y", None, "y"], *rows], target="y")
    assert (list(table.frame), len(table.frame), table.header_row) == (["x", "y"], 9, 3)
    assert "beside" in noted(table)


def test_a_sparse_target_after_a_spacer_is_no_legend(read_sheets):
    rows = [["x", None, "y"], [1, None, 5], [2, None, 7], [3], [4], [5], [6]]
    assert cells(read_sheets(rows, target="y"))["y"] == [5, 7, None, None, None, None]


def test_merged_cells(read_sheets):
    rows = [["Trial"], ["y", "t", "p"], [1, 250, 5], [2, None, 6], [3, 300, 7], [4, None, 8], [5]]
    table = read_sheets(rows, merge=["A1:C1", "B3:B4", "B5:B7"])
    assert cells(table)["t"] == [250, 250, 300, 300, 300]
    assert "merged" in noted(table)


def test_a_sparse_column_is_filled_down_only_on_request(read_text, stop):
    text = "defect,x,y|crack,1,2|,2,3|,3,5|pore,1,4|,2,6|"
    assert '--fill-down "defect"' in stop("problem.fill-down", read_text, text)
    assert cells(read_text(text, fill_down="none"))["defect"] == ["crack", None, None, "pore", None]
    assert cells(read_text(text, fill_down="Defect"))["defect"] == ["crack"] * 3 + ["pore"] * 2
    stop("column.misspelt", read_text, text, fill_down="defct")


@pytest.mark.parametrize(
    "text",
    [
        "v,x,y|m,1,2|f,2,3|,3,5|,1,4|m,2,6|,2,2|",
        "x,y,v|1,2,odd|2,3,|3,5,|1,4,redo|2,6,|",
        "x,v,y|1,5.5,2|2,,3|3,6.5,5|1,,4|2,7.5,6|3,,1|",
    ],
)
def test_ordinary_blanks_are_not_filled_down(read_text, text):
    assert read_text(text).frame["v"].isna().sum() == 3


DATA = [["x", "y"], [1, 2.5], [2, 3.5], [3, 4], [4, None]]
OTHER = [["a", "b"], *[[n, n * n] for n in range(20)]]
GLOSSARY = [["name", "meaning"], ["x", "the dose"], ["y", "the response"], ["z", "unused"]]


@pytest.mark.parametrize(
    ("sheets", "options"),
    [
        ({"empty": [], "about": [["Read me"]], "data": DATA}, {}),
        ({"glossary": GLOSSARY, "data": DATA}, {}),
        ({"glossary": GLOSSARY, "data": DATA}, {"target": "y"}),
        ({"other": OTHER, "data": DATA}, {"target": "Y"}),
        ({"other": OTHER, "data": DATA}, {"sheet": "DATA"}),
        ({"other": OTHER, "data": DATA}, {"sheet": "2"}),
        ({"other": OTHER, "data": DATA}, {"like": {"x": ColumnType("number")}}),
        ({"old": DATA, "data": DATA}, {"target": "y", "hide": ["old"]}),
        ({"data": DATA, "suggested": [["x", "y"], *OTHER[1:]]}, {"target": "y"}),
        ({"data": DATA, "suggested": [["x", "y"], *OTHER[1:]]}, {}),
    ],
)
def test_the_right_sheet_is_chosen(read_sheets, sheets, options):
    table = read_sheets(sheets, **options)
    assert (table.sheet, table.sheets) == ("data", tuple(sheets))
    assert cells(table) == {"x": [1, 2, 3, 4], "y": [2.5, 3.5, 4, None]}


def test_an_absent_sheet_or_target_is_named(read_sheets, stop):
    assert "Sheet1" in stop("option.sheet", read_sheets, DATA, sheet="results")
    assert "x, y" in stop("column.absent", read_sheets, DATA, target="strength")


def test_a_target_that_names_a_row_asks_for_transposing(read_text, stop):
    stop("column.is-row", read_text, "t,20,35,30|p,2,1,5|y,7,9,8|", target="y")


SITES = "north,12.31,405.2|south,48.75,118.9|east,33.02,250.4|west,20.56,377.7|hill,41.16,96.3|"


@pytest.mark.parametrize(
    ("above", "below"),
    [
        ("", "gemiddelde,31.16,249.7|spreiding,14.84,142.5|"),
        ("", "Yhteensä,155.8,1248.5|"),
        ("", "Mean ± SD,31.2 ± 14.8,250 ± 142|"),
        ("", ",31.16,249.7|,14.84,142.5|"),
        ("全国,155.8,1248.5|", ""),
    ],
)
def test_summaries_are_known_by_their_numbers_in_any_language(read_text, above, below):
    table = read_text(f"site,x,y|{above}{SITES}{below}")
    assert cells(table) == cells(read_text(f"site,x,y|{SITES}"))
    assert "totals" in noted(table)


@pytest.mark.parametrize(
    "text",
    [
        "who,a,y|ann,1,5|bob,5,1|cy,2,4|di,4,2|ed,3,3|flo,1,2|",
        "run,t,y|ll,100,3.21|lh,100,4.87|hl,200,6.02|hh,200,9.14|centre,150,7.35|",
        "run,a,b,c,y|w,100,10,50,3.21|x,100,30,90,4.87|y,200,10,90,6.02|z,200,30,50,9.14"
        "|centre,150,20,70,7.35|",
        "grade,a,y|Good,4,1|Poor,2,0|Average,2,1|",
        "g,a,y|Poor,9e199,10|Good,5e199,85|Average,-2e200,84|",
        "c,y|1,2.5|2,5|3,7.5|4,10|10,25|",
        "id,y|1,5|2,7|3,6|4,9|K1,3|K2,4|K3,8|",
    ],
)
def test_rows_that_resemble_summaries_by_chance_stay(read_text, text):
    assert len(read_text(text, strict=False).frame) == text.count("|") - 1


@pytest.mark.parametrize(
    ("label", "first", "second"),
    [
        ("{} 汇总", "9.6,61.5", "22.5,105"),
        ("{} Total", "9.6,61.5", "22.5,105"),
        ("平均", "3.2,20.5", "7.5,35"),
    ],
)
def test_a_summary_under_each_group_is_skipped(read_text, label, first, second):
    a, b = "A,2.1,18|A,3.3,21.5|A,4.2,22|", "B,6.4,31|B,7.2,35.5|B,8.9,38.5|"
    table = read_text(f"g,x,y|{a}{label.format('A')},{first}|{b}{label.format('B')},{second}|")
    assert cells(table) == cells(read_text(f"g,x,y|{a}{b}"))


def test_real_rows_after_a_summary_stay(read_text):
    table = read_text(f"site,x,y|{SITES}upland,155.8,1248.5|coast,27.44,310.6|bay,15.93,201.5|")
    assert cells(table)["site"][-3:] == ["hill", "coast", "bay"]


def test_the_range_analysis_under_an_orthogonal_design_is_skipped(read_text):
    runs = "试验号,A,B,y|1,1,1,31|2,1,2,54|3,2,1,38|4,2,2,53|"
    analysis = "K1,85,69,|K2,91,107,|k1,42.5,34.5,|k2,45.5,53.5,|极差R,3,19,|"
    assert cells(read_text(runs + analysis)) == cells(read_text(runs))


def test_numbers_written_once_for_a_group_are_filled_down_with_it(read_text):
    table = read_text(
        "g,t,p,q,x,y|A,300,1,7,1,2|,,,,2,3|,,,,3,5|B,400,2,8,1,4|,,,,2,6|", fill_down="g,t,p,q"
    )
    assert (cells(table)["t"], cells(table)["q"]) == ([300] * 3 + [400] * 2, [7] * 3 + [8] * 2)


def test_ditto_marks_repeat_the_cell_above(read_text):
    table = read_text("g,t,y|A,300,1|同上,〃,2|B,同上,3|〃,400,5|")
    assert cells(table) == {"g": list("AABB"), "t": [300, 300, 300, 400], "y": [1, 2, 3, 5]}
    assert "ditto" in noted(table)
