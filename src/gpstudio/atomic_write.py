"""Files and folders that appear whole or not at all.

Nothing here uses `tempfile`. On Windows it retries for hours in a folder that cannot be written
(cpython#66305), and what is moved out of its folders stays readable by the owner alone
(cpython#118486).
"""

import errno
import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path

from gpstudio.errors import GPStudioError

EXCEL_PATH_LIMIT = 218  # characters; Excel opens no workbook whose full path is longer
_WAITS = (0.05, 0.1, 0.2, 0.4, 0.8, 1.5, 3.0, 4.0, 5.0)  # seconds between tries of a rename


def check_writable(out: Path) -> None:
    """Raise unless `out` can be created and written to. Nothing is left behind."""
    with _explained(out):
        existing = next(path for path in (out, *out.absolute().parents) if path.exists())
        _new_draft(existing).rmdir()


@contextmanager
def atomic_folder(out: Path, name: Callable[[str], str]) -> Iterator[tuple[Path, str]]:
    """Yield an empty folder and a time stamp. On success the folder becomes `out / name(stamp)`."""
    with _explained(out):
        out.mkdir(parents=True, exist_ok=True)
        draft, stamp = _claim(out, name)
        with _removed_on_failure(draft):
            yield draft, stamp
    publish(draft, out / name(stamp))


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    """Yield a path to write to. On success that file becomes `path`, replacing what was there."""
    with _explained(path):
        if path.is_dir():
            raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR))
        path.parent.mkdir(parents=True, exist_ok=True)
        folder = _new_draft(path.parent)
        with _removed_on_failure(folder):
            yield folder / path.name
    publish(folder / path.name, path)
    shutil.rmtree(folder, ignore_errors=True)


def publish(finished: Path, destination: Path) -> None:
    """Rename finished work within one disk. If that fails it stays, and the error says where.

    Windows refuses while a virus scanner, an indexer or Excel has one of the files open.
    """
    for wait in (*_WAITS, None):
        try:
            finished.replace(destination)
            return
        except OSError as error:
            if wait is None or not isinstance(error, PermissionError):
                facts = {"path": str(destination), "kept": str(finished), "reason": _reason(error)}
                raise GPStudioError("study.not-renamed", **facts) from error
            time.sleep(wait)


def workbook_name(folder: Path, wanted: str) -> str:
    """`wanted`, or a short name if Excel could not open `folder / wanted`."""
    units = len(str(folder.absolute() / wanted).encode("utf-16-le", "surrogatepass")) // 2
    return wanted if units <= EXCEL_PATH_LIMIT else "results.xlsx"


def _new_draft(parent: Path) -> Path:
    draft = parent / f".partial_{os.urandom(4).hex()}"
    draft.mkdir()
    return draft


def _claim(out: Path, name: Callable[[str], str]) -> tuple[Path, str]:
    """The first second from now that no folder has, finished or not."""
    moment = datetime.now()
    while True:
        stamp = f"{moment:%Y%m%d_%H%M%S}"
        # Shorter than the final name, so that whatever fits there fits here.
        draft = out / f".partial_{stamp}"
        moment += timedelta(seconds=1)
        try:
            draft.mkdir()  # of two studies that finish together, only one succeeds
        except FileExistsError:
            continue
        if not (out / name(stamp)).exists():
            return draft, stamp
        draft.rmdir()


@contextmanager
def _removed_on_failure(draft: Path) -> Iterator[None]:
    try:
        yield
    except BaseException:
        shutil.rmtree(draft, ignore_errors=True)
        raise


@contextmanager
def _explained(out: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise GPStudioError("report.unwritable", path=str(out), reason=_reason(error)) from error


def _reason(error: OSError) -> str:
    return error.strerror or str(error)
