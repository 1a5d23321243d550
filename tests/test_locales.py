import pickle
from pathlib import Path
from string import Formatter

import pytest

from gpstudio import locales
from gpstudio.errors import GPStudioError

AREAS = sorted({path.stem for path in Path(locales.__file__).parent.glob("*/*.toml")})


def slots(template):
    return {name for _, name, _, _ in Formatter().parse(template) if name}


@pytest.mark.parametrize("area", AREAS)
def test_both_languages_have_the_same_keys_and_slots(area):
    english, chinese = locales.catalogue("en", area), locales.catalogue("zh", area)
    assert {key: slots(entry) for key, entry in english.items()} == {
        key: slots(entry) for key, entry in chinese.items()
    }


def test_an_error_survives_pickling_and_speaks_both_languages():
    error = pickle.loads(pickle.dumps(GPStudioError("model.too-few-rows", rows=1, needed=3)))
    assert "at least 3" in str(error)
    assert "至少需要 3" in error.message.render("zh")
