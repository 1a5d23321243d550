import numpy as np
import pandas as pd
import pytest

from gpstudio import GPStudioError
from gpstudio.options import StudyOptions
from gpstudio.study.target import TargetColumn, read_target

MEASURED = np.linspace(0.1, 7.3, 30)


def target(values, **options):
    settings = StudyOptions.parse({"target": "y", **options})
    values = pd.Series(values, name="y")
    return read_target(
        TargetColumn(values, values, None, False, str), settings, np.ones(len(values), dtype=bool)
    )


@pytest.mark.parametrize(
    ("values", "task"),
    [
        (MEASURED, "regression"),
        (np.arange(30), "regression"),
        ([-2, -1, 0, 1, 2] * 6, "regression"),
        (np.repeat(np.arange(6), [14, 22, 18, 9, 5, 2]), "regression"),
        (np.arange(70) % 6, "classification"),
        ([-1, 0, 1] * 10, "classification"),
        ([10, 200, 3000] * 10, "regression"),
        ([1.0, 2.0, 3.0] * 10, "classification"),
        ([0.5, 1.5] * 15, "classification"),
        ([True, False] * 15, "classification"),
        (["x", "y", "z"] * 10, "classification"),
    ],
)
def test_the_task_is_detected_and_stated(values, task):
    found = target(values)
    assert found.task == task
    assert f"The task is {task}" in str(found.notes[0])


def test_the_task_can_be_overridden():
    assert target([1, 2, 3] * 10, task="regression").y.tolist() == [1.0, 2.0, 3.0] * 10


def test_labels_keep_their_type_and_numbers_their_order():
    assert target([2.0, 1.0] * 5).labels.tolist() == [1, 2]
    found = target(["10", "9", "g10", "g9"] * 5)
    assert found.labels.tolist() == ["9", "10", "g9", "g10"]
    assert found.labels[found.y].tolist() == ["10", "9", "g10", "g9"] * 5


@pytest.mark.parametrize(
    ("values", "asked", "positive"),
    [
        (["是", "是", "否"], None, "是"),
        ([0, 1, 1], None, 1),
        (["ill", "well", "well"], None, "ill"),
        (["ill", "well", "well"], "WELL", "well"),
        ([0, 1, 1], 0, 0),
        ([True, False, True], False, False),
    ],
)
def test_the_positive_class(values, asked, positive):
    found = target(values * 5, positive_class=asked)
    assert found.labels[found.positive] == positive


@pytest.mark.parametrize(
    ("values", "options", "key"),
    [
        (["a"] * 30, {}, "constant"),
        (MEASURED, {"task": "classification"}, "continuous"),
        ([f"name {n}" for n in range(30)], {}, "too-many-classes"),
        (["a", "b"] * 15, {"task": "regression"}, "not-numbers"),
        ([np.inf, *MEASURED], {}, "not-numbers"),
        (pd.date_range("2024-01-01", periods=30), {}, "date"),
        (["a", "b"] * 15, {"positive_class": "c"}, "no-such-class"),
        (["a", "b", "c"] * 10, {"positive_class": "c"}, "positive-of-many"),
        (["a", "b"] * 15, {"noise_free": True}, "wrong-task"),
        (MEASURED, {"inference": "ep"}, "wrong-task"),
    ],
)
def test_an_unusable_target_is_refused(values, options, key):
    with pytest.raises(GPStudioError) as caught:
        target(values, **options)
    assert caught.value.message.key == f"study.target.{key}"
