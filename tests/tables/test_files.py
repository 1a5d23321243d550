"""Formats, encodings, broken files and limits."""

import csv
import struct
import zipfile

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

from gpstudio.tables import (
    read_table,
    sheet_names,
    size_limits,
    table_from_frame,
    text_file,
    write_csv,
)
from gpstudio.tables.numbers import parse_number

LONG = 1_000  # more rows than the reader looks at to find the layout


def long_file(row="{0},{0}.5,a", header="x,y,g", **changed):
    rows = [changed.get(f"row{n + 2}", row.format(n)) for n in range(LONG)]
    return "|".join([header, *rows, ""])


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gbk"]
)
def test_chinese_in_any_encoding(read_text, encoding):
    table = read_text("温度（℃）,产率|250,1.5|300,2.5|", saved_as=encoding)
    assert table.frame.to_dict("list") == {"温度（℃）": [250, 300], "产率": [1.5, 2.5]}


def test_other_encodings(read_text, stop):
    assert list(read_text("Größe,Länge|1,2|", saved_as="cp1252").frame) == ["Größe", "Länge"]
    names = "Q,H,铜,锌,铅,镁,pH,状态,硬度"
    assert list(read_text(f"{names}|1,2,3,4,5,6,7,a,9|", saved_as="gbk").frame) == names.split(",")
    assert list(read_text(long_file(header="±,①②,㎡№")).frame) == ["±", "①②", "㎡№"]
    assert list(read_text("вес,y|1,2|", saved_as="cp1251", encoding="cp1251").frame) == ["вес", "y"]
    stop("file.encoding", read_text, "é,y|1,2|", saved_as="cp1252", encoding="utf-8")
    stop("file.encoding", read_text, "x,y|1,2|", encoding="klingon")


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("x;y|1,5;2|3;4|", "a.csv"),
        ("x;y,,,|1,5;2;;,|3;4;;,,|;;;,,,|", "a.csv"),
        ("x\ty\r1.5\t2\r3\t4\r", "a.tsv"),
        ("x\ty|1.5\t2|3\t4|", "instrument.xls"),
        ("   x    y| 1.5    2|   3    4 |", "a.txt"),
        ('"x", "y",\r|1.5, 2,\r|3\0, 4,', "A.CSV"),
    ],
)
def test_separators_and_line_ends(read_text, text, name):
    assert read_text(text, name=name).frame.to_dict("list") == {"x": [1.5, 3], "y": [2, 4]}


@pytest.mark.parametrize("sep", [",", ";", "\t"])
@pytest.mark.parametrize(
    "rows",
    [
        [["a, b", "c; d", "y"], ["1,5", "2,5", "3,5"], ["4,5", "5,5", "6,5"]],
        [
            ["when", "who", "y"],
            ["2024-01-05 10:00", "Li Wei", "1"],
            ["2024-01-06 11:00", "Ma", "2"],
        ],
        [["tags", "y"], ["a;b;c", "1"], ["d;e;f", "2"], ["g;h;i", "3"]],
        [["size (mm, dry)", "y"], ["1,5", "2"], ["2,5", "3"], ["3,25", "4"]],
    ],
)
def test_other_separators_within_cells_do_not_mislead(tmp_path, rows, sep):
    with (tmp_path / "a.txt").open("w", newline="") as stream:
        csv.writer(stream, delimiter=sep).writerows(rows)
    table = read_table(tmp_path / "a.txt")
    assert (table.sep, list(table.frame)) == (sep, rows[0])


@pytest.mark.parametrize(("name", "encoding"), [("水位", "gb18030"), ("Größe", "cp1252")])
def test_bytes_that_fit_two_encodings_offer_both(read_text, name, encoding):
    text = long_file(header=f"{name},y,g")
    found = read_text(text, saved_as=encoding)
    assert found.encodings[found.encoding] in found.frame
    assert found.encodings[encoding] == name
    chosen = read_text(text, saved_as=encoding, encoding=encoding)
    assert (name in chosen.frame, chosen.encodings) == (True, found.encodings)


@pytest.mark.parametrize(
    ("name", "encoding"), [("温度", "utf-8"), ("µ", "utf-8-sig"), ("x", "gbk")]
)
def test_a_certain_encoding_offers_no_choice(read_text, name, encoding):
    assert read_text(f"{name},y|1,2|", saved_as=encoding).encodings == {}


