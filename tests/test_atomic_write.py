import errno

import pytest

from gpstudio.atomic_write import atomic_folder, check_writable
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
