"""From the style options, a style file and a table of names to a report's `Style`."""

import re
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_args

import pandas as pd

from gpstudio.api.files import read_data
from gpstudio.errors import GPStudioError
from gpstudio.locales import Language
from gpstudio.options import ReadOptions, StyleOptions
from gpstudio.report.assets import read_asset
from gpstudio.report.fonts import find_new_fonts, installed
from gpstudio.report.names import DisplayNames
from gpstudio.report.style import POINTS, Style
from gpstudio.study.result import Tested
from gpstudio.tables.cells import as_text
from gpstudio.tables.names import COMMAS, matching
from gpstudio.tables.table import kind_of

_MILLIMETRES = 25.4  # to an inch
_HEADERS = {
    "name": ("name", "displayname", "label", "名称", "显示名", "显示名称"),
    "zh": ("namezh", "zh", "chinese", "中文", "中文名", "中文名称"),
    "en": ("nameen", "en", "english", "英文", "英文名", "英文名称"),
    "unit": ("unit", "units", "单位"),
}
_NO_UNIT = ("-", "—", "/", "1")


def take_names(options: dict[str, Any]) -> pd.DataFrame | None:
    """Remove a DataFrame given as `names`: the option itself holds only a path."""
    return options.pop("names") if isinstance(options.get("names"), pd.DataFrame) else None


def resolve(options: StyleOptions) -> StyleOptions:
    """The options given, over those of the style file, over those of the preset."""
    given, presets = _set_in(options), read_asset("presets")
    path: Path | None = given.pop("style", None)
    if path is not None and str(path) in presets and not path.is_file():
        given.setdefault("preset", str(path))
    elif path is not None:
        given = _read_style(path) | given
    families = [part.strip() for name in given.get("font", ()) for part in COMMAS.split(name)]
    preset = presets.get(given.get("preset", ""), {})
    fonts = [*map(_required_font, families), *filter(None, map(installed, preset.get("font", ())))]
    return StyleOptions.parse(preset | given | {"font": fonts})


def _set_in(options: StyleOptions) -> dict[str, Any]:
    values = ((name, getattr(options, name)) for name in StyleOptions.model_fields)
    return {name: value for name, value in values if value not in (None, ())}


def _read_style(path: Path) -> dict[str, Any]:
    try:
        found = _set_in(StyleOptions.parse({}, path))
    except GPStudioError as error:
        if error.message.key.startswith("options.config-"):  # it names the file already
            raise
        raise GPStudioError("render.bad-style", path=str(path), reason=error.message) from None
    found.pop("style", None)
    return found | ({"names": path.parent / found["names"]} if "names" in found else {})


def _required_font(family: str) -> str:
    if installed(family) is None:
        find_new_fonts()
    if (found := installed(family)) is None:
        raise GPStudioError("render.no-font", font=family)
    return found


def style_of(options: StyleOptions, names: pd.DataFrame | None, results: Iterable[Tested]) -> Style:
    """`options` are resolved. `names` stands in for the file that they may name."""
    source = options.names if names is None else names
    shown, units = ({}, {}) if source is None else _read_names(source, _known_names(results))
    return Style(
        options.figure_format,
        options.dpi or Style.dpi,
        options.font,
        options.font_size or POINTS,
        options.width and options.width / _MILLIMETRES,
        options.page_width and options.page_width / _MILLIMETRES,
        bool(options.greyscale),
        bool(options.bilingual),
        DisplayNames(shown, units, options.units == "slash"),
    )


def _known_names(results: Iterable[Tested]) -> dict[str, bool]:
    """Each text that may be renamed, and whether it is a column that the report shows."""
    known: dict[str, bool] = {}
    for result in results:
        others = [*result.source.frame.columns, *result.data.classes]
        others += [c for column in result.model.preprocessor_.columns for c in column.categories]
        for _, values in result.data.frame[list(result.data.features)].items():
            others += values.dropna().unique().tolist() if kind_of(values) == "category" else []
        known = dict.fromkeys(map(str, others), False) | known
        known |= dict.fromkeys([*result.data.features, result.data.target], True)
    return known


def _read_names(
    source: Path | pd.DataFrame, known: Mapping[str, bool]
) -> tuple[dict[Language, dict[str, str]], dict[str, str]]:
    """The display names in each language, and the units."""
    path = "names" if isinstance(source, pd.DataFrame) else str(source)
    table = _as_text(source)
    roles = [_role(header, path) for header in table.columns[1:]]
    if not roles or len(set(roles)) < len(roles):
        raise GPStudioError("render.names-layout", path=path)
    names: dict[Language, dict[str, str]] = {language: {} for language in get_args(Language)}
    units, seen = {}, set()
    for written, *cells in table.itertuples(index=False):
        if not (row := {role: cell for role, cell in zip(roles, cells, strict=True) if cell}):
            continue
        if not (found := matching(known, written)):
            near = get_close_matches(written, known, n=1)
            key = "render.names-unknown-near" if near else "render.names-unknown"
            raise GPStudioError(key, path=path, name=written, nearest=near)
        if (original := found[0]) in seen:
            raise GPStudioError("render.names-twice", path=path, name=written)
        seen.add(original)
        for language, renamed in names.items():
            renamed[original] = row.get(language) or row.get("name") or original
        if "unit" in row:
            units[original] = "" if row["unit"] in _NO_UNIT else row["unit"]
    for renamed in names.values():
        shown = [renamed.get(name, name) for name, is_column in known.items() if is_column]
        for name in (name for name in shown if shown.count(name) > 1):
            raise GPStudioError("render.names-alike", path=path, name=name)
    return names, units


def _as_text(source: Path | pd.DataFrame) -> pd.DataFrame:
    if isinstance(source, Path):
        reading = ReadOptions(
            header_row=1, missing=("none",), fill_down=("none",), summary_rows="keep"
        )
        try:
            written = read_data(source, reading, verbatim=True).written
        except GPStudioError as error:
            raise GPStudioError(
                "render.bad-names", path=str(source), reason=error.message
            ) from None
        assert written is not None
        source = written
    return source.astype(object).map(lambda cell: "" if pd.isna(cell) else as_text(cell).strip())


def _role(header: object, path: str) -> str:
    letters = re.sub(r"[\W_]", "", str(header).lower())
    for role in (role for role, spellings in _HEADERS.items() if letters in spellings):
        return role
    raise GPStudioError("render.names-header", path=path, header=str(header))
