"""The options of `render` and `evaluate`, and of a style file."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from gpstudio.locales import Language
from gpstudio.options.base import Options
from gpstudio.options.commands import (
    FigureFormats,
    Label,
    Names,
    Pairs,
    ReadOptions,
    Rows,
    Sensitivity,
    Threshold,
)
from gpstudio.options.fields import COLUMNS, EXTRAS, OUTPUT, STYLE


class StyleOptions(Options):
    """How a report looks. What is not set comes from the style file, the preset or the study."""

    lang: Annotated[Language | None, OUTPUT] = None
    out: Annotated[Path | None, OUTPUT] = None
    figure_format: Annotated[FigureFormats, OUTPUT] = ()
    dpi: Annotated[int | None, OUTPUT, Field(ge=50, le=1200)] = None

    preset: Annotated[Literal["zh-core", "en-one-column", "en-two-column"] | None, STYLE] = None
    style: Annotated[Path | None, STYLE] = None
    names: Annotated[Path | None, STYLE] = None
    bilingual: Annotated[bool | None, STYLE] = None
    greyscale: Annotated[bool | None, STYLE] = None
    font: Annotated[Names, STYLE] = ()
    font_size: Annotated[float | None, STYLE, Field(ge=5, le=16)] = None
    width: Annotated[float | None, STYLE, Field(ge=50, le=250)] = None  # mm
    page_width: Annotated[float | None, STYLE, Field(ge=100, le=300)] = None
    units: Annotated[Literal["brackets", "slash"] | None, STYLE] = None


class RenderOptions(StyleOptions):
    """The options of `gpstudio render` and `render_study`."""

    clinical: Annotated[bool, EXTRAS] = False
    threshold: Threshold = None
    min_sensitivity: Sensitivity = None
    explain: Annotated[bool, EXTRAS] = False
    explain_class: Annotated[Label, EXTRAS] = None
    explain_rows: Rows = ()
    pairs: Pairs = ()


class EvaluateOptions(StyleOptions, ReadOptions):
    """The options of `gpstudio evaluate` and `evaluate_model`."""

    target: Annotated[str | None, COLUMNS] = None
    positive_class: Annotated[Label, COLUMNS] = None
    group: Annotated[str | None, COLUMNS] = None
    clinical: Annotated[bool, EXTRAS] = False
    threshold: Threshold = None
