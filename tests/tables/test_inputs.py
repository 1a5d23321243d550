"""Which columns become inputs."""

import numpy as np
import pandas as pd
import pytest

from gpstudio.tables import choose_inputs, find_column, table_from_frame

N = 40
RANDOM = np.random.default_rng(0)
X, Y, Z = RANDOM.uniform(10, 90, (3, N)).round(2)


def choose(columns, target="y", **options):
    frame = pd.DataFrame({"x": X, **columns, target: columns.get(target, Y)})
    return choose_inputs(table_from_frame(frame, strict=False), target, **options)


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("No.", np.arange(1, N + 1), "row-number"),
        ("Unnamed: 0", np.arange(N), "row-number"),
        ("whatever", np.arange(1, N + 1), "row-number"),
        ("序号", np.arange(N) % 7, "row-number"),
        ("SampleID", RANDOM.permutation(N) * 3 + 1000, "identifier"),
        ("样品编号", [*range(1, N), "39b"], "identifier"),
        ("name", [f"S{n}" for n in range(N)], "identifier"),
        ("story", [f"the run went well, {n} times" for n in range(N)], "free-text"),
        ("备注", ["redo", "late", "redo", *[None] * (N - 3)], "free-text"),
        ("流水号", 20240105000000 + RANDOM.permutation(N) * 7, "identifier"),
        ("ticket", 20240105000000 + RANDOM.permutation(N) * 7, "identifier"),
        ("住院号", 501200 + RANDOM.permutation(N) * 3, "identifier"),
        ("set", ["train"] * 30 + ["Test"] * 10, "split"),
        ("数据集", ["训练集", "训练集", "验证集", "测试集"] * 10, "split"),
        ("lab", ["A"] * N, "constant"),
        ("blank", [None] * N, "constant"),
    ],
)
def test_left_out_and_reported(name, values, reason):
    inputs = choose({name: values})
    assert inputs.names == ("x",)
    assert [(column.name, column.reason) for column in inputs.left_out] == [(name, reason)]
    assert name in inputs.left_out[0].message.render("zh")


