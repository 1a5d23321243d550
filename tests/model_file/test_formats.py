"""Models saved by every release still open, whole. The files in formats/ are never regenerated.

Beside each model, a JSON file holds some rows, and what the model said of them when it was saved.
"""

import json
import pickle
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from gpstudio import load_model
from gpstudio.model_file import FORMAT_VERSION

FORMATS = Path(__file__).parent / "formats"


def test_every_format_version_has_saved_models():
    kept = {path.parent.name for path in FORMATS.glob("*/*.pkl")}
    assert kept == {f"v{version + 1}" for version in range(FORMAT_VERSION)}


@pytest.mark.parametrize(
    "path", sorted(FORMATS.glob("*/*.pkl")), ids=lambda path: f"{path.parent.name}-{path.stem}"
)
def test_a_saved_model_says_what_it_said(path):
    said = json.loads(path.with_suffix(".json").read_text(encoding="utf-8"))
    rows = pd.DataFrame(said["rows"])
    for model in (load_model(path), pickle.loads(path.read_bytes())):
        predicted = getattr(model, "predict_proba", model.predict)(rows)
        np.testing.assert_allclose(predicted, said["predicted"], rtol=1e-7, atol=1e-10)
        np.testing.assert_allclose(
            model.predict_interval(rows), said["bounds"], rtol=1e-7, atol=1e-10
        )
        summary = model.summary_
        kernel = summary.kernel
        if path.parent.name == "v1":  # its text left the warp out
            kernel = re.sub(r"Warped\((.*?), powers=\[.*?\]\)", r"\1", kernel)
        assert (kernel, summary.method) == (said["kernel"], said["method"])
        assert len(summary.candidates) == said["candidates"]
        for language in ("en", "zh"):
            assert all(note.render(language) for note in summary.notes)
