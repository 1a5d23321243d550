import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpstudio import save_model
from gpstudio.api.what_if import Input, WhatIf
from gpstudio.preprocessing import Column


@settings(derandomize=True, deadline=None)
@given(st.floats(-1e3, 1e3), st.floats(1e-3, 1e3), st.integers(-12, 12), st.floats(0, 1))
def test_a_slider_never_leaves_the_training_range(low, span, power, share):
    column = Column("x", "number", low=low * 10.0**power, high=(low + span) * 10.0**power)
    wanted = column.low + share * (column.high - column.low)
    shown = float(Input(column).text(wanted))
    assert column.low <= shown <= column.high
    assert shown == pytest.approx(wanted, abs=(column.high - column.low) / 100)


def test_whole_numbers_and_percentages_are_written_as_in_training():
    assert Input(Column("x", "number", low=1, high=5), whole=True).text(2.48) == "2"
    assert Input(Column("x", "number", low=0.2, high=0.9), unit="%").text(0.5712) == "57.1%"


def test_dates_switches_and_blanks_are_answered_as_the_model_predicts(
    tmp_path, small_study, clean_table
):
    frame = clean_table(30).drop(columns="c")
    frame = frame.assign(day=pd.date_range("2024-01-01", periods=30), on=[True, False] * 15)
    model = small_study(frame).model
    save_model(model, tmp_path / "gaussian_process_model.pkl")
    what_if = WhatIf(tmp_path)
    typical = {each.column.name: each.typical() for each in what_if.inputs}
    assert not what_if.predict(typical).beyond_range
    found = what_if.predict({"a": "0.5", "b": "", "day": "2030-01-01", "on": "True"})
    row = pd.DataFrame({"a": [0.5], "b": float("nan"), "day": pd.Timestamp(2030, 1, 1), "on": True})
    assert found.beyond_range == ("day",)
    assert found.value.value == pytest.approx(model.predict(row)[0])
    assert found.value.high == pytest.approx(model.predict_interval(row)[1][0])


def test_a_new_combination_of_usual_values_names_its_inputs(tmp_path, small_study, clean_table):
    frame = clean_table(60)
    frame["b"] = frame["a"] + frame["b"] / 20
    save_model(small_study(frame).model, tmp_path / "gaussian_process_model.pkl")
    found = WhatIf(tmp_path).predict({"a": "0.9", "b": "0.1", "c": "0.5"})
    assert (found.beyond_range, {*found.new_combination}) == ((), {"a", "b"})
