import numpy as np
import pandas as pd
import pytest

from gpstudio.errors import GPStudioError
from gpstudio.tables.fidelity import top_level


@pytest.mark.parametrize(
    ("values", "given", "expected"),
    [
        (["LF", "HF", "LF", np.nan], None, "HF"),
        (["Low fidelity", "medium", "High-Fidelity"], None, "High-Fidelity"),
        (["模拟", "实验"], None, "实验"),
        (["低", "高", "中"], None, "高"),
        (["DFT", "Experiment"], None, "Experiment"),
        ([0.25, 1.0, np.nan, 0.5], None, 1.0),
        ([3, 1, 2], "1", 1),
        ([0.5, 1.0], "1", 1.0),
        ([True, False], "false", False),
        (["Site A", "Site B"], "site b", "Site B"),
        (["LF", "HF"], "LF", "LF"),
    ],
)
def test_the_level_that_matters(values, given, expected):
    assert top_level(pd.Series(values), given) == expected


@pytest.mark.parametrize(
    "values",
    [["A", "B"], ["high", "very high"], ["experiment", "high", "low"], [True, False], ["LF", "X"]],
)
def test_an_unclear_level_is_asked_for_with_the_levels_listed(values):
    with pytest.raises(GPStudioError, match="--fidelity-level") as raised:
        top_level(pd.Series(values))
    assert all(str(value) in str(raised.value) for value in values)


def test_a_level_needs_rows():
    with pytest.raises(GPStudioError, match=r"No row has the level “HF”.*LF, MF"):
        top_level(["LF", "MF"], "HF")
    with pytest.raises(GPStudioError, match="blank in every row"):
        top_level([np.nan, None])
