"""pydantic's validation errors, reworded for the user in either language."""

from collections.abc import Mapping
from difflib import get_close_matches
from textwrap import shorten
from typing import Any

from gpstudio.errors import GPStudioError
from gpstudio.locales import Message, catalogue, message
from gpstudio.options.fields import flag

_SHOWN_VALUE = 60  # characters; a whole DataFrame may have been passed

# What other tools call an option, where that is too unlike ours for a guess by spelling.
_OTHER_NAMES = {
    "random_state": "seed",
    "cv": "cv_folds",
    "n_splits": "cv_folds",
    "loo": "leave_one_out",
    "pca": "reduction",
    "kpca": "reduction",
    "sample_weight": "weight",
}


def option_error(error: Mapping[str, Any], known: list[str]) -> GPStudioError:
    """Reword one of pydantic's errors."""
    context = error.get("ctx", {})
    if isinstance(context.get("error"), GPStudioError):
        own: GPStudioError = context["error"]
        return own
    name = str(error["loc"][0])
    if error["type"] in ("missing", "too_short"):
        return GPStudioError("options.required", option=flag(name))
    if error["type"] == "extra_forbidden":
        return unknown_option(name, known)
    rule = _rule(error["type"], context)
    value = shorten(str(error["input"]), _SHOWN_VALUE, placeholder=" …")
    return GPStudioError("options.invalid", option=flag(name), value=value, rule=rule)


def unknown_option(name: str, known: list[str]) -> GPStudioError:
    usual = [_OTHER_NAMES[name]] if _OTHER_NAMES.get(name) in known else []
    for nearest in usual or get_close_matches(name, known, n=1):
        return GPStudioError("options.unknown-near", option=flag(name), nearest=flag(nearest))
    return GPStudioError("options.unknown", option=flag(name))


def _rule(kind: str, context: Mapping[str, Any]) -> Message:
    if kind == "literal_error":
        return message("options.rule.choice", choices=context["expected"].replace(" or ", ", "))
    if f"rule.{kind}" in catalogue("en", "options"):
        limits = {name: int(limit) if limit % 1 == 0 else limit for name, limit in context.items()}
        return message(f"options.rule.{kind}", **limits)
    family = kind.partition("_")[0]
    return message(f"options.rule.{family if family in ('int', 'float', 'bool') else 'other'}")