def test_a_space_in_one_name_is_no_separator(read_text):
    assert list(read_text("flow rate|1|2|3|", name="a.txt").frame) == ["flow rate"]


def test_the_separator_can_be_given(read_text, stop):
    assert list(read_text("a,b\tc|1,5\t2|", sep="tab").frame) == ["a,b", "c"]
    stop("option.sep", read_text, "a,b|1,2|", sep="::")


def test_rows_far_down_are_read_as_carefully_as_the_first(read_text, stop):
    assert "B900" in stop("problem.stray", read_text, long_file(row900="1,ND,a"))
    assert "Row 900" in stop("file.extra-fields", read_text, long_file(row900="1,1,200,a"))
    assert "A900" in stop(
        "problem.decimal", read_text, long_file("{0};{0}", "x;y", row900="1.200;2")
    )
    table = read_text(long_file(row5="3,NA,a", row900='"1,200",-,b') + "Total,,|Note: a, b, c, d|")
    assert table.frame.shape == (LONG, 3)
    assert (table.frame["x"][898], table.frame["y"].isna().sum()) == (1200, 2)


def test_the_shortcuts_for_long_files_change_nothing(read_text, monkeypatch):
    changed = {"row5": "3,NA, a", "row700": "", "row800": "7,?,NA", "row900": '8,1," "'}
    text = long_file(**changed) + "Total,,|"
    careful = read_text(text)
    monkeypatch.setattr(text_file, "LONG_BYTES", 0)
    quick = read_text(text)
    pd.testing.assert_frame_equal(quick.frame, careful.frame)
    assert quick.notes == careful.notes
    assert [column.blanks for column in quick.columns] == [0, 2, 2]


@pytest.mark.parametrize(
    "pattern", ["{:.1f}", "{:.3%}", "{:,.2f} mg", "({:,.3f})", "<{:.2f}", "{:.2e} g", "１{:.0f}"]
)
def test_numbers_parsed_in_bulk_are_those_parsed_singly(pattern):
    numbers = np.random.default_rng(0).lognormal(0, 3, 1_500)
    cells = [*map(pattern.format, numbers), "NA"]
    table = table_from_frame(pd.DataFrame({"v": cells}), decimal=".", missing=["none", cells[0]])
    expected = [np.nan if c in ("NA", cells[0]) else parse_number(c).value(".") for c in cells]
    np.testing.assert_array_equal(table.frame["v"], expected)


@pytest.mark.parametrize(
    "pattern", ["%d/%m/%Y %H:%M:%S.%f", "%b %d, %Y %I:%M:%S.%f %p", "%Y年%m月%d日 %H:%M:%S.%f"]
)
def test_long_columns_of_distinct_text(pattern):
    moments = pd.to_datetime(np.random.default_rng(0).integers(0, 2e15, 12_000), unit="us")
    names = [f"样品 {n}" for n in range(len(moments) - 1)]
    frame = pd.DataFrame({"t": moments.strftime(pattern), "id": ["NA", *map(" {}".format, names)]})
    read = table_from_frame(frame).frame
    assert (read["t"] == moments).all()
    assert (read["id"].isna()[0], read["id"][1:].tolist()) == (True, names)


def test_uneven_rows(read_text, stop):
    assert "Row 3" in stop("file.extra-fields", read_text, "a,b|1,2|1,200,3|4,5|")
    assert "3" in str(read_text("a,b,c|1,2,3|4,5|6,7,8|").notes[0])
    assert "row 4" in stop("file.cut-off", read_text, "a,b,c|1,2,3|4,5,6|7,8")
    stop("file.open-quote", read_text, 'a,b|1,"x"|2,"y')


def write_ods(path, rows):
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="S">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )


def test_ods_with_a_merged_cell(tmp_path):
    text = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    number = '<table:table-cell office:value-type="float" office:value="{}" {}/>'
    rows = [
        text.format("y") + text.format("t"),
        number.format(1, "") + number.format(250, 'table:number-rows-spanned="2"'),
        number.format(2, "") + "<table:covered-table-cell/>",
    ]
    write_ods(tmp_path / "a.ods", rows)
    assert read_table(tmp_path / "a.ods").frame.to_dict("list") == {"y": [1, 2], "t": [250, 250]}


