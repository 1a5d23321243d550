"""An empty Word document, set up as a manuscript: A4, 宋体 with Times, three-line tables."""

from dataclasses import dataclass

import docx
from docx.document import Document
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH as Align
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls, qn
from docx.shared import Mm, Pt, RGBColor

from gpstudio.report.translation import Translator

TEXT_WIDTH = Mm(160)
THREE_LINE = "Three-Line Table"
_LATIN = "Times New Roman"


@dataclass(frozen=True)
class _Style:
    points: float
    before: float = 0
    after: float = 0
    align: Align = Align.LEFT
    heading: bool = False  # bold, and 黑体 for Chinese
    keep_with_next: bool = False
    spacing: float = 1.0
    indent: float = 0  # of the first line, in points; negative hangs


_STYLES = {
    "Normal": _Style(10.5),
    "Title": _Style(16, 0, 6, Align.CENTER, heading=True),
    "Subtitle": _Style(9, 0, 12, Align.CENTER),
    "Heading 1": _Style(14, 14, 6, heading=True, keep_with_next=True),
    "Heading 2": _Style(12, 10, 4, heading=True, keep_with_next=True),
    "Body Text": _Style(10.5, 0, 4, Align.JUSTIFY, spacing=1.25, indent=21),
    "Continued Text": _Style(10.5, 0, 4, Align.JUSTIFY, spacing=1.25),
    "Verdict": _Style(10.5, 0, 4, spacing=1.25, indent=-72),
    "Item": _Style(10.5, 0, 4, spacing=1.25),
    "Reference": _Style(9, 0, 3, indent=-22),
    "Caption": _Style(9, 6, 3, Align.CENTER, heading=True, keep_with_next=True),
    "Picture": _Style(10.5, 8, 0, Align.CENTER, keep_with_next=True),
    "Picture Note": _Style(8, 0, 10, Align.CENTER),
    "Table Text": _Style(9, 1.5, 1.5),
    "Table Note": _Style(8, 3, 10, Align.JUSTIFY),
    "Equation": _Style(10.5, 3, 3, Align.RIGHT),
    "Footer": _Style(9, align=Align.CENTER),
}

_THREE_LINE_STYLE = f"""
<w:style {nsdecls("w")} w:type="table" w:customStyle="1" w:styleId="ThreeLineTable">
  <w:name w:val="{THREE_LINE}"/>
  <w:basedOn w:val="TableNormal"/>
  <w:tblPr>
    <w:jc w:val="center"/>
    <w:tblBorders>
      <w:top w:val="single" w:sz="12" w:space="0" w:color="000000"/>
      <w:bottom w:val="single" w:sz="12" w:space="0" w:color="000000"/>
    </w:tblBorders>
    <w:tblCellMar><w:left w:w="80" w:type="dxa"/><w:right w:w="80" w:type="dxa"/></w:tblCellMar>
  </w:tblPr>
  <w:tblStylePr w:type="firstRow">
    <w:tcPr>
      <w:tcBorders>
        <w:top w:val="single" w:sz="12" w:space="0" w:color="000000"/>
        <w:bottom w:val="single" w:sz="6" w:space="0" w:color="000000"/>
      </w:tcBorders>
    </w:tcPr>
  </w:tblStylePr>
</w:style>"""


def manuscript(say: Translator) -> Document:
    document = docx.Document()
    page = document.sections[0]
    page.page_width, page.page_height = Mm(210), Mm(297)
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Mm(25)
    for name, style in _STYLES.items():
        _define(document, name, style)
    document.styles.element.append(parse_xml(_THREE_LINE_STYLE))
    # At a caption's size, 黑体 is heavy enough without the bold that Word would fake.
    document.styles["Caption"].font.bold = say.language != "zh"
    language = f'<w:lang {nsdecls("w")} w:val="en-GB" w:eastAsia="zh-CN"/>'
    document.styles["Normal"].element.rPr.append(parse_xml(language))
    document.core_properties.language = say("paper.language-tag")
    # Without this Word opens the file in the compatibility mode of Word 2010.
    for setting in document.settings.element.xpath('.//*[@w:name="compatibilityMode"]'):
        setting.set(qn("w:val"), "15")
    # The template's second copy of the styles, for Word 2010, would contradict ours.
    for key, relation in list(document.part.rels.items()):
        if relation.reltype.endswith("stylesWithEffects"):
            del document.part.rels[key]
    return document


def _define(document: Document, name: str, wanted: _Style) -> None:
    if name not in document.styles:
        added = document.styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
        added.base_style = document.styles["Normal"]
    style = document.styles[name]
    # The template's theme fonts, colours and rules would win over ours.
    for inherited in style.element.xpath("w:rPr | w:pPr/w:pBdr | w:pPr/w:contextualSpacing"):
        inherited.getparent().remove(inherited)
    style.font.name, style.font.size, style.font.bold = _LATIN, Pt(wanted.points), wanted.heading
    style.font.color.rgb = RGBColor(0, 0, 0)
    style.element.rPr.rFonts.set(qn("w:eastAsia"), "SimHei" if wanted.heading else "SimSun")
    layout = style.paragraph_format
    layout.space_before, layout.space_after = Pt(wanted.before), Pt(wanted.after)
    layout.alignment, layout.line_spacing = wanted.align, wanted.spacing
    layout.keep_with_next, layout.widow_control = wanted.keep_with_next, True
    layout.first_line_indent, layout.left_indent = Pt(wanted.indent), Pt(max(-wanted.indent, 0))
