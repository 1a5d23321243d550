"""A random table, saved in a random mix of the ways that people save them, reads back equal."""

import csv
import random

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

from gpstudio.tables import read_table

NAMES = ["温度", "压力(MPa)", "flow rate", "x1", "Cu (μg/g)", "批次", "share", "a,b", "pH"]
MARKS = ["", "NA", "n/a", "-", "—", "/", "无数据", "#DIV/0!"]
LABELS = ["north", "None", "无", "甲 组", 'say "hi"', "a;b", "AA", "Aa"]
WIDE = str.maketrans("0123456789", "０１２３４５６７８９")


def random_table(rng):
    rows = rng.choice([8, 15, 40, 40, 350])
    makers = {
        "real": lambda: round(rng.uniform(-5_000, 5_000), 2),
        "whole": lambda: float(rng.randrange(2_000_000)),
        "share": lambda: rng.randrange(1_000) / 1_000,
        "label": lambda: rng.choice(LABELS),
        "date": lambda: pd.Timestamp(2020, rng.randint(1, 12), rng.randint(13, 28)),
    }
    names = rng.sample(NAMES, rng.randint(1, 6))
    kinds = {name: rng.choice(list(makers)) for name in names} | {"y": "real"}
    columns = {name: [makers[kind]() for _ in range(rows)] for name, kind in kinds.items()}
    columns["y"][0] = 0.25  # one number that shows the decimal mark
    for name in names:
        if rng.random() < 0.4:
            columns[name][rng.randrange(rows)] = None
    return columns, kinds


def speller(rng, kind, comma, stored):
    """How one column's values are typed. A workbook may store them as they are instead."""
    swap = str.maketrans(",.", ".,") if comma else {}
    pattern = {
        "real": rng.choice(["{:.2f}", "{:,.2f}", "${:,.2f}", " {:.2f} ", "{:.6e}"]),
        "whole": rng.choice(["{:.0f}", "{:,.0f}", "{:.1f}"]),
        "share": rng.choice(["{:.3f}", "{:.1%}"]),
        "label": rng.choice(["{}", " {}  "]),
        "date": rng.choice(["{:%Y-%m-%d}", "{:%d/%m/%Y}", "{:%m/%d/%Y}", "{:%d %b %Y}"]),
    }[kind]
    mark, wide = rng.choice(MARKS), rng.random() < 0.1

    def spell(value):
        if value is None:
            return mark
        if stored:
            return value
        text = pattern.format(value)
        return (
            text
            if kind in ("label", "date")
            else text.translate(swap).translate(WIDE if wide else {})
        )

    return spell


def as_saved(rng, columns, kinds, comma, workbook):
    typed = [
        list(
            map(
                speller(rng, kinds[name], comma, workbook and name != "y" and rng.random() < 0.7),
                values,
            )
        )
        for name, values in columns.items()
    ]
    body = [list(row) for row in zip(*typed, strict=True)]
    header = [rng.choice(["{}", " {} ", "{}\n"]).format(name) for name in columns]
    width = len(header)
    if rng.random() < 0.3:
        body.insert(rng.randrange(1, len(body)), [])
    if rng.random() < 0.3:
        body.insert(0, [{"label": "", "date": ""}.get(kind, "mg/L") for kind in kinds.values()])
    if rng.random() < 0.3:
        body.append(["合计", *[""] * (width - 2), round(sum(columns["y"]), 2) if workbook else ""])
    if rng.random() < 0.3:
        body += [[], ["Note: measured twice"]]
    above = rng.choice([[], [["Table 1"]], [["试验结果"], []], [[], ["Operator:", "Li"], []]])
    rows = [row + [""] * (width - len(row)) for row in [*above, header, *body]]
    if rng.random() < 0.3:
        for offset, legend in enumerate([["zone", ""], [1, "town"], [2, "hills"]]):
            rows[len(above) + offset] += ["", *legend]
    margin = [""] * rng.choice([0, 0, 1])
    return [margin + row + [""] * (max(map(len, rows)) - len(row)) for row in rows]


def write_workbook(rng, path, rows):
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
        if rng.random() < 0.3:
            book.add_worksheet().write(0, 0, "About this file")
        sheet = book.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)


def write_text(rng, path, rows):
    encoding = rng.choice(["utf-8", "utf-8-sig", "utf-16", "gb18030"])
    with path.open("w", encoding=encoding, newline="") as stream:
        csv.writer(
            stream,
            delimiter=rng.choice(",;\t"),
            lineterminator="\r\n",
            quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        ).writerows(rows)


@pytest.mark.parametrize("seed", range(200))
def test_a_random_table_reads_back_equal(tmp_path, seed):
    rng = random.Random(seed)
    columns, kinds = random_table(rng)
    workbook = rng.random() < 0.4
    path = tmp_path / ("table.xlsx" if workbook else "table.csv")
    rows = as_saved(rng, columns, kinds, comma=rng.random() < 0.4, workbook=workbook)
    (write_workbook if workbook else write_text)(rng, path, rows)

    target = rng.choice([None, "Y"])
    # Full-width digits alone, in GB18030, are also valid cp1252: the reader offers the choice.
    table = read_table(path, strict=False)
    garbled = table.encoding == "cp1252" and "gb18030" in table.encodings
    frame = read_table(path, target=target, encoding="gb18030" if garbled else None).frame

    assert frame.astype(object).replace({np.nan: None}).to_dict("list") == columns
