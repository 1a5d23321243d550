from math import inf

import pytest

from gpstudio import GPStudioError
from gpstudio.bayesopt.constraints import Constraints
from gpstudio.bayesopt.expressions import Vocabulary
from gpstudio.bayesopt.options import SuggestOptions

COLUMNS = ["a", "b", "Ni-Co", "Ni", "flow (L/min)", "水泥（kg）", "2θ", "x=y", "e1", "C++"]
WORDS = Vocabulary([*COLUMNS, "share", "7"], fractions={"share": 0.6}, percent=["share"])


@pytest.mark.parametrize(
    ("text", "weights", "low", "high"),
    [
        ("a+b=100", {"a": 1, "b": 1}, 100, 100),
        ("a <= 2*b", {"a": 1, "b": -2}, -inf, 0),
        ("-a + 3 > b/4 - 1", {"a": -1, "b": -0.25}, -4, inf),
        ("2a - -1e-1 b == .5", {"a": 2, "b": 0.1}, 0.5, 0.5),
        ("Ni-Co - Ni ≥ 1", {"Ni-Co": 1, "Ni": -1}, 1, inf),
        ("FLOW (l/min) + ３×水泥(kg) ≤ １０", {"flow (L/min)": 1, "水泥（kg）": 3}, -inf, 10),
        ("2θ + 2*2θ + C++ <= 2", {"2θ": 3, "C++": 1}, -inf, 2),
        ("x=y = 2*e1", {"x=y": 1, "e1": -2}, 0, 0),
        ("2*(a + b) - (a - 1)/4 <= 8", {"a": 1.75, "b": 2}, -inf, 7.75),
        ("3（a + [b - 1]） >= 0", {"a": 3, "b": 3}, 3, inf),
        ("(flow (L/min)) + a = 1", {"flow (L/min)": 1, "a": 1}, 1, 1),
        ("a + b <= 80%", {"a": 1, "b": 1}, -inf, 80),
        ("share <= 45 %", {"share": 1}, -inf, 0.45),
        ("a <= 25% * (a + b)", {"a": 0.75, "b": -0.25}, -inf, 0),
        ("1,5*a <= 2,25", {"a": 1.5}, -inf, 2.25),
        ("'a + b <= 3'", {"a": 1, "b": 1}, -inf, 3),
        ('"Ni-Co" + “7” + 7 <= `Ni`', {"Ni-Co": 1, "7": 1, "Ni": -1}, -inf, -7),
    ],
)
def test_a_relation_is_read_whatever_the_names_hold(text, weights, low, high):
    (relation,) = WORDS.relations(text)
    assert (relation.weights, relation.low, relation.high) == (weights, low, high)


def test_a_chain_gives_both_relations():
    lower, upper = WORDS.relations("1 <= a + b <= 5")
    assert (lower.weights, lower.high) == ({"a": -1, "b": -1}, -1)
    assert (upper.weights, upper.high) == ({"a": 1, "b": 1}, 5)


@pytest.mark.parametrize("text", ["a + b", "a*b <= 1", "1/a <= 2", "a/0 = 1", "a - a = 0", "a <="])
def test_what_is_not_linear_is_refused(text):
    with pytest.raises(GPStudioError, match="not a linear rule"):
        WORDS.relations(text)


def test_a_misspelt_column_gets_the_nearest_name():
    with pytest.raises(GPStudioError, match=r"Ni_Co.*Ni-Co"):
        WORDS.relations("a + Ni_Co <= 3")


def test_a_name_or_a_value_may_hold_an_equals_sign():
    assert WORDS.assignment("x=y=0:1", "bounds") == ("x=y", "0:1")
    assert WORDS.assignment("a = n=3", "fix") == ("a", "n=3")


@pytest.mark.parametrize(
    ("text", "ends"),
    [
        ("a>=100", (100, inf)),
        ("90 <= a <= 170", (90, 170)),
        ("170 ≥ a > 90", (90, 170)),
        ("a=-1,5:", (-1.5, inf)),
        ("a＝1～2", (1, 2)),
        ("share=10%:50%", (0.1, 0.5)),
    ],
)
def test_a_range_may_be_written_in_several_ways(text, ends):
    assert WORDS.range(text)[1:] == ends


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("2*(a + b <= 3", "bracket has no partner"),
        ('"a + b <= 3', "never closed"),
        ("a <= 170 °C", "leave the unit out: “°C”"),
        ("a <= 1,000", "may group thousands"),
        ("a^2 <= 4", "“\\^” cannot be used"),
        ("a <= 1e999", "not a number"),
        ("(" * 500 + "a" + ")" * 500 + " <= 1", "not a linear rule"),
    ],
)
def test_a_slip_is_told_by_its_option_its_line_and_its_cause(text, cause):
    options = SuggestOptions.parse({"constraint": ["a <= b", text]})
    with pytest.raises(GPStudioError, match=f"--constraint, line 2 .*{cause}"):
        Constraints.of(options, WORDS)


def test_a_bare_number_is_refused_for_a_column_of_percentages():
    with pytest.raises(GPStudioError, match="Write 45%"):
        WORDS.interval("share >= 45", "limit")