def test_parquet(tmp_path):
    pytest.importorskip("pyarrow")
    frame = pd.DataFrame({"x": [1.5, np.nan], "g": ["a", "b"]})
    frame.to_parquet(tmp_path / "a.parquet")
    pd.testing.assert_frame_equal(read_table(tmp_path / "a.parquet").frame, frame)


def workbook(path, *cells):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        for row, column, value in cells:
            sheet.write(row, column, value)
    return path


def encrypted_workbook():
    """The container in which Excel keeps a workbook that has a password."""
    end, free = 0xFFFFFFFE, 0xFFFFFFFF

    def entry(name, kind, child):
        encoded = (name + "\0").encode("utf-16-le")
        return struct.pack(
            "<64sHBB3I36xIQ", encoded, len(encoded), kind, 1, free, free, child, end, 0
        )

    header = struct.pack("<8s16x5H6x", bytes.fromhex("d0cf11e0a1b11ae1"), 62, 3, 0xFFFE, 9, 6)
    header += struct.pack("<9I", 0, 1, 1, 0, 4096, end, 0, end, 0)
    allocation = struct.pack("<2I", 0xFFFFFFFD, end).ljust(512, b"\xff")
    directory = entry("Root Entry", 5, 1) + entry("EncryptedPackage", 2, free)
    return (header + bytes(4)).ljust(512, b"\xff") + allocation + directory.ljust(512, b"\0")


