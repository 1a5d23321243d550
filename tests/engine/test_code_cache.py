from pathlib import Path

import numba
import pytest

from gpstudio.engine.vecchia import code_cache, simd
from gpstudio.errors import GPStudioError


@pytest.mark.parametrize("home_is_writable", [True, False])
def test_a_read_only_installation_still_compiles(tmp_path, monkeypatch, home_is_writable):
    def check_writable(folder):
        if not (home_is_writable and folder.is_relative_to(tmp_path)):
            raise GPStudioError("report.unwritable", path=folder, reason="Access is denied")

    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setattr(code_cache, "check_writable", check_writable)
    monkeypatch.setattr(code_cache, "_first_writable", code_cache._first_writable.__wrapped__)
    before = numba.config.CACHE_DIR
    doubled = simd.compiled(lambda x: 2 * x)
    assert doubled(21) == 42
    assert before == numba.config.CACHE_DIR
    if home_is_writable:
        assert Path(doubled.stats.cache_path).is_relative_to(tmp_path)
        assert list(tmp_path.rglob("*.nbc"))
    else:
        assert doubled.stats.cache_path is None
