import pickle

import numpy as np
import pytest

from gpstudio import GPStudioError


def test_a_study_repeats_exactly_and_writes_nothing(
    clean_table, small_study, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    frame = clean_table(40)
    first, second = small_study(frame), small_study(frame)
    assert first.metrics == second.metrics == pickle.loads(pickle.dumps(first)).metrics
    assert frame.equals(clean_table(40))
    assert not list(tmp_path.iterdir())


def test_several_targets_each_equal_their_own_study(clean_table, small_study):
    frame = clean_table(40)
    frame["z/2"] = np.where(frame["c"] > 0.5, "big", "small")
    both = small_study(frame, ["Y", "z/2"])
    assert [study.data.task for study in both.values()] == ["regression", "classification"]
    assert both["y"].metrics == small_study(frame.drop(columns="z/2")).metrics
    assert both["z/2"].data.features == ("a", "b", "c")
    assert both["z/2"].options.out.parts == ("results", "y_z_2")


def test_commas_separate_names_unless_a_column_holds_them(clean_table, small_study):
    frame = clean_table(30).rename(columns={"c": "c, mm"})
    assert small_study(frame, features=["a,b"]).data.features == ("a", "b")
    assert small_study(frame, exclude="c, mm").data.features == ("a", "b")


def test_a_test_file_is_read_with_the_main_files_types(clean_table, small_study, tmp_path):
    frame = clean_table(50).assign(lot=["1", "2", "x", "1", "2"] * 8 + ["1", "2"] * 5)
    frame[40:][::-1].iloc[:, ::-1].assign(extra=0).to_csv(tmp_path / "test.csv", index=False)
    study = small_study(frame[:40], test_file=tmp_path / "test.csv", refit_all=True)
    assert (study.summary.rows, study.final_model.summary_.rows) == (40, 50)
    assert study.test.predictions.mean == pytest.approx(study.model.predict(frame[40:][::-1]))
    assert study.data.source_rows[study.split.test].tolist() == list(range(2, 12))


def test_a_test_file_without_an_input_is_refused(clean_table, small_study, tmp_path):
    clean_table(10).drop(columns="b").to_csv(tmp_path / "test.csv", index=False)
    with pytest.raises(GPStudioError, match="b"):
        small_study(clean_table(30), test_file=tmp_path / "test.csv")


def test_progress_lists_the_inputs_first_and_finishes_every_step(clean_table, small_study):
    calls = []
    small_study(clean_table(30), progress=lambda step, *counts: calls.append((str(step), *counts)))
    steps = [step for step, _, _ in calls]
    assert steps.index("Predicting “y”. Inputs (3): a, b, c.") < steps.index("Fitting the model")
    last = {step: done == total for step, done, total in calls}
    assert all(last.values())


def test_one_input_gets_a_band(clean_table, small_study):
    study = small_study(clean_table(40), features="b")
    band = study.diagnostics.band
    assert (band.grid[0], band.grid[-1]) == tuple(study.data.frame["b"].agg(["min", "max"]))
    assert ((band.lower < band.mean) & (band.mean < band.upper)).all()


@pytest.mark.parametrize(
    ("columns", "options", "words"),
    [
        ({"lot": ["1", "new"]}, {"group": "lot"}, "both the training and the test rows"),
        ({"lot": "late"}, {"time": "lot", "exclude": "lot"}, "late"),
        ({"y": np.nan}, {}, "No row of the test file"),
    ],
)
def test_a_test_file_that_does_not_fit_is_refused(
    clean_table, small_study, tmp_path, columns, options, words
):
    clean_table(2, seed=1).assign(**columns).to_csv(tmp_path / "test.csv", index=False)
    frame = clean_table(30).assign(lot=np.arange(30) // 3)
    with pytest.raises(GPStudioError, match=words):
        small_study(frame, test_file=tmp_path / "test.csv", **{"exclude": "lot"} | options)


def test_an_array_is_refused(small_study):
    with pytest.raises(GPStudioError, match="path or a pandas DataFrame"):
        small_study(np.eye(20))


@pytest.mark.parametrize(("asked", "kept"), [("1", 1), ("0.6", 2)])
def test_components_are_a_count_or_a_share(clean_table, small_study, asked, kept):
    study = small_study(clean_table(60), reduction="pca", n_components=asked)
    assert study.processed.shape[1] == kept
    assert study.options.parse(study.options.as_arguments()).n_components == float(asked)
