"""The reports' templates, equations and references."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any

ASSETS = Path(__file__).parent


@cache
def read_asset(name: str) -> dict[str, Any]:
    """The content of `<name>.toml`."""
    return tomllib.loads((ASSETS / f"{name}.toml").read_text(encoding="utf-8"))
