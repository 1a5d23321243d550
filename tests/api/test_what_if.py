import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpstudio import save_model
from gpstudio.api.what_if import WhatIf, round_within_range
from gpstudio.preprocessing import Column


@settings(derandomize=True, deadline=None)
@given(st.floats(-1e3, 1e3), st.floats(1e-3, 1e3), st.integers(-12, 12), st.floats(0, 1))
def test_a_slider_never_leaves_the_training_range(low, span, power, share):
    column = Column("x", "number", low=low * 10.0**power, high=(low + span) * 10.0**power)
    wanted = column.low + share * (column.high - column.low)
    shown = round_within_range(column, wanted)
    assert column.low <= shown <= column.high
    assert shown == pytest.approx(wanted, abs=(column.high - column.low) / 100)


def test_dates_switches_and_blanks_are_answered_as_the_model_predicts(
    tmp_path, small_study, clean_table
):
    frame = clean_table(30).drop(columns="c")
    frame = frame.assign(day=pd.date_range("2024-01-01", periods=30), on=[True, False] * 15)
    model = small_study(frame).model
    save_model(model, tmp_path / "gaussian_process_model.pkl")
    what_if = WhatIf(tmp_path)
    assert not what_if.predict(what_if.typical_row()).extrapolates
    answer = what_if.predict({"a": 0.5, "b": None, "day": "2030-01-01", "on": "True"})
    row = pd.DataFrame({"a": [0.5], "b": float("nan"), "day": pd.Timestamp(2030, 1, 1), "on": True})
    assert answer.extrapolates
    assert answer.value.value == pytest.approx(model.predict(row)[0])
    assert answer.value.high == pytest.approx(model.predict_interval(row)[1][0])
