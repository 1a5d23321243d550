import json
import re
import zipfile
from dataclasses import replace
from itertools import product
from types import SimpleNamespace

import docx
import lxml.html
import openpyxl
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text

from gpstudio.gp import summary
from gpstudio.gp.summary import Structure
from gpstudio.locales import message
from gpstudio.report.blocks import Citation, Equation, Paragraph, Pointer
from gpstudio.report.drawing import journal_style
from gpstudio.report.headline import headline
from gpstudio.report.study_contents import contents
from gpstudio.study.findings.of_model import baseline_as_good
from gpstudio.study.result import Estimate

RUNS = [("regression", "zh"), ("regression", "en"), ("binary", "zh"), ("multiclass", "en")]
CHINESE = re.compile("[\u3000-\u9fff\uff00-\uffef]")


def page(folder):
    return lxml.html.fromstring((folder / "report.html").read_text(encoding="utf-8"))


def word_text(folder):
    paragraphs = docx.Document(folder / "report.docx").element.body.xpath(".//w:p")
    return "\n".join("".join(p.xpath(".//w:t/text()")) for p in paragraphs)


def sheet_cells(folder):
    book = openpyxl.load_workbook(folder / f"{folder.name}.xlsx")
    return [cell for sheet in book for row in sheet.iter_rows() for cell in row if cell.value]


def prose(result, language="en"):
    blocks = contents(result, language).blocks
    spans = [span for block in blocks if isinstance(block, Paragraph) for span in block.spans]
    equations = {block.name: block.latex for block in blocks if isinstance(block, Equation)}
    return "".join(span for span in spans if isinstance(span, str)), spans, equations


def with_model(result, **changes):
    return replace(result, summary=replace(result.summary, **changes))


@pytest.mark.parametrize(("kind", "language"), RUNS)
def test_headline_numbers_equal_those_in_results_json(folder, kind, language):
    made = folder(kind, language)
    scores = json.loads((made / "results.json").read_text(encoding="utf-8"))["metrics"]["test"]
    names = {"r2": "R²", "rmse": "RMSE", "mae": "MAE", "f1": "F1", "auc": "AUC"}
    names["accuracy"] = {"zh": "准确率", "en": "accuracy"}[language]
    sheets = "\n".join(str(cell.value) for cell in sheet_cells(made))
    for text in (page(made).text_content(), word_text(made), sheets):
        for key in names.keys() & scores.keys():
            shown = re.search(rf"{names[key]} = (−?\d+\.\d+)", text)[1]
            assert float(shown.replace("−", "-")) == pytest.approx(scores[key], rel=1e-3)


@pytest.mark.parametrize("kind", ["regression", "multiclass"])
def test_an_english_run_holds_no_chinese(folder, kind):
    made = folder(kind, "en")
    texts = [word_text(made), *(str(cell.value) for cell in sheet_cells(made))]
    texts += openpyxl.load_workbook(made / f"{made.name}.xlsx").sheetnames
    for path in [made, *made.rglob("*")]:
        readable = path.suffix in (".html", ".json", ".py", ".csv")
        texts += [path.name, path.read_text(encoding="utf-8") if readable else ""]
    assert not CHINESE.findall("".join(texts))


@pytest.mark.parametrize(("kind", "language"), RUNS)
def test_awkward_names_stay_plain_text(folder, awkward, kind, language):
    made = folder(kind, language)
    for text in (page(made).text_content(), word_text(made)):
        for name in awkward:
            assert name.replace("\x07", "\\x07") in text
    assert not page(made).xpath("//b[text()='x'] | //i | //script")
    cells = sheet_cells(made)
    assert {cell.data_type for cell in cells} <= {"s", "n"}
    assert "=1+1" in {cell.value for cell in cells}
    for file in made.glob("figure_data/*.csv"):
        assert not re.search('(^|,)"?=', file.read_text(encoding="utf-8-sig"), re.MULTILINE)


@pytest.mark.parametrize("kind", ["regression", "multiclass"])
def test_figures_show_awkward_names_as_they_are(study, awkward, kind):
    shown = set()
    with journal_style():
        for chart in contents(study(kind), "en").charts:
            chart.draw(figure := Figure())
            shown |= {(t.get_text(), t.get_parse_math()) for t in figure.findobj(Text)}
    assert {(name, False) for name in [*awkward[:3], "bell\\x07"]} <= shown
    assert not [text for text, as_math in shown if as_math or "\x07" in text]


