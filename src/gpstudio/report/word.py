"""The report as a Word document whose text, tables and equations can be pasted into a paper."""

import re
import zlib
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from docx.enum.table import WD_CELL_VERTICAL_ALIGNMENT
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement, parse_xml
from docx.oxml.ns import qn
from docx.shared import Emu, Inches, Mm
from docx.table import Table as WordTable
from docx.text.paragraph import Paragraph as WordParagraph

from gpstudio.report import formatting
from gpstudio.report.blocks import (
    Block,
    Chart,
    Citation,
    Equation,
    Heading,
    Math,
    Paragraph,
    Pointer,
    Span,
    Table,
)
from gpstudio.report.document import Document, TextColumn, caption_tail, text_columns
from gpstudio.report.omml import omml
from gpstudio.report.word_styles import TEXT_WIDTH, THREE_LINE, manuscript

_ROLE_STYLES = {
    "body": "Body Text",
    "continued": "Continued Text",
    "verdict": "Verdict",
    "item": "Item",
    "reference": "Reference",
}
_TALLEST_PICTURE = 8.6  # inches; with its caption, it fills a page
_UNBROKEN_ROWS = 12  # a table this short stays on one page
_LETTERS_ACROSS = 98  # of table text, in the width of the page
_PADDING = 2  # letters, for a cell's margins


def write_word(path: Path, document: Document, pictures: Iterator[Path]) -> None:
    """`pictures` gives each chart's PNG in turn, so that later ones may still be in the making."""
    writer = _Writer(document, pictures)
    writer.front()
    for block in document.blocks:
        writer.block(block)
    writer.file.save(str(path))


class _Writer:
    def __init__(self, document: Document, pictures: Iterator[Path]) -> None:
        self.document = document
        self.say = document.say
        self.pictures = pictures
        self.file = manuscript(document.say)
        # python-docx searches all styles each time that one is given by name.
        self.style_ids = {style.name: style.style_id for style in self.file.styles}
        self.bookmarks = 0
        self.last: WordParagraph  # the latest outside a table

    def front(self) -> None:
        properties = self.file.core_properties
        properties.title = formatting.shorten(self.document.title, 200)
        properties.author = properties.last_modified_by = properties.comments = ""
        properties.created = properties.modified = datetime.now(UTC)
        self._paragraph("Title", self.document.title)
        self._paragraph("Subtitle", self.document.subtitle)
        _field(self.file.sections[0].footer.paragraphs[0], "PAGE", "1")

    def block(self, block: Block) -> None:
        match block:
            case Heading():
                self._paragraph(f"Heading {block.level}", self.document.headings[block])
            case Paragraph():
                self._text(block)
            case Equation():
                self._equation(block)
            case Table():
                self._table(block)
            case Chart():
                self._chart(block)

    def _paragraph(self, style: str, *spans: Span) -> WordParagraph:
        self.last = self._fill(self.file.add_paragraph(), style, *spans)
        return self.last

    def _fill(self, paragraph: WordParagraph, style: str, *spans: Span) -> WordParagraph:
        paragraph._p.style = self.style_ids[style]
        for span in spans:
            self._span(paragraph, span)
        return paragraph

    def _span(self, paragraph: WordParagraph, span: Span) -> None:
        match span:
            case Math():
                paragraph._p.append(parse_xml(omml(span.latex)))
            case Pointer():
                label = self.document.labels[span.name]
                paragraph.add_run(label.before.replace(" ", "\N{NO-BREAK SPACE}"))
                _field(paragraph, rf"REF {_bookmark(span.name)} \h", str(label.number))
            case Citation():
                run = paragraph.add_run(self.document.citation(span.key))
                run.font.superscript = self.say.language == "zh"
            case str():
                run = paragraph.add_run(formatting.printable(span))
                if self.say.language == "zh" and "“" in span:  # a full-width mark, in Chinese
                    run._r.get_or_add_rPr().get_or_add_rFonts().set(qn("w:hint"), "eastAsia")

    def _text(self, block: Paragraph) -> None:
        paragraph = self._paragraph(_ROLE_STYLES[block.role])
        if block.role in ("reference", "verdict"):  # these hang
            paragraph.add_run(f"{block.lead}\t").bold = block.role == "verdict"
        elif block.lead:
            paragraph.add_run(f"{formatting.printable(block.lead)}\u2003").bold = True
        for span in block.spans:
            self._span(paragraph, span)

    def _number(self, paragraph: WordParagraph, name: str) -> None:
        """A counter that Word renumbers, with its mentions, once pasted among others."""
        label = self.document.labels[name]
        self.bookmarks += 1
        identity = {qn("w:id"): str(self.bookmarks)}
        start = {**identity, qn("w:name"): _bookmark(name)}
        paragraph._p.append(OxmlElement("w:bookmarkStart", start))
        counter = self.say(f"paper.counter.{label.kind}")
        _field(paragraph, rf"SEQ {counter} \* ARABIC", str(label.number))
        paragraph._p.append(OxmlElement("w:bookmarkEnd", identity))

    def _caption(self, block: Table | Chart) -> None:
        paragraph = self._paragraph("Caption", self.document.labels[block.name].before)
        self._number(paragraph, block.name)
        paragraph.add_run(caption_tail(self.say, block.title))
        for translation in self.document.captions(block)[1:]:
            paragraph.add_run(f"\n{translation}")

    def _equation(self, block: Equation) -> None:
        self.last.paragraph_format.keep_with_next = True
        # Beside a tab and a number Word would shrink the equation to its in-line form.
        table = self._grid(1, [TEXT_WIDTH - Mm(12), Mm(12)])
        equation, number = table.rows[0].cells
        number.vertical_alignment = WD_CELL_VERTICAL_ALIGNMENT.CENTER
        formula = parse_xml(omml(block.latex, display=True))
        self._fill(equation.paragraphs[0], "Equation")._p.append(formula)
        equation.paragraphs[0].alignment = WD_ALIGN_PARAGRAPH.CENTER
        self._number(self._fill(number.paragraphs[0], "Equation", "("), block.name)
        number.paragraphs[0].add_run(")")

    def _grid(self, rows: int, widths: list[int]) -> WordTable:
        table: WordTable = self.file.add_table(rows, len(widths))
        table.autofit = False
        for column, width in zip(table.columns, widths, strict=True):
            column.width = Emu(width)
        for row in table._tbl.tr_lst:
            row.get_or_add_trPr().append(OxmlElement("w:cantSplit"))
            for cell, width in zip(row.tc_lst, widths, strict=True):
                cell.width = Emu(width)
        return table

    def _table(self, block: Table) -> None:
        self._caption(block)
        columns = text_columns(block)
        letters = _letters(columns)
        columns = [*map(_with_fitting_header, columns, letters)]
        widths = [int(TEXT_WIDTH * share / sum(letters)) for share in letters]
        table = self._grid(len(block.frame) + 1, widths)
        table._tbl.tblStyle_val = self.style_ids[THREE_LINE]
        table._tbl.tr_lst[0].get_or_add_trPr().append(OxmlElement("w:tblHeader"))
        for position, row in enumerate(table.rows):
            keep = len(block.frame) <= _UNBROKEN_ROWS or position in (0, 1, len(block.frame))
            keep = keep or columns[0].cells[position] == ""  # the next row goes on from this one
            for column, cell in zip(columns, row.cells, strict=True):
                paragraph = self._fill(cell.paragraphs[0], "Table Text")
                if position:
                    self._cell(paragraph, column.cells[position - 1])
                else:
                    paragraph.add_run(column.header)
                cell.vertical_alignment = WD_CELL_VERTICAL_ALIGNMENT.CENTER
                paragraph.paragraph_format.keep_with_next = keep
                paragraph.alignment = getattr(WD_ALIGN_PARAGRAPH, column.align.upper())
        notes = self.say.sentences(*block.notes)
        self._paragraph("Table Note", self.say("paper.note") + notes if notes else "")

    def _cell(self, paragraph: WordParagraph, content: str | Math) -> None:
        self._span(paragraph, content)
        if isinstance(content, Math):
            paragraph.add_run(" ")  # alone in its paragraph, a formula is centred

    def _chart(self, block: Chart) -> None:
        across = min(block.size[0] * min(_TALLEST_PICTURE / block.size[1], 1), TEXT_WIDTH.inches)
        run = self._paragraph("Picture").add_run()
        picture = run.add_picture(str(next(self.pictures)), Inches(across))
        picture._inline.docPr.set("descr", formatting.printable(block.title))
        self._caption(block)
        self._paragraph("Picture Note", block.note)


