from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from gpstudio import GPStudioError
from gpstudio.study import partition


def every_split(plan):
    """The test split and each fold, as (training rows, held-out rows) of the table."""
    folds = plan.validation.folds
    rows = folds.task.rows
    return [(plan.split.train, plan.split.test), *((rows[a], rows[b]) for a, b in folds.parts)]


@pytest.mark.parametrize(("rows", "share", "count"), [(100, 0.07, 7), (101, 0.2, 21), (30, 0.1, 3)])
def test_the_test_count_is_the_ceiling(planned, clean_table, rows, share, count):
    assert len(planned(clean_table(rows), test_size=share).split.test) == count


def test_the_seed_decides_the_split(planned, clean_table):
    first, again, other = (planned(clean_table(), seed=seed).split.test for seed in (0, 0, 1))
    assert first.tolist() == again.tolist() != other.tolist()


@pytest.mark.parametrize("seed", range(40))
def test_the_held_out_count_is_the_nearest_that_whole_items_reach(seed):
    random = np.random.default_rng(seed)
    sizes = random.choice([2, 3, 5, 8, 13], random.integers(1, 9))
    wanted = int(random.integers(1, sizes.sum() + 3))
    totals = {sum(c) for n in range(len(sizes)) for c in combinations(sizes, n + 1)}
    chosen = sizes[partition._nearest_subset(sizes, wanted)].sum()
    assert abs(chosen - wanted) == min(abs(total - wanted) for total in totals)


