"""What writing a result folder costs, beside the usual matplotlib and pandas calls.

    python benchmarks/reports.py [--rows 1000] [--columns 8] [--classes 0]

The data is simulated. The two reports together should take at most 2 s, and `render` 5 s.
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import pandas as pd
from common import simulate, timed
from matplotlib.figure import Figure

from gpstudio import run_study
from gpstudio.report.drawing import journal_style, save_chart
from gpstudio.report.folder import write_folder
from gpstudio.report.fonts import fonts
from gpstudio.report.overflow import spill
from gpstudio.report.study_contents import Contents, contents
from gpstudio.report.translation import Translator
from gpstudio.report.workbook import write_workbook


def table_of(rows: int, columns: int, classes: int) -> pd.DataFrame:
    X, y = simulate(rows, columns)
    target = pd.qcut(y, classes, [f"class {k}" for k in range(classes)]) if classes else y
    return pd.DataFrame(X).add_prefix("x").assign(y=target)


def seconds(work: Callable[..., object], *arguments: object) -> float:
    return timed(lambda: work(*arguments))[0]


def our_figures(listed: Contents, folder: Path) -> None:
    for chart in listed.charts:
        save_chart(chart.draw, [folder / f"{chart.name}.png"], chart.size)


def usual_figures(listed: Contents, folder: Path) -> None:
    with journal_style():
        for chart in listed.charts:
            chart.draw(figure := Figure(chart.size, layout="constrained"))
            figure.savefig(folder / "usual.png", dpi=300)


def our_workbook(listed: Contents, folder: Path) -> None:
    sheets = (spill(sheet, folder, Translator("zh")) for sheet in listed.sheets)
    write_workbook(folder / "ours.xlsx", sheets)


def usual_workbook(listed: Contents, folder: Path) -> None:
    with pd.ExcelWriter(folder / "usual.xlsx", engine="openpyxl") as writer:
        for sheet in listed.sheets:
            sheet.tables[0].frame.to_excel(writer, sheet_name=sheet.name, index=False)


def both_reports(listed: Contents, folder: Path) -> None:
    # A study pays for these imports too.
    from gpstudio.report.html import write_html
    from gpstudio.report.word import write_word

    write_html(folder / "report.html", listed.document, folder)
    pictures = (folder / f"{chart.name}.png" for chart in listed.charts)
    write_word(folder / "report.docx", listed.document, pictures)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("rows", 1000), ("columns", 8), ("classes", 0)):
        parser.add_argument(f"--{name}", type=int, default=default)
    table = table_of(**vars(parser.parse_args()))
    result = run_study(table, target="y", kernel="matern", curve_points=2)
    listed = contents(result, "zh")
    fonts()  # loaded once, for both sides
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for part, ours, usual in (
            (f"{len(listed.charts)} figures", our_figures, usual_figures),
            (f"{len([*listed.sheets])} sheets", our_workbook, usual_workbook),
        ):
            own, other = seconds(ours, listed, folder), seconds(usual, listed, folder)
            print(f"{part:14}{own:6.2f} s   usual way {other:.2f} s   speed-up {other / own:.1f}x")
        listing = seconds(contents, result, "zh")
        print(f"{'both reports':14}{listing + seconds(both_reports, listed, folder):6.2f} s")
        writing, written = timed(lambda: write_folder(result, folder, "zh"))
        print(f"{'whole folder':14}{writing:6.2f} s")
        command = [sys.executable, "-m", "gpstudio", "render", written, "--lang", "en"]
        rendering, _ = timed(lambda: subprocess.run(command, check=True, capture_output=True))
        print(f"{'render':14}{rendering:6.2f} s, from the command line")


if __name__ == "__main__":
    main()
