"""Every option, once: the flags, the TOML file, the parameter sheets and the repro script.

A field `name` is worded by the catalogue keys "options.label.<name>" and "options.help.<name>",
and its stage by "options.stage.<stage>".
"""

from gpstudio.options.base import Options
from gpstudio.options.commands import (
    LAYOUT_FIELDS,
    InspectOptions,
    Names,
    PredictOptions,
    ReadOptions,
    StudyOptions,
    TaskName,
)
from gpstudio.options.errors import unknown_option
from gpstudio.options.fields import (
    COLUMNS,
    MODEL,
    OUTPUT,
    Stage,
    catalogue_key,
    choices,
    flag,
    is_list,
    is_switch,
)
from gpstudio.options.reports import EvaluateOptions, RenderOptions, StyleOptions

__all__ = [
    "COLUMNS",
    "LAYOUT_FIELDS",
    "MODEL",
    "OUTPUT",
    "EvaluateOptions",
    "InspectOptions",
    "Names",
    "Options",
    "PredictOptions",
    "ReadOptions",
    "RenderOptions",
    "Stage",
    "StudyOptions",
    "StyleOptions",
    "TaskName",
    "catalogue_key",
    "choices",
    "flag",
    "is_list",
    "is_switch",
    "unknown_option",
]
