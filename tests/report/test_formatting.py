import math

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from gpstudio.locales import message
from gpstudio.report import formatting
from gpstudio.report.blocks import Citation, Math
from gpstudio.report.translation import Translator

quick = settings(derandomize=True, max_examples=60, database=None, deadline=None)


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        (0.91234, "0.9123"),
        (-4.56789, "−4.568"),
        (51234.6, "51235"),
        (0.0012345, "0.00123"),
        (1.2346e-7, "1.235×10⁻⁷"),
        (0.0, "0.0000"),
        (math.nan, "–"),
        (None, "–"),
    ],
)
def test_numbers_keep_about_four_digits(value, shown):
    assert formatting.number(value) == shown


def test_a_column_far_from_zero_keeps_the_digits_that_differ():
    values = pd.Series([1000.011, 1000.012, 1000.02])
    size = formatting.typical_size(values)
    assert len({formatting.number(value, size) for value in values}) == 3


@pytest.mark.parametrize(
    ("values", "shown"),
    [
        ([0.8764, 0.8764 + 1e-16], ["0.8764", "0.8764"]),
        ([0.99991, 0.99992, 1.0], ["0.9999", "0.9999", "1.0000"]),
        ([12.5, 12.5 + 2e-15], ["12.50", "12.50"]),
    ],
)
def test_nearly_equal_scores_keep_their_usual_form(values, shown):
    assert [formatting.number(value, formatting.typical_size(values)) for value in values] == shown


@quick
@given(st.text(st.characters()))
def test_printable_text_is_legal_xml(text):
    element = etree.Element("cell")
    element.text = formatting.printable(text)
    assert "\n" not in element.text


def test_control_characters_are_spelled_out():
    assert formatting.printable("a\x07b\nc") == "a\\x07b c"


@quick
@given(st.text("ab 温度_(", max_size=90), st.integers(8, 40))
def test_long_names_fit_their_room(text, limit):
    assert formatting.width(formatting.shorten(text, limit)) <= limit
    lines = formatting.wrap(text, limit).split("\n")
    assert len(lines) <= 2
    assert max(map(formatting.width, lines)) <= limit + 2


def test_shortened_names_keep_both_ends():
    assert formatting.shorten("一号反应釜夹套循环冷却水温度（入口）", 20) == "一号反应釜…（入口）"


def test_users_text_in_a_sentence_is_never_markup():
    spans = Translator("en").spans("paper.noise.column", column="{@neal}{$f}")
    assert "{@neal}{$f}" in spans
    assert not [span for span in spans if isinstance(span, Citation)]
    assert [span.latex for span in spans if isinstance(span, Math)] == [r"\varepsilon"]


@pytest.mark.parametrize("language", ["en", "zh"])
def test_a_paper_loses_our_hints_but_none_of_the_users_text(language):
    note = message("tables.left-out.identifier", column="a. --b。")
    kept = Translator(language).without_hints(note)
    assert "a. --b。" in kept
    assert "--features" in note.render(language).removeprefix(kept)
    assert "--features" not in kept


def test_our_own_names_fit_into_a_sentence():
    english, chinese = Translator("en"), Translator("zh")
    names = ["Log loss", "RMSE", "Matérn 5/2 kernel"]
    assert [english.within(name) for name in names] == ["log loss", *names[1:]]
    assert [chinese.within(name) for name in ("RMSE", "对数损失")] == [" RMSE ", "对数损失"]


def test_names_that_differ_only_in_the_middle_stay_apart():
    names = [
        f"反应釜夹套循环冷却水{place}温度的平均测量值（摄氏度）"
        for place in ("入口", "出口", "中段")
    ]
    labels = formatting.shorten_all([*names, "short"], 20)
    assert len(set(labels)) == 4
    assert max(map(formatting.width, labels)) <= 20