@pytest.mark.parametrize(
    ("name", "values"),
    [
        *[(name, np.arange(N)) for name in ["t", "Day", "time_s", "深度", "offset (cm)", "cycle"]],
        *[(name, np.arange(N)) for name in ["Zeit", "jour", "voltage", "电压"]],
        ("anything", np.arange(1980, 1980 + N)),
        ("when", pd.date_range("2024-01-01", periods=N)),
        ("NO", RANDOM.permutation(500)[:N]),
        ("ID", np.tile([10, 12, 16, 20], N // 4)),
        ("refractive index", Z),
        ("信号", RANDOM.permutation(500)[:N]),
        ("型号", np.tile([304, 316], N // 2)),
        ("doping", (10 + RANDOM.permutation(90)[:N]) * 10**13),
        ("mode", ["train", "bus"] * (N // 2)),
        ("acid", RANDOM.permutation(N)),
        ("recipe", [f"200 mg of catalyst number {n % 8}" for n in range(N)]),
    ],
)
def test_real_inputs_are_kept(name, values):
    assert choose({name: values}).names == ("x", name)


def test_the_user_overrides(stop):
    columns = {"id": np.arange(N), "name": [f"S{n}" for n in range(N)], "z": Z}
    assert choose(columns, features=["ID", "z"]).names == ("id", "z")
    assert choose(columns, categorical=["name"], exclude=["X"]).names == ("name", "z")
    stop("inputs.is-target", choose, columns, features=["y"])
    stop("inputs.none-left", choose, columns, exclude=["x", "z"])
    stop("column.misspelt", choose, columns, exclude=["nane"])


def test_an_unreadable_column_stops_only_if_it_is_used(stop):
    columns = {"z": ["ND", *Z[1:]]}
    stop("problem.stray", choose, columns)
    stop("problem.stray", choose, {"y": columns["z"]}, features=["x"])
    assert choose(columns, exclude=["z"]).names == ("x",)


@pytest.mark.parametrize(
    ("target", "name", "values", "key"),
    [
        ("Y1", "Y2", Z, "sibling"),
        ("y", "y (2)", Z, "sibling"),
        ("strength_28d", "strength_7d", Z, "sibling"),
        ("y", "fahrenheit", (Y * 1.8 + 32).round(1), "converted"),
        ("y", "psi", (Y * 145.038).round(), "converted"),
        ("mass (kg)", "mass (lb)", (Y * 2.2 / 5).round() * 5, "converted"),
    ],
)
def test_another_output_stops_until_it_is_settled(stop, target, name, values, key):
    said = stop(f"inputs.{key}", choose, {name: values}, target)
    assert all(word in said for word in (name, "--features", "--exclude"))
    assert choose({name: values}, target, exclude=[name]).names == ("x",)
    assert choose({name: values}, target, features=["x", name]).names == ("x", name)


def test_what_only_resembles_another_output():
    assert choose({"close": (Y + RANDOM.normal(0, 0.2, N)).round(2)}).names == ("x", "close")
    assert choose({"NO": Z}, "NO2").names == ("x", "NO")
    assert choose({"x": 2 * Y}).names == ("x",)
    assert choose({"V1": X, "V2": Z}, "V3", exclude=["x"]).names == ("V1", "V2")
    both = table_from_frame(pd.DataFrame({"x": X, "Y1": Y, "Y2": Z}))
    assert choose_inputs(both, ["y1", "y2"]).targets == ("Y1", "Y2")


def test_shares_of_a_whole_stop_unless_they_are_asked_for(stop):
    shares = {"a": Z / 10, "b": 100 - Y - Z / 10}
    assert "a, b" in stop("inputs.shares", choose, shares)
    assert choose(shares, exclude=["a", "b"]).warnings == ()
    (warning,) = choose(shares, features=["a", "b"]).warnings
    assert warning.values["columns"] == ["a", "b"]


def test_a_blood_pressure_is_two_inputs():
    high, low = RANDOM.integers(100, 190, N), RANDOM.integers(60, 100, N)
    columns = {"BP": [f"{a}/{b}" for a, b in zip(high, low, strict=True)]}
    frame = table_from_frame(pd.DataFrame(columns)).frame
    assert (frame["BP_1"].tolist(), frame["BP_2"].tolist()) == (high.tolist(), low.tolist())
    assert choose(columns).names == ("x", "BP_1", "BP_2")
    assert choose(dict(frame)).names == ("x", "BP_1", "BP_2")
    assert choose(columns, features=["BP"]).names == ("BP_1", "BP_2")
    assert choose(columns, exclude=["BP"]).names == ("x",)
    assert choose({"ratio": ["70/30", "50/50"] * (N // 2)}).names == ("x", "ratio")
    assert choose({"case no": columns["BP"]}).names == ("x",)


def test_find_column(stop):
    names = ["产率（%）", "Flow rate", "T", "t", "strength (MPa)"]
    assert [find_column(names, name) for name in ["产率(%)", " flow  RATE", "t"]] == [
        *names[:2],
        "t",
    ]
    assert "“strength (MPa)”" in stop("column.misspelt", find_column, names, "strength")
    stop("column.ambiguous", find_column, names, "ｔ")


def test_a_saved_index_of_filtered_rows_is_left_out(read_text):
    table = read_text(",x,y|0,1.5,2|7,2.5,3|3,4,5|12,3,9|")
    assert choose_inputs(table, "y").names == ("x",)
    assert choose_inputs(table, "y", features=["column_1"]).names == ("column_1",)


def test_the_first_factor_of_a_uniform_design_is_no_row_number():
    shuffled = RANDOM.permutation(N) + 1
    assert choose({"A": np.arange(1, N + 1), "B": shuffled}).names == ("x", "A", "B")
    assert choose({"A": np.arange(1, N + 1), "Std": shuffled}).names == ("x",)


@pytest.mark.parametrize("name", ["Trial", "Experiment", "Exp #", "实验次序"])
def test_a_run_counter_stays_out_once_rows_are_deleted_or_sorted(name):
    assert choose({name: RANDOM.permutation(N + 3)[:N] + 1}).names == ("x",)
