"""The inputs of a format-1 model, rewritten in the schema of `gpstudio.preprocessing.schema`."""

import math
from typing import Any

Stored = dict[str, Any]

_PROJECTIONS = {"inputs.Projection": "pca", "inputs.KernelProjection": "kpca"}


def convert(old: Stored) -> Stored:
    """From an "inputs.Preprocessor" to what `schema.read` takes."""
    return {
        "named": old["named"],
        "columns": [_column(column) for column in old["columns"]],
        "used": old["used"],
        "scaling": {key: old["encoder"][key] for key in ("origin", "spread", "offset", "fill")},
        "indicators": [],
        "projection": _projection(old["projection"]),
        "domain": None,
        "scope": None,
        "notes": old["notes"],
    }


def convert_settings(old: Stored) -> Stored:
    """From an "inputs.Preprocessing" to what `schema.read_settings` takes."""
    return _fields(old)


def _column(old: Stored) -> Stored:
    figures = {key: old[key] for key in ("low", "high", "mean_above_low", "fill_above_low")}
    return {
        **{key: old[key] for key in ("name", "kind", "categories", "blanks")},
        "mistyped": [],
        "figures": None if math.isnan(old["low"]) else {**figures, "std": old["scale"]},
    }


def _projection(old: Stored | None) -> Stored | None:
    return None if old is None else {"kind": _PROJECTIONS[old["class"]], **_fields(old)}


def _fields(old: Stored) -> Stored:
    return {key: value for key, value in old.items() if key != "class"}