def test_equal_inputs_stay_together_and_the_count_is_reported(planned, clean_table):
    frame = clean_table(17).loc[np.repeat(np.arange(17), 3)].reset_index(drop=True)
    frame["y"] += np.linspace(0, 1, len(frame))
    frame.loc[:2, "c"] = np.nan
    plan = planned(frame, cv_repeats=2)
    for train, held in every_split(plan):
        assert not set(train // 3) & set(held // 3)
    assert len(plan.split.test) == 12
    assert "nearest reachable count to the 11" in str(plan.split.description)


def test_classes_keep_their_shares_in_the_split_and_the_folds(planned, clean_table):
    frame = clean_table(200).assign(y=np.repeat(["a", "b", "c"], [125, 50, 25]))
    test, *folds = (
        frame["y"][held].value_counts().tolist() for _, held in every_split(planned(frame))
    )
    assert test == [25, 10, 5]
    assert folds == [[20, 8, 4]] * 5


def test_a_class_of_one_row_is_always_trained_on_and_named(planned, clean_table):
    frame = clean_table(60, classes=2)
    frame.loc[7, "y"] = "lone"
    plan = planned(frame)
    assert all(7 in train for train, _ in every_split(plan))
    assert "lone" in str(plan.notes[-1])


@pytest.mark.parametrize("options", [{}, {"cv_repeats": 3}, {"leave_one_out": True}])
@pytest.mark.parametrize("classes", [0, 3])
def test_no_group_crosses_a_split(planned, clean_table, classes, options):
    frame = clean_table(150, classes=classes)
    frame["batch"] = np.random.default_rng(1).integers(0, 14, 150)
    plan = planned(frame, group="batch", cv_max_rows=90, **options)
    assert "batch" not in plan.prepared.data.features
    for train, held in every_split(plan):
        assert not set(frame["batch"][train]) & set(frame["batch"][held])


def test_groups_measured_at_the_same_settings_can_still_be_split(planned):
    frame = pd.DataFrame(
        {"subject": np.repeat(np.arange(12), 5), "dose": np.tile(np.arange(5), 12)}
    )
    plan = planned(frame.assign(y=np.linspace(0, 1, 60) ** 2), group="subject")
    assert len(plan.split.test) == 10
    assert "groups share their input settings" in str(plan.notes[-1])


@pytest.mark.parametrize("cap", [5000, 60])
def test_no_future_row_is_trained_on(planned, clean_table, cap):
    days = np.random.default_rng(2).integers(0, 40, 120)
    frame = clean_table(120).assign(day=pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D"))
    splits = every_split(planned(frame, time="day", cv_max_rows=cap))
    assert len(splits) == 6
    for train, held in splits:
        assert days[train].max() < days[held].min()


def test_each_repeat_holds_out_every_training_row_once_on_new_folds(planned, clean_table):
    plan = planned(clean_table(), cv_folds=4, cv_repeats=2)
    held = [held.tolist() for _, held in every_split(plan)[1:]]
    for repeat in (held[:4], held[4:]):
        assert sorted(np.concatenate(repeat)) == plan.split.train.tolist()
    assert held[0] not in held[4:]


def test_the_users_own_split_is_followed(planned, clean_table):
    frame = clean_table(20).assign(part=["Train"] * 15 + ["测试"] * 3 + ["test "] * 2)
    plan = planned(frame, split_column="part")
    assert plan.split.test.tolist() == [15, 16, 17, 18, 19]
    assert plan.prepared.data.features == ("a", "b", "c")


def test_a_sample_is_nested_and_holds_every_class():
    strata = np.repeat([0, 1, 2], [900, 98, 2])
    small, large = (partition.sample(strata, n, np.random.default_rng(0)) for n in (20, 500))
    assert set(small) < set(large)
    assert set(strata[small]) == {0, 1, 2}
    assert np.bincount(strata[large])[1] in (48, 49, 50)


SIDES = ["train"] * 15 + ["test"] * 5


@pytest.mark.parametrize(
    ("columns", "options", "key"),
    [
        ({}, {"test_size": 0.9}, "split.lopsided"),
        ({"s": ["train"] * 20}, {"split_column": "s"}, "split.lopsided"),
        ({"s": ["train"] * 19 + ["?!"]}, {"split_column": "s"}, "column.not-side"),
        ({"g": [1, 2] * 10}, {"group": "g"}, "split.few-groups"),
        ({"g": [None, *range(19)]}, {"group": "g"}, "column.blank"),
        ({"t": ["x", "z"] * 10}, {"time": "t"}, "column.not-time"),
        ({"w": [-1.0] + [1.0] * 19}, {"weight": "w"}, "column.not-amount"),
        ({}, {"weight": "y"}, "column.is-target"),
        ({"a": [0, 1] * 10}, {"features": "a"}, "split.few-settings"),
        (
            {"s": SIDES, "g": [*range(10)] * 2},
            {"split_column": "s", "group": "g"},
            "column.group-crosses",
        ),
        (
            {"s": SIDES, "t": range(20, 0, -1)},
            {"split_column": "s", "time": "t"},
            "column.time-crosses",
        ),
        ({"s": SIDES, "y": SIDES}, {"split_column": "s"}, "split.one-class"),
        ({"y": ["a"] * 18 + ["b"] * 2}, {}, "split.few-of-class"),
        ({"y": [1.5, 2.5, 3.5] + [None] * 17}, {}, "too-few-rows"),
    ],
)
def test_what_cannot_be_split_is_refused(planned, clean_table, columns, options, key):
    with pytest.raises(GPStudioError) as caught:
        planned(clean_table(20).assign(**columns), **options)
    assert caught.value.message.key == f"study.{key}"


def test_leave_one_out_on_too_many_rows_is_refused_before_any_fit(planned, clean_table):
    with pytest.raises(GPStudioError, match="would fit 1200 models"):
        planned(clean_table(1500), leave_one_out=True)


def test_the_users_test_rows_choose_neither_the_task_nor_the_positive_class(planned, clean_table):
    frame = clean_table(50).assign(s=["train"] * 30 + ["test"] * 20)
    labelled = frame.assign(y=["ill"] * 10 + ["well"] * 20 + ["ill"] * 20)
    data = planned(labelled, split_column="s").prepared.data
    assert data.classes[data.positive] == "ill"
    coded = frame.assign(y=[0, 1] * 24 + [0, 99])
    assert planned(coded, split_column="s").prepared.data.task == "classification"


def test_the_users_test_rows_do_not_join_training_groups(planned, clean_table):
    frame = clean_table(50).assign(s=["train"] * 40 + ["test"] * 10, g=np.arange(50) // 2)
    linked = frame.copy()
    linked.loc[40:, ["a", "b", "c"]] = frame.loc[0:18:2, ["a", "b", "c"]].to_numpy()
    first, second = (every_split(planned(f, split_column="s", group="g")) for f in (frame, linked))
    assert [held.tolist() for _, held in first] == [held.tolist() for _, held in second]


def test_equal_inputs_across_the_users_split_are_counted(planned, clean_table):
    frame = clean_table(20).assign(s=SIDES)
    frame.loc[18:, ["a", "b", "c"]] = frame.loc[:1, ["a", "b", "c"]].to_numpy()
    assert "2 had the same inputs" in str(planned(frame, split_column="s").split.description)
