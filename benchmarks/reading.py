"""Time read_table against pandas on simulated tables: python benchmarks/reading.py [FOLDER]

The files are written once into FOLDER (default: a temporary one) and reused.
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import xlsxwriter
from common import timed

from gpstudio.tables import read_table

# One column of mostly distinct text, beside three of numbers.
TEXTS = {
    "ids": lambda draws: [f"S{int(draw * 1e9):09d}" for draw in draws],
    "remarks": lambda draws: [f"第{draw * 1e7:.0f}次试验，正常" for draw in draws],
    "percents": lambda draws: [f"{100 * draw:.4f}%" for draw in draws],
    "limits": lambda draws: ["<1" if draw < 0.01 else f"{100 * draw:.4f}" for draw in draws],
    "stamps": lambda draws: pd.to_datetime(draws * 1e9, unit="s").strftime("%d/%m/%Y %H:%M"),
}
# File name: rows, and what the table holds.
CASES = {
    "numbers-100k.csv": (100_000, "numbers"),
    "numbers-1m.csv": (1_000_000, "numbers"),
    "mixed-1m.csv": (1_000_000, "mixed"),
    "numbers-100k.xlsx": (100_000, "numbers"),
    "mixed-100k.xlsx": (100_000, "mixed"),
    **{f"{text}-1m.csv": (1_000_000, text) for text in TEXTS},
}


def simulate(rows: int, content: str) -> pd.DataFrame:
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(50, 10, (rows, 20)).round(4)).add_prefix("x")
    if content in TEXTS:
        return frame.iloc[:, :3].assign(text=TEXTS[content](random.random(rows)))
    if content == "mixed":
        frame["x0"] = random.choice(["north", "south", "east", "west"], rows)
        frame["x1"] = random.choice(["yes", "no"], rows)
        frame["x2"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(rows) // 500, "D")
        frame["x3"] = random.integers(0, 1_000, rows)
        frame["x4"] = frame["x4"].mask(random.random(rows) < 0.1)
    return frame


def write(frame: pd.DataFrame, path: Path) -> None:
    if path.suffix == ".csv":
        frame.to_csv(path, index=False)
        return
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, frame.columns)
        cells = frame.astype(object).where(frame.notna(), None)
        for number, row in enumerate(cells.itertuples(index=False), start=1):
            sheet.write_row(number, 0, row)


def compare(path: Path, repeats: int) -> str:
    rival = pd.read_csv if path.suffix == ".csv" else partial(pd.read_excel, engine="calamine")
    pairs = [
        [timed(partial(read, path))[0] for read in (read_table, rival)] for _ in range(repeats)
    ]
    ours, theirs = np.min(pairs, axis=0)
    return f"{path.name:20} gpstudio {ours:6.2f} s   pandas {theirs:6.2f} s   {ours / theirs:.2f}x"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--repeats", type=int, default=2)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.only:
            path = (arguments.folder or Path(scratch)) / name
            if not path.exists():
                write(simulate(*CASES[name]), path)
            print(compare(path, arguments.repeats), flush=True)


if __name__ == "__main__":
    main()
