import json
from pathlib import Path

import pytest

from gpstudio import __version__
from gpstudio.api.repro import warn_of_another_version

EARLY = Path(__file__).parents[1] / "report" / "samples" / "0.1.0-regression-zh"


@pytest.mark.parametrize(("language", "words"), [("en", "version differs"), ("zh", "版本不同")])
def test_the_input_of_an_earlier_folder_names_both_versions(small_study, language, words):
    file = EARLY / "repro_inputs" / "yield.csv"
    target = json.loads((EARLY / "results.json").read_bytes())["target"]
    with pytest.warns(UserWarning, match=rf"{words}.*0\.1\.0.*{__version__}"):
        small_study(file, target, lang=language)


@pytest.mark.parametrize(
    "metadata", [None, "{", "[]", "{}", json.dumps({"versions": {"gpstudio": __version__}})]
)
def test_this_version_or_an_unknown_one_gets_no_warning(tmp_path, recwarn, metadata):
    if metadata is not None:
        (tmp_path / "model_metadata.json").write_text(metadata, encoding="utf-8")
    warn_of_another_version(tmp_path / "repro_inputs" / "data.csv", "en")
    assert not recwarn
