import pandas as pd
import pytest

from gpstudio import locales
from gpstudio.locales import message
from gpstudio.tables import table_from_frame
from gpstudio.web.advice import reword
from gpstudio.web.commands import COMMANDS
from gpstudio.web.numbers import resolution, rounded

STRAY = table_from_frame(
    pd.DataFrame({"a. B --exclude": [*range(20), "spilt"]}), strict=False
).problems["a. B --exclude"]


@pytest.mark.parametrize("language", ["zh", "en"])
def test_advice_names_only_the_fields_on_the_screen(language):
    def names(kind, field):
        label = locales.text(language, f"options.label.{field}")
        return label in reword(STRAY, language, COMMANDS[kind])

    assert names("study", "categorical")
    assert names("predictions", "missing")
    assert not names("predictions", "categorical")
    assert "“a. B --exclude”" in reword(STRAY, language, COMMANDS["predictions"])


def test_a_choice_is_named_as_the_field_shows_it():
    advice = message("study.note.task-codes", column="y", count=3)
    assert "【任务类型：回归】" in reword(advice, "zh", COMMANDS["study"])


@pytest.mark.parametrize("kind", COMMANDS)
@pytest.mark.parametrize("language", ["zh", "en"])
def test_no_fields_help_shows_a_flag(kind, language):
    command = COMMANDS[kind]
    for name in command.fields:
        assert "--" not in reword(command.text(language, f"help.{name}"), language, command)


@pytest.mark.parametrize(
    ("values", "width", "shown"),
    [
        ([1992281.37, 2400000.0], 35000.0, ["1992281", "2400000"]),
        ([1000.5012, 1000.5034, 1000.5047], 0.4, ["1000.50120", "1000.50340", "1000.50470"]),
        ([12.3456789, 12.3456789 + 1e-12], 0.4, ["12.346", "12.346"]),
        ([3.14159e-12], 2e-13, ["3.142e-12"]),
        ([0.0], 0.0, ["0.00"]),
    ],
)
def test_predictions_keep_the_digits_that_tell_them_apart(values, width, shown):
    assert [rounded(value, resolution(values, [width])) for value in values] == shown
