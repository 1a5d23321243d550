import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsmap
from lxml import etree
from openxml_audit import OpenXmlValidator

from gpstudio.report.assets import read_asset
from gpstudio.report.blocks import Equation, Math, Paragraph, Table
from gpstudio.report.mathml import mathml
from gpstudio.report.omml import omml
from gpstudio.report.study_contents import contents
from gpstudio.report.translation import Translator
from gpstudio.report.word_styles import manuscript

OTHERS = [
    r"\begin{cases} \Phi(z) & c < 0 \\ \mathcal{N}(y \mid f) & \text{otherwise} \end{cases}",
    r"\binom{n}{y} \sqrt[3]{x} \max_j \tilde{x}_j \prod_j y_j! \int_0^1 (0, 1] \mathbb{R}",
]


def schema_errors(path):
    """By the Open XML SDK's schemas, which fix the order of every element's children."""
    return [error.description for error in OpenXmlValidator().validate(path).errors]


def found(latex, path):
    return etree.fromstring(omml(latex)).xpath(path, namespaces=nsmap)


def test_every_equation_is_typeset_whole_and_fits_words_schema(tmp_path):
    document = manuscript(Translator("en"))
    ours = [latex for group in read_asset("equations").values() for latex in group.values()]
    for latex in [*ours, *OTHERS]:
        document.add_paragraph()._p.append(parse_xml(omml(latex, display=True)))
        assert "\\" not in omml(latex) + mathml(latex)  # no command was left unread
    document.save(tmp_path / "all.docx")
    assert not schema_errors(tmp_path / "all.docx")


def test_the_schema_check_sees_a_wrong_order(tmp_path):
    document = manuscript(Translator("en"))
    wrong = omml("(x)").replace("</m:dPr>", '<m:sepChr m:val=""/></m:dPr>')
    document.add_paragraph()._p.append(parse_xml(wrong))
    document.save(tmp_path / "wrong.docx")
    assert "sepChr" in str(schema_errors(tmp_path / "wrong.docx"))


@pytest.mark.parametrize(("kind", "language"), [("regression", "zh"), ("multiclass", "en")])
def test_the_whole_report_fits_words_schema(folder, kind, language):
    assert not schema_errors(folder(kind, language) / "report.docx")


def test_bars_hats_brackets_and_sums_keep_their_meaning():
    error = r"\sum_{i=1}^{m} \left|t_i - \hat{t}_i\right| + \bar{t}"
    assert found(error, "m:nary/m:e/m:d/m:dPr/*/@m:val") == ["|", "|"]
    assert found(error, "//m:acc//m:chr/@m:val") == ["\N{COMBINING CIRCUMFLEX ACCENT}"]
    assert found(error, "m:bar/m:barPr/m:pos/@m:val") == ["top"]
    assert found("(a + (b))^2", "m:sSup/m:e/m:d//m:t/text()") == ["a", "+", "b"]
    assert found(r"\mathbf{K} \ln x", "//m:sty/@m:val") == ["b", "p", "i"]


@pytest.mark.parametrize("kind", ["regression", "multiclass"])
def test_every_member_of_an_average_is_defined(study, kind):
    """A reader who takes each part's latest definition gets that member's own kernel."""
    result = study(kind)
    assert result.summary.members
    document = contents(result, "en").document
    stated = []
    for block in document.blocks:
        if isinstance(block, Equation):
            stated.append(block.latex)
        elif isinstance(block, Paragraph):
            stated += [span.latex for span in block.spans if isinstance(span, Math)]
    starts = [at for at, latex in enumerate(stated) if latex.startswith(r"k(\mathbf{x}, ")]
    for member, start, end in zip(result.summary.members, starts, [*starts[1:], None], strict=True):
        assert stated[start] == member.formula
        latest = {latex.partition("=")[0]: latex for latex in stated[:end]}
        assert {each.latex for each in member.kernel_equations} <= {*latest.values()}
    [table] = (b for b in document.blocks if isinstance(b, Table) and b.name == "members")
    assert table.frame["Weight"].sum() == pytest.approx(1)
