"""The fonts of the figures: those that come with gpstudio, and the user's own."""

import io
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any
from uuid import uuid4

from matplotlib import rcParams
from matplotlib.figure import Figure
from matplotlib.font_manager import FontEntry, FontProperties, findSystemFonts, fontManager
from matplotlib.text import Text
from pylopdf_fonts_zh_cn import sans_path, serif_path

_BUNDLED = {"Noto Sans SC": sans_path, "Noto Serif SC": serif_path}
_CHINESE_NAMES = {
    "宋体": "SimSun",
    "黑体": "SimHei",
    "楷体": "KaiTi",
    "仿宋": "FangSong",
    "微软雅黑": "Microsoft YaHei",
    "等线": "DengXian",
}


@cache
def fonts() -> tuple[str, ...]:
    """Families that draw Chinese and Latin text alike on a machine with no Chinese font."""
    for path in _BUNDLED.values():
        fontManager.addfont(path())
    return ("Noto Sans SC", "DejaVu Sans")


def installed(family: str) -> str | None:
    """The family as matplotlib spells it, if this machine has it."""
    fonts()
    wanted = _CHINESE_NAMES.get(family, family).casefold()
    return next((f.name for f in fontManager.ttflist if f.name.casefold() == wanted), None)


def find_new_fonts() -> None:
    """matplotlib keeps its list of fonts on disk, and so misses those installed since."""
    for path in set(findSystemFonts()) - {font.fname for font in fontManager.ttflist}:
        with suppress(OSError, RuntimeError):  # a file that FreeType cannot read
            fontManager.addfont(path)


@contextmanager
def embeddable_fonts(figure: Figure) -> Iterator[None]:
    """Set the figure's text in TrueType copies of its fonts, for PDF and EPS.

    The bundled fonts have PostScript outlines, which matplotlib would embed labelled as TrueType:
    strict readers refuse such a file.
    """
    texts, families = figure.findobj(Text), list(rcParams["font.family"])
    characters = {ord(letter) for text in texts for letter in text.get_text()}
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        copies = {}
        for family in (family for family in families if _postscript_font(family)):
            path = Path(folder) / f"{uuid4().hex}.ttf"
            _write_truetype(family, sorted(characters), path)
            copies[family] = FontEntry(fname=str(path), name=path.stem, size="scalable")
        fontManager.ttflist += copies.values()
        try:
            for text in texts:
                text.set_fontfamily([copies[f].name if f in copies else f for f in families])
            yield
        finally:
            for text in texts:
                text.set_fontfamily(families)
            for copy in copies.values():
                fontManager.ttflist.remove(copy)


@cache
def _postscript_font(family: str) -> Any:
    """The font, its characters and its outlines; or None, if those are TrueType already."""
    from fontTools.ttLib import TTFont

    path = fontManager.findfont(FontProperties(family=[family]))
    content = io.BytesIO(Path(path).read_bytes())
    font = TTFont(content, lazy=True, fontNumber=getattr(path, "face_index", 0))
    return (font, font.getBestCmap(), font.getGlyphSet()) if "CFF " in font else None


def _write_truetype(family: str, characters: Sequence[int], path: Path) -> None:
    from fontTools.fontBuilder import FontBuilder
    from fontTools.pens.cu2quPen import Cu2QuPen
    from fontTools.pens.ttGlyphPen import TTGlyphPen

    font, known, outlines = _postscript_font(family)
    mapping = {code: known[code] for code in characters if code in known}
    glyphs = {}
    for name in (".notdef", *mapping.values()):
        pen = TTGlyphPen(None)
        outlines[name].draw(Cu2QuPen(pen, max_err=1, reverse_direction=True))
        glyphs[name] = pen.glyph()
    builder, lines, names = FontBuilder(font["head"].unitsPerEm), font["OS/2"], font["name"]
    builder.setupGlyphOrder(list(glyphs))
    builder.setupCharacterMap(mapping)
    builder.setupGlyf(glyphs)
    builder.setupHorizontalMetrics({name: font["hmtx"][name] for name in glyphs})
    builder.setupHorizontalHeader(ascent=font["hhea"].ascent, descent=font["hhea"].descent)
    kept = {"familyName": 1, "styleName": 2, "fullName": 4, "psName": 6}
    builder.setupNameTable({key: names.getDebugName(code) for key, code in kept.items()})
    heights = ("sTypoAscender", "sTypoDescender", "sTypoLineGap", "sCapHeight", "sxHeight")
    builder.setupOS2(**{key: getattr(lines, key) for key in heights})
    builder.setupPost()
    builder.save(path)
