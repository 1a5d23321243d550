import runpy
from pathlib import Path

import pandas as pd

from gpstudio import read_table

EXAMPLES = Path(__file__).parents[1] / "examples"


def test_the_examples_are_what_their_script_writes(tmp_path):
    runpy.run_path(str(EXAMPLES / "make_examples.py"))["main"](tmp_path)
    written = sorted(tmp_path.iterdir())
    assert len(written) == 4
    for path in written:
        pd.testing.assert_frame_equal(
            read_table(EXAMPLES / path.name).frame, read_table(path).frame
        )


def test_the_tables_of_related_data_are_what_their_script_writes(tmp_path):
    runpy.run_path(str(EXAMPLES / "make_related_examples.py"))["main"](tmp_path)
    for name in ("simulated_alloys.csv", "simulated_drag.csv"):
        pd.testing.assert_frame_equal(pd.read_csv(EXAMPLES / name), pd.read_csv(tmp_path / name))
