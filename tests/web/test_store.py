import pytest

from gpstudio.options import ReadOptions
from gpstudio.report.page_data import PageData
from gpstudio.web.job_messages import JobRequest
from gpstudio.web.jobs import Job
from gpstudio.web.store import Store


@pytest.mark.parametrize(
    ("name", "stored"),
    [
        ("数据 (1).xlsx", "数据 (1).xlsx"),
        (".hidden.csv", "hidden.csv"),
        ("../../up.csv", "up.csv"),
        ("..\\..\\up.csv", "up.csv"),
        ("/root.csv", "root.csv"),
        ("C:drive.csv", "C_drive.csv"),
        ("..", "_"),
        ("", "_"),
        ("nul.csv", "_nul.csv"),
        ("a<b>\x00.csv. ", "a_b__.csv"),
        ("长" * 300 + ".csv", "长" * 60 + ".csv"),
    ],
)
def test_an_upload_stays_in_its_folder_under_a_name_that_windows_takes(tmp_path, name, stored):
    store = Store(tmp_path / "results")
    path = store.save_upload(name, b"x")
    assert (path.parent.parent, path.name) == (store.root / "uploads", stored)
    assert [each for each in tmp_path.rglob("*") if each.is_file()] == [path]
    assert store.upload(path.parent.name) == path
    assert store.upload("..") is None


def test_no_upload_replaces_another(tmp_path):
    store = Store(tmp_path)
    first, second = store.save_upload("a.csv", b"1"), store.save_upload("a.csv", b"2")
    assert store.save_upload("a.csv", b"1") == first
    first.write_bytes(b"edited")
    third = store.save_upload("a.csv", b"1")
    assert [path.read_bytes() for path in (first, second, third)] == [b"edited", b"2", b"1"]


def test_two_results_of_one_name_are_both_kept(tmp_path):
    store = Store(tmp_path)
    for title in ("first", "second"):
        draft = tmp_path / ".job" / "result"
        draft.mkdir(parents=True)
        PageData("study", title, "", "").write(draft, "en")
        store.publish(draft)
    assert {result.page_data("zh").title for result in store.results()} == {"first", "second"}


def test_a_result_from_python_is_listed_and_a_damaged_one_is_not_shown(
    tmp_path, small_study, clean_table
):
    study = small_study(clean_table(20)[["a", "y"]], dpi=50)
    folder = study.save(tmp_path, lang="en")
    [result] = Store(tmp_path).results()
    data = result.page_data("en")
    assert float(dict(data.scores)["RMSE"]) == pytest.approx(study.metrics["test"]["rmse"], 1e-3)
    assert {picture.file for picture in data.pictures} == {p.name for p in folder.glob("*.png")}
    assert data.workbook in result.files()
    (folder / "page_data" / "en.json").write_text('{"kind": "study"')
    assert result.page_data("en") is None


def test_an_unexpected_error_in_a_job_becomes_its_message(tmp_path):
    job = Job(JobRequest("study", tmp_path / "a.csv", ReadOptions()), Store(tmp_path), back="")
    job.wait()
    assert job.state == "failed"
    assert "unexpected error: AttributeError" in job.failure.render("en")
    assert not [*tmp_path.iterdir()]


def test_a_finished_result_that_cannot_be_moved_is_kept(tmp_path, monkeypatch):
    def finish(job, scratch):
        (scratch / "result").mkdir()
        job._folders = [scratch / "result"]

    def held_open(*_):
        raise PermissionError(13, "Access is denied")

    monkeypatch.setattr(Job, "_supervise", finish)
    monkeypatch.setattr("pathlib.Path.replace", held_open)
    monkeypatch.setattr("gpstudio.atomic_write._WAITS", ())
    job = Job(JobRequest("study", None, ReadOptions()), Store(tmp_path), back="")
    job.wait()
    [kept] = tmp_path.glob("*/result")
    assert job.state == "failed"
    assert str(kept) in job.failure.render("en")


def test_a_state_key_cannot_name_another_file(tmp_path):
    store = Store(tmp_path)
    store.save_state("abc", {"target": ["y"]})
    (tmp_path / "private.json").write_text('{"secret": 1}')
    assert store.load_state("abc") == {"target": ["y"]}
    assert store.load_state("../private") == store.load_state("other") == {}