def _field(paragraph: WordParagraph, instruction: str, shown: str) -> None:
    field = OxmlElement("w:fldSimple", {qn("w:instr"): f" {instruction} "})
    field.append(paragraph.add_run(shown)._r)
    paragraph._p.append(field)


def _bookmark(name: str) -> str:
    return f"_Ref{zlib.crc32(name.encode())}"


def _letters(columns: list[TextColumn]) -> list[float]:
    """Each column's width. Numbers and short words never wrap; text, then headers, get the rest."""
    tiers = zip(*map(_wanted_letters, columns), strict=True)
    letters = np.array(next(tiers), dtype=float)
    for wanted in tiers:
        more = wanted - letters
        letters += more * np.clip((_LETTERS_ACROSS - letters.sum()) / max(more.sum(), 1), 0, 1)
    return list(letters * max(_LETTERS_ACROSS / letters.sum(), 1))


def _wanted_letters(column: TextColumn) -> tuple[int, int, int]:
    """The least that a column needs; enough for its cells; and enough for its header too."""
    cells = max(
        (formatting.width(cell) for cell in column.cells if isinstance(cell, str)), default=4
    )
    header = _header_width(column.header)
    halved = max(map(_header_width, _in_two_lines(column.header).split("\n")))
    least = max(min(cells, 12) if column.align == "left" else cells, min(halved, 16))
    return least + _PADDING, max(least, cells) + _PADDING, max(least, cells, header) + _PADDING


def _header_width(header: str) -> int:
    """Capitals are half as wide again as digits."""
    return formatting.width(header) + (sum(map(str.isupper, header)) + 1) // 2


def _in_two_lines(header: str) -> str:
    """Broken at a space or a bracket, as Word would break Chinese in the middle of a word."""
    gaps = [gap.start() for gap in re.finditer(r"(?<=.)[ （]", header)]
    if not gaps:
        return header
    cut = min(
        gaps, key=lambda gap: max(formatting.width(header[:gap]), formatting.width(header[gap:]))
    )
    return f"{header[:cut]}\n{header[cut:].lstrip()}"


def _with_fitting_header(column: TextColumn, letters: float) -> TextColumn:
    fits = _header_width(column.header) + _PADDING <= letters + 1e-6
    return column if fits else replace(column, header=_in_two_lines(column.header))
