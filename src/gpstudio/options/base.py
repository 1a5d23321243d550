"""How options are gathered from keywords and a TOML file, and checked."""

import tomllib
import unicodedata
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    ValidationError,
)

from gpstudio.errors import GPStudioError
from gpstudio.options.errors import option_error
from gpstudio.options.fields import Stage, choices


class Options(BaseModel):
    """Frozen options, whose errors are reported in the user's language."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
        defer_build=True,  # `--help` reads the fields and validates nothing
    )

    @classmethod
    def parse(cls, values: Mapping[str, Any], config: str | Path | None = None) -> Self:
        """Validate `values`, laid over those of a TOML file if there is one."""
        given = _read_config(Path(config), cls.stages()) if config else {}
        given.update(values)
        for name in given.keys() & cls.model_fields.keys():
            given[name] = _as_spelt(given[name], choices(cls.model_fields[name].annotation))
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            raise option_error(error.errors()[0], list(cls.model_fields)) from None

    def changed(self, **values: Any) -> Self:
        return self.parse(dict(self) | values)

    @classmethod
    def stages(cls) -> dict[str, tuple[str, ...]]:
        """The field names of each stage, in the order of a study."""
        names: dict[str, tuple[str, ...]] = {}
        for name, field in cls.model_fields.items():
            stage = next(mark.name for mark in field.metadata if isinstance(mark, Stage))
            names[stage] = (*names.get(stage, ()), name)
        return names


def _as_spelt(value: object, offered: list[str]) -> object:
    """RBF, Matérn and min-max are the choices rbf, matern and minmax."""

    def letters(word: str) -> str:
        return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", word.lower())))

    if not isinstance(value, str) or not letters(value):
        return value
    return next((choice for choice in offered if letters(choice) == letters(value)), value)


def _read_config(path: Path, stages: Collection[str]) -> dict[str, Any]:
    try:
        # Windows editors put a byte-order mark in front of UTF-8.
        entries = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise GPStudioError("options.config-unreadable", path=path, reason=error.strerror) from None
    except ValueError as error:
        raise GPStudioError("options.config-invalid", path=path, reason=str(error)) from None
    for stage in stages:  # the options may stand under headings such as [model]
        if isinstance(entries.get(stage), dict):
            entries |= entries.pop(stage)
    values = {name.replace("-", "_"): value for name, value in entries.items()}
    for name in ("test_file", "candidates", "out"):
        if isinstance(values.get(name), str):
            values[name] = path.parent / values[name]
    return values
