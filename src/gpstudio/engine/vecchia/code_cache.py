"""Where compiled code is kept between runs.

Left to itself, Numba raises if no folder can be written, and on Windows it hangs while it tries
a read-only installation (cpython#66305).
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from numba import config

from gpstudio.atomic_write import check_writable
from gpstudio.errors import GPStudioError

_BESIDE_SOURCE = ""  # as Numba spells it


@contextmanager
def writable_cache() -> Iterator[bool]:
    """Point Numba at a writable folder while a function is decorated. False if there is none."""
    before, folder = config.CACHE_DIR, _first_writable(config.CACHE_DIR)
    config.CACHE_DIR = folder or _BESIDE_SOURCE
    try:
        yield folder is not None
    finally:
        config.CACHE_DIR = before


@cache
def _first_writable(asked: str) -> str | None:
    home = os.path.expanduser("~/.cache/gpstudio")  # noqa: PTH111  (`Path.home` may raise)
    for folder in (asked, _BESIDE_SOURCE, home):
        try:
            check_writable(Path(folder) if folder else Path(__file__).parent / "__pycache__")
        except GPStudioError:
            continue
        return folder
    return None
