"""Finding, in a file of new rows, the related values that a study's model can use."""

from typing import Any

import numpy as np
import pandas as pd

from gpstudio.locales import message
from gpstudio.progress import Reporter
from gpstudio.study.related_columns import exact_values
from gpstudio.study.result import Quantity
from gpstudio.tables import ColumnType, Schema, Table
from gpstudio.tables.cells import as_text
from gpstudio.tables.names import some


def _noted(model: Any) -> list[dict[str, Any]]:
    """The model's related quantities, if their measured values improve its predictions."""
    joint = getattr(getattr(model, "summary_", None), "joint", None)
    if joint is None or not joint.uses_measured:
        return []
    # A model that was fitted in Python has no notes, and its names are taken for columns.
    noted = {each["name"]: each for each in getattr(model, "annotations_", {}).get("related", ())}
    plain = {"level": None, "largest": np.nan}
    return [noted.get(e.name, {"name": e.name, "column": e.name, **plain}) for e in joint.related]


def quantities(model: Any) -> list[Quantity]:
    return [Quantity(each["name"], each["column"], each["level"]) for each in _noted(model)]


def level_schema(model: Any) -> Schema:
    """The fidelity column, if the model's study had one."""
    noted = getattr(model, "annotations_", {})
    if not (fidelity := noted.get("fidelity")):
        return {}
    cheap = (each["level"] for each in noted.get("related", ()) if each["level"] is not None)
    column, labels = fidelity["column"], (fidelity["level"], *cheap)
    fill_down = noted["fill_down"].get(column)
    return {column: ColumnType("category", labels, fill_down=fill_down, required=False)}


def measured_schema(model: Any) -> Schema:
    """The columns that `measured_values` reads. A file need not have any."""
    units = getattr(model, "annotations_", {}).get("units")
    schema = {
        each["column"]: ColumnType(
            "number",
            unit=None if units is None else units.get(each["column"], ""),
            largest=each["largest"],
            fill_down=False,
            required=False,
        )
        for each in _noted(model)
    }
    return {**schema, **level_schema(model)} if schema else {}


def measured_values(model: Any, table: Table, report: Reporter) -> pd.DataFrame:
    """The regressor's `measured` argument, with only the quantities that some row has.

    As in the study, a row of a cheaper level holds that level's result in the target's column,
    and related columns count at the level that matters.
    """
    frame, found = table.frame, {}
    fidelity = getattr(model, "annotations_", {}).get("fidelity") or {"column": None, "level": ""}
    levels = pd.Series(fidelity["level"], frame.index)
    if fidelity["column"] in frame:
        levels = frame[fidelity["column"]].fillna(levels).map(as_text)
    for each in quantities(model):
        at_level = levels == (fidelity["level"] if each.level is None else each.level)
        values = np.where(at_level, exact_values(table, each.column), np.nan)
        found[each.name] = np.where(model._models[0].usable(each.name, values), values, np.nan)
        if (slips := np.isnan(found[each.name]) & ~np.isnan(values)).any():
            rows = some(map(str, table.source_rows[slips]))
            report.remark(message("related.predict.slips", name=each.title, rows=rows))
    return pd.DataFrame(found).dropna(axis="columns", how="all")
