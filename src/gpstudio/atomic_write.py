"""Files and folders that appear whole or not at all."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path

from gpstudio.errors import GPStudioError


def check_writable(out: Path) -> None:
    """Refuse before a study, rather than after it. Nothing is created."""
    with _explained(out):
        existing = next(path for path in (out, *out.absolute().parents) if path.exists())
        Path(tempfile.mkdtemp(dir=existing)).rmdir()


@contextmanager
def atomic_folder(out: Path, name: Callable[[str], str]) -> Iterator[tuple[Path, str]]:
    """Yield an empty folder and a time stamp. On success the folder becomes `out / name(stamp)`."""
    with _explained(out):
        out.mkdir(parents=True, exist_ok=True)
        draft, stamp = _claim(out, name)
        try:
            yield draft, stamp
            draft.rename(out / name(stamp))
        finally:
            shutil.rmtree(draft, ignore_errors=True)


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    """Yield a path to write to. On success that file becomes `path`, replacing what was there."""
    with _explained(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".partial_", dir=path.parent) as folder:
            yield Path(folder) / path.name
            (Path(folder) / path.name).replace(path)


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
def _explained(out: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        reason = error.strerror or str(error)
        raise GPStudioError("report.unwritable", path=str(out), reason=reason) from error