def test_the_page_needs_no_other_file_and_its_links_land(folder):
    made = folder("regression", "en")
    html = page(made)
    assert {source[:22] for source in html.xpath("//@src")} == {"data:image/png;base64,"}
    assert len(html.xpath("//img")) == len(list(made.glob("*.png")))
    assert set(html.xpath("//@href")) <= {f"#{name}" for name in html.xpath("//@id")}
    assert [text.split()[-1] for text in html.xpath("//h2/text()")] == [
        *("Summary", "Data", "Methods", "Results", "Explanations", "Findings", "References")
    ]


def test_the_document_has_numbered_captions_three_line_tables_and_equations(folder, study):
    made = folder("regression", "zh")
    document, text = docx.Document(made / "report.docx"), word_text(made)
    tables = [table for table in document.tables if table.style.name == "Three-Line Table"]
    for word, count in (("表", len(tables)), ("图", len(document.inline_shapes))):
        numbers = re.findall(rf"^{word}(\d+) 高斯过程", text, re.MULTILINE)
        assert numbers == [str(number + 1) for number in range(count)]
        for number in numbers:  # each is also mentioned in the text
            assert len(re.findall(rf"{word}{number}(?!\d)", text)) >= 2
    equations = len(document.element.xpath("//m:oMathPara"))
    assert equations == len(prose(study("regression"))[2])
    assert re.findall(r"^\((\d+)\)$", text, re.MULTILINE) == [str(n + 1) for n in range(equations)]
    with zipfile.ZipFile(made / "report.docx") as package:
        assert b'w:eastAsia="SimSun"' in package.read("word/styles.xml")


@pytest.mark.parametrize(
    ("structure", "words"),
    [
        (Structure("rbf", ard=True), "its own length scale"),
        (Structure("rbf", periodic="t"), "periodic term acts on t"),
        (Structure("rbf", warped=True), "shifted to be positive"),
        (Structure("rbf", transform="log"), "logarithm of the target"),
        (Structure("rbf", noise="varying"), "variance that varies"),
        (Structure("rbf", noise="none"), "free of noise"),
        (Structure("rbf", robust=True), "outlying leave-one-out"),
    ],
)
def test_the_methods_describe_only_the_model_used(study, structure, words):
    result = with_model(study("regression"), notes=())
    assert words in prose(with_model(result, structure=structure))[0]
    assert words not in prose(with_model(result, structure=Structure("rbf")))[0]


def test_the_kernel_and_likelihood_bring_their_own_equations(study):
    own = (summary.Equation(message("model.equation.count"), r"y \sim \text{Mine}"),)
    formula = r"k = \sigma_f^2 k_1 + \sigma_t^2"
    result = with_model(study("regression"), formula=formula, likelihood_equations=own)
    text, _, equations = prose(result)
    assert {formula, own[0].latex} <= set(equations.values())
    assert str(own[0].text)[:20] in text
    assert "variance of a linear trend" in text
    assert "variance of a constant term" not in text


def test_the_baselines_methods_say_what_was_done(study):
    def cited(kind):
        return {span.key for span in prose(study(kind))[1] if isinstance(span, Citation)}

    assert {"smola", "newcombe"} <= cited("regression") - cited("binary")
    assert "cortes" in cited("binary") - cited("regression")
    assert "were widened" in prose(study("regression"))[0]
    assert "mixed with a uniform distribution" in prose(study("binary"))[0]


def test_every_link_and_method_cites_its_own_sources(study):
    sources = {"ep": "minka", "laplace": "williams", "vecchia": "vecchia"}
    choices = product(("ep", "laplace", "label-regression"), ("exact", "vecchia"), ("zh", "en"))
    for inference, method, language in choices:
        result = with_model(study("binary"), inference=inference, method=method)
        _, spans, _ = prose(result, language)
        cited = {span.key for span in spans if isinstance(span, Citation)}
        assert cited & set(sources.values()) == {sources.get(inference), sources.get(method)} - {
            None
        }


@pytest.mark.parametrize(
    ("kind", "calibrated", "expected"),
    [
        ("binary", True, "eq_sigmoid"),
        ("multiclass", True, "eq_softmax"),
        ("multiclass", False, "eq_probit_prediction"),
    ],
)
def test_the_one_formula_that_gave_the_probabilities_is_shown(study, kind, calibrated, expected):
    equations = prose(with_model(study(kind), calibrated=calibrated))[2]
    assert equations.keys() & {"eq_sigmoid", "eq_softmax", "eq_probit_prediction"} == {expected}


