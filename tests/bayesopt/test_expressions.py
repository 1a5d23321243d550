from math import inf

import pytest

from gpstudio import GPStudioError
from gpstudio.bayesopt.expressions import read_assignment, read_relations

COLUMNS = ["a", "b", "Ni-Co", "Ni", "flow (L/min)", "水泥（kg）", "2θ", "x=y", "e1", "C++"]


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
    ],
)
def test_a_relation_is_read_whatever_the_names_hold(text, weights, low, high):
    (relation,) = read_relations(text, COLUMNS)
    assert (relation.weights, relation.low, relation.high) == (weights, low, high)


def test_a_chain_gives_both_relations():
    lower, upper = read_relations("1 <= a + b <= 5", COLUMNS)
    assert (lower.weights, lower.high) == ({"a": -1, "b": -1}, -1)
    assert (upper.weights, upper.high) == ({"a": 1, "b": 1}, 5)


@pytest.mark.parametrize(
    "text", ["a + b", "a*b <= 1", "1/a <= 2", "a/0 = 1", "a - a = 0", "a <=", "", "a <= 1e999"]
)
def test_what_is_not_linear_is_refused(text):
    with pytest.raises(GPStudioError, match="not a linear rule"):
        read_relations(text, COLUMNS)


def test_a_misspelt_column_gets_the_nearest_name():
    with pytest.raises(GPStudioError, match=r"Ni_Co.*Ni-Co"):
        read_relations("a + Ni_Co <= 3", COLUMNS)


def test_a_name_or_a_value_may_hold_an_equals_sign():
    assert read_assignment("x=y=0:1", COLUMNS, "bounds") == ("x=y", "0:1")
    assert read_assignment("a = n=3", COLUMNS, "fix") == ("a", "n=3")
