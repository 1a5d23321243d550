import pytest

from gpstudio.options import StudyOptions
from gpstudio.study.columns import choose_columns
from gpstudio.study.dataset import prepare
from gpstudio.study.run import plan_study
from gpstudio.tables import table_from_frame


@pytest.fixture(scope="session")
def planned():
    """A study up to its first fit."""

    def planned(frame, **values):
        options, table = StudyOptions.parse({"target": "y", **values}), table_from_frame(frame)
        return plan_study(prepare(table, None, choose_columns(table, options), options))

    return planned