def test_a_choice_made_on_a_sample_is_disclosed(study):
    result = study("regression")
    sampled = tuple(replace(each, rows=30) for each in result.summary.candidates)
    assert "compared on a random subset of 30" in prose(with_model(result, candidates=sampled))[0]
    assert "compared on a random subset" not in prose(result)[0]


@pytest.mark.parametrize("language", ["en", "zh"])
def test_the_paper_names_no_option_before_its_findings(study, language):
    notes = (message("study.note.task-codes", column="y", count=3),)
    notes += (message("tables.note.encoding", encoding="gb18030"),)
    result = with_model(study("binary"), notes=(message("model.not-converged"),))
    text = prose(replace(result, notes=notes, findings=()), language)[0]
    assert "gb18030" in text
    assert not re.search("--[a-z]|n_restarts", text)


def test_erratic_folds_give_way_to_the_pooled_score(study):
    result = study("regression")
    small = replace(result.findings[0], code="small-folds")
    cv = replace(result.cv, mean={**result.cv.mean, "r2": -2917.0})
    [line] = headline(replace(result, cv=cv, findings=(small,)), "en")[0].lines
    assert f"R² = {cv.pooled.metrics['r2']:.4f} (all out-of-fold samples" in line
    assert "2917" not in line


def test_a_ranking_is_called_cut_only_if_it_is(study):
    def note(top_n):
        result = study("regression")
        listed = contents(replace(result, options=result.options.changed(top_n=top_n)), "en")
        return next(chart.note for chart in listed.charts if chart.name.endswith("topN"))

    assert "top 2 of 5" in note(2)
    assert "top" not in note(20)


def test_without_relevance_the_reason_stands_in_its_place(study):
    reason = message("headline.inputs.no-signal")
    listed = contents(with_model(study("regression"), relevance=reason), "en")
    [sheet] = (sheet for sheet in listed.sheets if sheet.name == "Feature relevance")
    assert sheet.tables[0].frame.to_numpy().tolist() == [[str(reason)]]
    assert "feature_relevance_topN" not in listed.document.labels
    paragraphs = [block for block in listed.blocks if isinstance(block, Paragraph)]
    mentioned = {span.name for p in paragraphs for span in p.spans if isinstance(span, Pointer)}
    assert mentioned <= listed.document.labels.keys()


def with_baselines(result, *changes):
    pairs = zip(result.comparison.baselines, changes, strict=False)
    baselines = tuple(replace(b, difference=Estimate(*gap), verdict=v) for b, (v, *gap) in pairs)
    return replace(result, comparison=replace(result.comparison, baselines=baselines))


def test_a_loss_to_a_baseline_is_said_plainly(study):
    lost = with_baselines(study("regression"), ("tie", -3, -7, 1), ("gp-worse", -2, -3, -1))
    verdicts = headline(lost, "en")
    assert len(verdicts) == 5
    assert re.search(
        r"ridge regression did better .* higher by 2.000 \(95% CI 1.000 to 3.000\)",
        verdicts[2].lines[0],
    )


def test_coverage_that_is_measurably_off_is_not_called_consistent(study):
    def verdict(observed):
        result = study("regression")
        coverage = replace(result.diagnostics.coverage, at_level=observed, verdict="hold")
        changed = replace(result, diagnostics=replace(result.diagnostics, coverage=coverage))
        return headline(changed, "en")[1].lines[0]

    assert "consistent" in verdict(Estimate(0.93, 0.90, 0.96))
    assert "consistent" not in verdict(Estimate(0.93, 0.92, 0.94))


def test_a_long_list_of_columns_is_cut_short_in_prose_and_whole_in_the_summary(study):
    note = message("preprocessing.constant", columns=[f"c{k}" for k in range(40)])
    result = replace(study("regression"), notes=(note,))
    assert "c0, c1, c2, c3 and others (40 in all)" in prose(result)[0]
    [summary] = (sheet for sheet in contents(result, "en").sheets if sheet.opens)
    assert str(note) in summary.tables[0].frame["Conclusion"].tolist()


def test_the_summary_and_the_finding_name_the_same_tied_baseline(study):
    gaps = ("gp-better", 1, 0.5, 2), ("tie", 3, -1, 7), ("tie", 2, -1, 5)
    result = with_baselines(study("regression"), *gaps)
    [line] = headline(result, "en")[2].lines
    assert re.search("told apart from the random forest, .* from ridge regression was not", line)
    [finding] = baseline_as_good(SimpleNamespace(result=result))
    assert finding.evidence["baseline"] == "forest"