@pytest.mark.parametrize(
    ("name", "content", "key"),
    [
        ("a.csv", b"", "empty"),
        ("a.xlsx", b"", "empty"),
        ("a.csv", b"\xef\xbb\xbf\r\n \n", "empty"),
        ("a.csv", bytes(500), "not-text"),
        ("a.csv", b"x,y\n", "no-rows"),
        ("a.csv", np.random.default_rng(0).bytes(5_000), "not-text"),
        ("a.csv", b'[{"x": 1, "y": 2}]', "not-text"),
        ("a.xls", b"<html><table><tr><td>1</td></tr></table></html>", "not-text"),
        ("a.xlsx", b"x,y\n1,2\n", "not-that-format"),
        ("a.xls", b"\xd0\xcf\x11\xe0" + bytes(50), "damaged"),
        ("a.xlsx", encrypted_workbook(), "password"),
        ("A.XLSX", encrypted_workbook(), "password"),
        ("a.csv", encrypted_workbook(), "password"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_is_no_table_gets_one_message(tmp_path, stop, name, content, key):
    (tmp_path / name).write_bytes(content)
    stop(f"file.{key}", read_table, tmp_path / name)


def test_absent_blank_and_truncated_workbooks(tmp_path, stop):
    stop("file.absent", read_table, tmp_path / "a.xlsx")
    stop("file.folder", read_table, tmp_path)
    path = workbook(tmp_path / "a.xlsx")
    stop("file.empty", read_table, path)
    assert "Sheet1" in stop("file.empty-sheet", read_table, path, sheet=1)
    assert sheet_names(path) == ("Sheet1",)
    path.write_bytes(path.read_bytes()[:2_000])
    stop("file.damaged", read_table, path)
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.csv", "x,y\n1,2\n")
    stop("file.zip", read_table, tmp_path / "a.zip")


def test_limits(tmp_path, read_text, stop, monkeypatch):
    stop("limit.cells", read_table, workbook(tmp_path / "a.xlsx", (0, 0, "x"), (1_000_000, 80, 1)))
    stop("limit.columns", read_text, ",".join(["x"] * 10_001) + "|1|")
    with zipfile.ZipFile(tmp_path / "a.xlsx", "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", bytes(2 * size_limits.MEGABYTE))
    monkeypatch.setattr(size_limits, "UNPACKED_FLOOR", size_limits.MEGABYTE)
    stop("limit.unpacked", read_table, tmp_path / "a.xlsx")
    monkeypatch.setattr(size_limits, "FILE_BYTES", 5)
    stop("limit.file", read_text, "x,y|1,2|")


def test_written_text_is_never_a_formula_and_reads_back(tmp_path):
    labels = ["=1+1", "@SUM(A1)", "+a", "-b", "'=c", "'tis", '温度, "高"', "-"]
    frame = pd.DataFrame({"=name": labels, "-x": np.linspace(-1, 1, 8)})
    write_csv([frame[:3], frame[3:]], tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_bytes().startswith(b"\xef\xbb\xbf'=name,'-x\r\n'=1+1,-1.0\r\n")
    assert not pd.read_csv(tmp_path / "a.csv").iloc[:, 0].str.match("[=+@-]").any()
    pd.testing.assert_frame_equal(read_table(tmp_path / "a.csv").frame, frame)


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        *[(name, "cp1252") for name in ["T (°C)", "µm", "Höhe", "año", "Preis €"]],
        *[(name, "gbk") for name in ["T(℃)", "钼", "d(μm)", "Cu含量", "硬度"]],
        *[(name, "utf-8") for name in ["μm", "°C", "温度"]],
    ],
)
def test_one_name_is_enough_to_tell_the_encoding(read_text, name, encoding):
    assert name in read_text(long_file(header=f"{name},y,g"), saved_as=encoding).frame


@pytest.mark.parametrize(
    ("label", "encoding"), [("温度", "gbk"), ("süß", "cp1252"), ("é", "utf-8")]
)
def test_the_first_accent_may_come_late(read_text, label, encoding):
    text = "x,g|" + "1234567.5,plain|" * 5_000 + f"2,{label}|"
    assert read_text(text, saved_as=encoding).frame["g"].iloc[-1] == label


@pytest.mark.parametrize(
    "text",
    [
        "# x y|1.5 2|3 4|5 7|",
        "# made on Monday|# x y|1.5 2|3 4|5 7|",
        '"x" "y"|"1" 1.5 2|"2" 3 4|"3" 5 7|',
    ],
)
def test_headers_that_numpy_and_r_write_one_field_off(read_text, text):
    frame = read_text(text, name="a.txt").frame
    assert frame[["x", "y"]].to_dict("list") == {"x": [1.5, 3, 5], "y": [2, 4, 7]}


def test_a_column_named_by_a_hash_is_kept(read_text):
    assert list(read_text("# x y|1 1.5 2|2 3 4|3 5 7|", name="a.txt").frame) == ["#", "x", "y"]


def write_xlsb(path, rows):
    """The fewest records of [MS-XLSB] that make a workbook of one sheet."""

    def record(kind, body=b""):
        return (
            bytes([kind] if kind < 128 else [kind & 127 | 128, kind >> 7])
            + bytes([len(body)])
            + body
        )

    def wide(text):
        return struct.pack("<I", len(text)) + text.encode("utf-16-le")

    def cell(column, value):
        place = struct.pack("<2I", column, 0)
        if isinstance(value, str):
            return record(6, place + wide(value))
        return record(5, place + struct.pack("<d", value))

    sheet = record(129) + record(148, struct.pack("<4I", 0, len(rows) - 1, 0, 1)) + record(145)
    for number, row in enumerate(rows):
        sheet += record(0, struct.pack("<I13x", number)) + b"".join(map(cell, range(2), row))
    listed = record(156, struct.pack("<2I", 0, 1) + wide("rId1") + wide("数据"))
    link = '<Relationships><Relationship Id="rId1" Type="{}" Target="{}"/></Relationships>'
    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("_rels/.rels", link.format(f"{kind}officeDocument", "xl/workbook.bin"))
        archive.writestr("xl/workbook.bin", record(143) + listed + record(144) + record(132))
        archive.writestr(
            "xl/_rels/workbook.bin.rels", link.format(f"{kind}worksheet", "worksheets/sheet1.bin")
        )
        archive.writestr("xl/worksheets/sheet1.bin", sheet + record(146) + record(130))


def test_xlsb(tmp_path):
    write_xlsb(tmp_path / "a.xlsb", [["Title"], ["温度", "y"], [250, 1.5], [300, "NA"], [350, 4]])
    table = read_table(tmp_path / "a.xlsb", target="y")
    expected = pd.DataFrame({"温度": [250, 300, 350], "y": [1.5, np.nan, 4]})
    pd.testing.assert_frame_equal(table.frame, expected)
    assert table.sheet == "数据"
