from pathlib import Path

import matplotlib as mpl
import pytest
from matplotlib.font_manager import findfont, get_font
from PIL import Image

from gpstudio import locales
from gpstudio.report.drawing import save_chart
from gpstudio.report.fonts import fonts
from gpstudio.report.style import Style


def draw(figure):
    figure.add_subplot(xlabel=r"温度 a$\notacommand$ R²").plot([-1, 1])


def test_a_figure_has_its_size_resolution_and_formats(tmp_path):
    paths = [tmp_path / f"a.{suffix}" for suffix in ("png", "svg", "pdf")]
    save_chart(draw, paths, (3, 2), Style(dpi=200))
    with Image.open(paths[0]) as image:
        assert (image.size, image.mode) == ((600, 400), "RGB")
        assert image.info["dpi"] == pytest.approx((200, 200), abs=0.01)
    assert b"<svg" in paths[1].read_bytes()
    assert paths[2].read_bytes().startswith(b"%PDF")


def test_the_callers_style_neither_shows_nor_changes(tmp_path):
    save_chart(draw, [tmp_path / "plain.png"], style=Style(dpi=50))
    with mpl.rc_context({"axes.facecolor": "red", "font.size": 30, "text.usetex": True}):
        before = mpl.rcParams.copy()
        save_chart(draw, [tmp_path / "styled.png"], style=Style(dpi=50))
        assert dict.items(mpl.rcParams) == dict.items(before)
    assert (tmp_path / "plain.png").read_bytes() == (tmp_path / "styled.png").read_bytes()


def test_our_fonts_draw_every_letter_of_the_catalogues():
    known = {code for family in fonts() for code in get_font(findfont(family)).get_charmap()}
    files = Path(locales.__file__).parent.glob("*/*.toml")
    letters = {letter for file in files for letter in file.read_text(encoding="utf-8")}
    assert {letter for letter in letters if ord(letter) not in known} <= {"\n"}
