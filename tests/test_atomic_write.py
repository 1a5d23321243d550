import errno
import os
import tempfile
from pathlib import Path

import pytest

from gpstudio import atomic_write
from gpstudio.atomic_write import atomic_file, atomic_folder, check_writable, workbook_name
from gpstudio.errors import GPStudioError


def name(stamp):
    return f"results_{stamp}"


def write(out, failure=None):
    with atomic_folder(out, name) as (folder, _):
        (folder / "file").write_text("content")
        assert not (out / name(_)).exists()
        if failure:
            raise failure


def test_folders_of_the_same_second_never_replace_each_other(tmp_path):
    with atomic_folder(tmp_path, name) as (unfinished, _):
        (unfinished / "file").write_text("content")
        for _ in range(3):
            write(tmp_path)
    assert len(list(tmp_path.glob("results_*/file"))) == len(list(tmp_path.iterdir())) == 4


def test_an_interrupt_leaves_nothing(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        write(tmp_path, KeyboardInterrupt())
    assert not list(tmp_path.iterdir())


def test_a_full_disk_leaves_nothing_and_is_explained(tmp_path):
    with pytest.raises(GPStudioError, match="No space left"):
        write(tmp_path, OSError(errno.ENOSPC, "No space left on device"))
    assert not list(tmp_path.iterdir())


def test_the_check_refuses_a_file_in_the_way_and_creates_nothing(tmp_path):
    check_writable(tmp_path / "new" / "deeper")
    assert not list(tmp_path.iterdir())
    (tmp_path / "file").touch()
    with pytest.raises(GPStudioError, match="--out"):
        check_writable(tmp_path / "file" / "results")


@pytest.fixture
def scanner(monkeypatch):
    """Refuses the next renames, as Windows does while a virus scanner has a file open."""
    refusals, replace = [], Path.replace

    def refusing(self, target):
        if refusals:
            raise refusals.pop()
        return replace(self, target)

    monkeypatch.setattr(Path, "replace", refusing)
    monkeypatch.setattr(atomic_write.time, "sleep", lambda seconds: None)
    return lambda count: refusals.extend(
        [PermissionError(errno.EACCES, "Access is denied")] * count
    )


def write_file(out):
    with atomic_file(out / "file") as draft:
        draft.write_text("content")


@pytest.mark.parametrize(("writer", "pattern"), [(write, "results_*/file"), (write_file, "file")])
def test_a_rename_waits_for_a_virus_scanner(tmp_path, scanner, writer, pattern):
    scanner(4)
    writer(tmp_path)
    assert [file.read_text() for file in tmp_path.glob(pattern)] == ["content"]
    assert len(list(tmp_path.iterdir())) == 1


@pytest.mark.parametrize("writer", [write, write_file])
def test_finished_work_that_cannot_be_renamed_is_kept_and_named(tmp_path, scanner, writer):
    scanner(100)
    with pytest.raises(GPStudioError, match="Access is denied") as caught:
        writer(tmp_path)
    (file,) = tmp_path.rglob("file")
    assert file.read_text() == "content"
    assert str(file.parent) in str(caught.value)


def test_an_unwritable_folder_is_tried_once(tmp_path, monkeypatch):
    tries = []

    def refuse(path, *_):
        tries.append(path)
        raise PermissionError(errno.EACCES, "Access is denied")

    monkeypatch.setattr(os, "mkdir", refuse)
    monkeypatch.setattr(tempfile, "mkdtemp", lambda *_, **__: pytest.fail("retries on Windows"))
    with pytest.raises(GPStudioError, match="Access is denied"):
        check_writable(tmp_path)
    assert len(tries) == 1


def test_a_draft_has_the_permissions_of_an_ordinary_folder(tmp_path):
    (tmp_path / "ordinary").mkdir()
    with atomic_file(tmp_path / "file") as draft:
        draft.touch()
        assert draft.parent.stat().st_mode == (tmp_path / "ordinary").stat().st_mode


def test_a_workbook_gets_a_name_that_excel_can_open(tmp_path):
    fitting = "n" * (218 - len(str(tmp_path)) - len("/.xlsx")) + ".xlsx"
    assert workbook_name(tmp_path, fitting) == fitting
    assert workbook_name(tmp_path, "n" + fitting) == "results.xlsx"
