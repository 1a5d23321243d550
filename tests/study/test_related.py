"""What reaches each fit of a study with related data, seen from the estimator's side."""

from dataclasses import dataclass, field
from functools import partial, partialmethod

import numpy as np
import pandas as pd
import pytest

from gpstudio import GaussianProcessRegressor, GPStudioError
from gpstudio.study.regression import RegressionTask
from gpstudio.study.related import RelatedRows

OFFSET = 1000.5  # a related value is its row's number plus this, so that it can be traced


@dataclass
class Fit:
    trained: set
    related: dict
    held: set = field(default_factory=set)

    @property
    def seen(self):
        return {round(value - OFFSET) for values in self.related.values() for value in values}


@pytest.fixture
def fits(monkeypatch):
    """Every fit, by the rows' numbers, which y carries in its far decimals."""
    found, fit = {}, GaussianProcessRegressor.fit

    def fitting(model, X, y, related=None, **others):
        for inputs, _ in (related or {}).values():
            assert list(inputs.columns) == list(X.columns)
        values = {name: list(values) for name, (_, values) in (related or {}).items()}
        found[id(model)] = model, Fit(numbers(y), values)
        return fit(model, X, y, **others)

    def predicting(predict, task, model, *others):
        record = found[id(model)][1]
        record.held |= numbers(task.y) - record.trained
        return predict(task, model, *others)

    monkeypatch.setattr(GaussianProcessRegressor, "fit", fitting)
    for name in ("predict", "point_predictions"):
        spy = partialmethod(partial(predicting, getattr(RegressionTask, name)))
        monkeypatch.setattr(RegressionTask, name, spy)
    monkeypatch.setattr(RelatedRows, "can_move", lambda *_: True)  # or the folds would get none
    return lambda: [record for _, record in found.values()]


def numbers(y):
    return {round(value * 1e5) % 1000 for value in y}


def traceable(inputs, known):
    """y on the `known` rows, and z on all."""
    rows = np.arange(len(inputs))
    y = (3 + inputs["a"] + inputs["b"] ** 2).round(2) + rows * 1e-5
    return inputs.assign(y=np.where(known, y, np.nan), z=OFFSET + rows)


def uniform(rows):
    return pd.DataFrame(np.random.default_rng(0).uniform(size=(rows, 2)), columns=["a", "b"])


def as_levels(frame):
    """The rows without y become a cheaper level."""
    cheap = frame["y"].isna()
    return frame.assign(y=frame["y"].fillna(frame.pop("z")), level=np.where(cheap, "LF", "HF"))


def tied(labels, rows):
    return set(np.flatnonzero(np.isin(labels, labels[list(rows)])))


@pytest.mark.parametrize("tie", ["copies", "near-copies", "codes", "group"])
def test_nothing_tied_to_a_held_out_row_reaches_a_fit(fits, small_study, tie):
    sample = np.repeat(np.arange(30), 2)
    inputs, options = uniform(30).iloc[sample].reset_index(drop=True), {}
    if tie == "near-copies":
        inputs += np.random.default_rng(1).normal(0, 1e-4, inputs.shape)
    elif tie == "codes":
        inputs, options = uniform(60).assign(patient=sample + 500), {"exclude": "patient"}
    elif tie == "group":
        inputs, options = uniform(60).assign(lot=sample), {"group": "lot"}
    known = (np.arange(60) % 2 == 0) & (sample < 24)
    small_study(traceable(inputs, known), related="z", repeats=2, **options)
    assert len(fits()) == 6  # the model, two folds, two small fits on the curve, one repeat
    for fit in fits():
        assert fit.held
        assert fit.seen == tied(sample, fit.trained) | set(range(48, 60))


