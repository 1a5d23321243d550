import json
import re
from pathlib import Path

import pytest

from gpstudio import GPStudioError
from gpstudio.locales import catalogue
from gpstudio.options import StudyOptions, flag


def test_every_option_is_worded_and_documented():
    words = catalogue("en", "options")
    page = (Path(__file__).parents[1] / "docs" / "options.md").read_text(encoding="utf-8")
    documented = set(re.findall(r"--[a-z-]+", page))
    for stage, names in StudyOptions.stages().items():
        for name in names:
            assert {f"stage.{stage}", f"label.{name}", f"help.{name}"} <= set(words)
            assert flag(name) in documented


def test_arguments_are_plain_and_give_the_same_options_back():
    options = StudyOptions.parse(
        {"target": "y", "missing": -200, "ard": False, "figure_format": "SVG,pdf", "sheet": 2}
    )
    assert (options.missing, options.figure_format) == (("-200",), ("svg", "pdf"))
    assert StudyOptions.parse(json.loads(json.dumps(options.as_arguments()))) == options


def test_keywords_override_the_file_whose_paths_are_its_own(tmp_path):
    config = tmp_path / "study.toml"
    config.write_text('target = "强度"\ncv-folds = 3\nseed = 1\ntest_file = "t.csv"', "utf-8-sig")
    options = StudyOptions.parse({"seed": 2}, config)
    assert (options.target, options.cv_folds, options.seed) == (("强度",), 3, 2)
    assert options.test_file == tmp_path / "t.csv"


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"target": []}, "--target is required"),
        ({"test_size": 20}, "--test-size cannot be “20”: it must be below 1"),
        ({"alpha": "nan"}, "finite"),
        ({"cv_folds": "2.5"}, "whole number"),
        ({"kernel": "gauss"}, "'matern'"),
        ({"kernal": "rbf"}, "Did you mean --kernel"),
        ({"n_components": 2}, "only with --reduction"),
        ({"n_components": 2.5, "reduction": "pca"}, "whole number, or a share"),
        ({"priors": False}, "only with --kernel"),
        ({"time": "t", "group": "g"}, "cannot be used together"),
    ],
)
def test_a_bad_option_is_named(values, words):
    with pytest.raises(GPStudioError, match=words):
        StudyOptions.parse({"target": "y", **values})


def test_settings_may_stand_under_their_stage(tmp_path):
    config = tmp_path / "study.toml"
    config.write_text('target = "y"\n[model]\nkernel = "RBF"\n[validation]\nseed = 3')
    options = StudyOptions.parse({}, config)
    assert (options.kernel, options.seed) == ("rbf", 3)
