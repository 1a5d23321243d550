"""Telling whoever runs a repro script that another version wrote it.

A script of 0.1.0 checks no version and only calls `run_study`, so the check belongs to that call.
"""

import json
import os
import warnings
from pathlib import Path

from gpstudio import __version__
from gpstudio.locales import Language, text


def warn_of_another_version(data: object, language: Language) -> None:
    """Warn if `data` is the input that a result folder keeps, and its version is not this one."""
    if not isinstance(data, str | os.PathLike) or Path(data).parent.name != "repro_inputs":
        return
    try:
        metadata = json.loads((Path(data).parents[1] / "model_metadata.json").read_bytes())
        then = metadata["versions"]["gpstudio"]
    except (OSError, ValueError, LookupError, TypeError):  # the study can be run without it
        return
    if then != __version__:
        said = text(language, "repro.another-version", then=then, now=__version__)
        warnings.warn(said, stacklevel=3)