@pytest.mark.parametrize("levels", [False, True])
def test_nothing_later_or_undated_reaches_a_fit(fits, small_study, levels):
    day = np.r_[np.arange(57) // 2, [np.nan] * 3]
    frame = traceable(uniform(60).assign(day=day), (np.arange(60) % 3 == 0) & (day < 25))
    options = {"fidelity": "level"} if levels else {"related": "z"}
    study = small_study(as_levels(frame) if levels else frame, time="day", **options)
    for fit in fits():
        assert day[list(fit.seen)].max() < day[list(fit.held)].min()
    unscored = frame["y"].isna() if levels else True
    assert fits()[0].seen == set(np.flatnonzero(unscored & (day < day[min(fits()[0].held)])))
    assert any("without a time (n = 3)" in str(note) for note in study.notes)


def test_a_level_that_is_left_out_of_a_grid_is_left_out_of_the_related_rows(fits, small_study):
    a, b = (each.ravel() for each in np.meshgrid(np.linspace(0, 1, 6), np.linspace(0, 1, 6)))
    frame = traceable(pd.DataFrame({"a": a, "b": b}), np.arange(36) % 7 != 0)
    small_study(frame, related="z", test_size=0.05)
    between = [
        (values, fit)
        for fit in fits()
        for values in (a, b)
        if not tied(values, fit.held) & fit.trained and len(fit.trained) > 10
    ]
    assert len(between) == 6
    for values, fit in between:
        assert not tied(values, fit.held) & fit.seen
        assert fit.seen - fit.trained


def test_the_users_own_test_rows_and_weightless_rows_never_inform(fits, small_study, tmp_path):
    rows = np.arange(50)
    frame = traceable(uniform(50), rows % 2 == 0).assign(w=np.where(rows < 4, 0, 1))
    sides = frame.assign(side=np.where(rows >= 40, "test", "train"))
    small_study(sides, related="z", split_column="side", weight="w")
    frame[40:].to_csv(tmp_path / "test.csv", index=False)
    small_study(frame[:40], related="z", test_file=tmp_path / "test.csv", weight="w")
    assert fits()[0].seen == fits()[5].seen == set(range(4, 40))
    assert all(fit.seen <= set(range(4, 40)) for fit in fits())


@pytest.mark.parametrize("grouped", [False, True])
def test_cheap_rows_stay_in_unless_their_group_is_held_out(fits, small_study, grouped):
    sample = np.r_[np.arange(20), np.arange(30)]
    inputs = uniform(30).iloc[sample].reset_index(drop=True)
    frame = as_levels(traceable(inputs, np.arange(50) < 20))
    frame = frame.assign(
        name=[f"S{n}" for n in sample], cost=np.where(frame["level"] == "HF", 9, 1)
    )
    study = small_study(frame, fidelity="level", group="name" if grouped else None)
    assert study.data.features == ("a", "b")
    assert len(study.data.y) == 20
    for fit in fits():
        gone = tied(sample, set(range(20)) - fit.trained) if grouped else set()
        assert fit.seen == set(range(20, 50)) - gone
    found = study.borrowing
    assert (found.test_pairing.paired, found.test_pairing.rows) == (0 if grouped else 4, 4)
    assert (found.cv_pairing.paired, found.cv_pairing.rows) == (0 if grouped else 16, 16)


def test_the_folds_sample_the_cheap_rows_but_keep_those_at_the_studys_inputs(fits, small_study):
    inputs = uniform(60).iloc[np.r_[np.arange(15), np.arange(60)]].reset_index(drop=True)
    frame = as_levels(traceable(inputs, np.arange(75) < 15))
    study = small_study(frame, fidelity="level", cv_max_rows=20)
    model, *folds = fits()
    assert model.seen == set(range(15, 75))
    assert all(len(fit.seen) == 35 and fit.seen > set(range(15, 30)) for fit in folds)
    assert (study.borrowing.apart.used, study.borrowing.apart.available) == (20, 45)


def test_only_exact_numbers_of_other_targets_are_related(fits, small_study):
    frame = traceable(uniform(30), True)
    frame["z"] = ["<1003", "<1003", *frame["z"][2:]]
    frame = frame.assign(grade=["p", "q"] * 15, passed=[0, 1, 1] * 10)
    studies = small_study(frame, ["y", "z", "grade", "passed"])
    related = {target: study.options.related for target, study in studies.items()}
    assert related == {"y": ("z",), "z": ("y",), "grade": (), "passed": ()}
    assert {study.data.features for study in studies.values()} == {("a", "b")}
    assert fits()[0].seen == fits()[0].trained - {0, 1}


def test_without_borrowing_nothing_is_offered_and_nothing_becomes_an_input(fits, small_study):
    frame = traceable(uniform(30), np.arange(30) < 15)
    for study in (
        small_study(frame, related="z", borrow=False),
        small_study(as_levels(frame), fidelity="level", borrow=False),
    ):
        assert (study.data.features, len(study.data.y), study.borrowing) == (("a", "b"), 15, None)
    assert not any(fit.related for fit in fits())


@pytest.mark.parametrize(
    ("changes", "options", "words"),
    [
        ({}, {"fidelity_level": "MF"}, "No row has the level “MF”.*HF, LF"),
        ({"level": ["A"] * 15 + ["B"] * 15}, {}, "--fidelity-level; the levels are: A, B"),
        ({"level": ["HF"] * 6 + ["LF"] * 24}, {}, "Only 6 rows of the level “HF”"),
        ({"level": ["HF"] * 15 + [None] + ["LF"] * 14}, {}, "Row 16 has a result but no level"),
        ({"level": "HF"}, {}, "no other level"),
        ({"y": ["p", "q"] * 15}, {}, "--fidelity applies to regression"),
        ({}, {"fidelity": "y"}, "--fidelity"),
        ({}, {"related": "y"}, "--related"),
        ({}, {"related": "level"}, "cannot be a --related column too"),
        ({"k": ["p", "q"] * 15}, {"related": "k"}, "“k” holds text"),
        ({}, {"fidelity": None, "fidelity_level": "HF"}, "only with --fidelity"),
    ],
)
def test_what_cannot_work_is_refused_before_any_fit(planned, changes, options, words):
    frame = as_levels(traceable(uniform(30), np.arange(30) < 15)).assign(**changes)
    with pytest.raises(GPStudioError, match=words):
        planned(frame, **{"fidelity": "level"} | options)


def test_a_related_column_with_too_few_values_is_named_and_passed_over(planned):
    frame = traceable(uniform(30), True).assign(z=[1.5, 2.5] + [np.nan] * 28)
    plan = planned(frame, related="z")
    assert plan.prepared.task.related is None
    assert any("“z” has fewer than 3" in str(note) for note in plan.notes)


def test_an_input_that_only_the_cheap_level_explores_stays_an_input(planned):
    frame = as_levels(traceable(uniform(70), np.arange(70) < 10))
    solvents = [f"solvent {letter}" for letter in "abcdefghij"] * 7
    frame = frame.assign(dose=[1.5] * 10 + [1.5, 2.5] * 30, solvent=solvents)
    plan = planned(frame.assign(mesh=[np.nan] * 10 + [0.1, 0.2] * 30), fidelity="level")
    assert plan.prepared.data.features == ("a", "b", "dose", "solvent")


@pytest.mark.parametrize(
    ("labels", "hinted"), [(["experiment", "simulation"], True), (["high", "low"], False)]
)
def test_a_forgotten_fidelity_column_is_pointed_out(planned, clean_table, labels, hinted):
    plan = planned(clean_table(20).assign(source=labels * 10))
    assert any("--fidelity" in str(note) for note in plan.notes) == hinted
