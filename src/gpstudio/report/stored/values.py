"""How each kind of value is written in a stored study.

Text, whole numbers, finite floats, flags and null stand as they are, and a sequence is a list.
Anything else is an object whose "is" names its kind:

    float     "text": "nan", "inf" or "-inf"
    moment    "text": a date and time, in ISO 8601
    mapping   "items": {key: value}
    array     "type" (NumPy's, little-endian), "shape", and "start" within arrays.bin
    labels    an array of other values: "codes" (an array; -1 is blank) into "distinct"
    table     "columns": [[name, pandas' name of its type, array or labels]], and "rows"
    message   "key" and "values" for the catalogues, and "text" in each language
    options   "items": the keywords of `run_study`
    a record  one of `schema.RECORDS`, with its keys
"""

import math
import re
from collections.abc import Mapping
from datetime import date
from typing import Any, get_args

import numpy as np
import pandas as pd

from gpstudio.locales import Language, Message, message
from gpstudio.options import StudyOptions
from gpstudio.report.stored.schema import RECORDS, attributes
from gpstudio.study.findings.context import sentence

_NUMERIC = "biufMm"
_RECORD_OF = {kind: name for name, (kind, _) in RECORDS.items()}


class Writer:
    def __init__(self) -> None:
        self.arrays = bytearray()
        self._starts: dict[bytes, int] = {}  # many columns stand in two tables

    def write(self, value: Any) -> Any:
        if isinstance(value, np.generic) and value.dtype.kind in "biuf":
            value = value.item()
        if isinstance(value, float):
            return (
                float(value) if math.isfinite(value) else {"is": "float", "text": str(float(value))}
            )
        if value is None or isinstance(value, str | int):
            return value
        if isinstance(value, list | tuple) and type(value) not in _RECORD_OF:
            return [*map(self.write, value)]
        if isinstance(value, Mapping):
            return {"is": "mapping", "items": self._items(value)}
        if isinstance(value, date | np.datetime64):
            return {"is": "moment", "text": pd.Timestamp(value).isoformat()}
        if isinstance(value, np.ndarray):
            return self._array(value) if value.dtype.kind in _NUMERIC else self._labels(value)
        if isinstance(value, pd.DataFrame):
            columns = [[name, str(v.dtype), self.write(v.to_numpy())] for name, v in value.items()]
            return {"is": "table", "rows": len(value), "columns": columns}
        if isinstance(value, Message):
            text = {language: value.render(language) for language in get_args(Language)}
            return {
                "is": "message",
                "key": value.key,
                "values": self._items(value.values),
                "text": text,
            }
        if isinstance(value, StudyOptions):
            return {"is": "options", "items": value.as_arguments()}
        for name in (_RECORD_OF[kind] for kind in type(value).__mro__ if kind in _RECORD_OF):
            keys = attributes(name).items()
            return {"is": name, **{key: self.write(getattr(value, field)) for key, field in keys}}
        if hasattr(value, "__dataclass_fields__"):
            raise TypeError(f"{type(value).__name__} is not in the schema of a stored study")
        return str(value)  # a path in a message, or an unusual cell

    def _items(self, values: Mapping[str, Any]) -> dict[str, Any]:
        return {key: self.write(item) for key, item in values.items()}

    def _array(self, values: np.ndarray) -> dict[str, Any]:
        kind = values.dtype.newbyteorder("<")
        content = values.astype(kind).tobytes()
        if content not in self._starts:
            self._starts[content] = len(self.arrays)
            self.arrays += content
        return {
            "is": "array",
            "type": kind.str,
            "shape": values.shape,
            "start": self._starts[content],
        }

    def _labels(self, values: np.ndarray) -> dict[str, Any]:
        codes, distinct = pd.factorize(values)
        return {"is": "labels", "codes": self._array(codes), "distinct": self.write(list(distinct))}


class Reader:
    def __init__(self, arrays: bytes) -> None:
        self._arrays = arrays

    def read(self, value: Any) -> Any:
        if isinstance(value, list):
            return tuple(map(self.read, value))
        if not isinstance(value, dict):
            return value
        match value["is"]:
            case "float":
                return float(value["text"])
            case "moment":
                return pd.Timestamp(value["text"])
            case "mapping":
                return self._items(value["items"])
            case "array":
                return self._array(value)
            case "labels":
                distinct = np.array([*self.read(value["distinct"]), np.nan], dtype=object)
                return distinct[self._array(value["codes"])]
            case "table":
                return self._table(value)
            case "message":
                return self._message(value)
            case "options":
                return known_options(value["items"])
        return self.record(value)

    def record(self, value: dict[str, Any], **beside: Any) -> Any:
        """A key that an earlier version lacks takes its default."""
        keys = attributes(value["is"]).items()
        fields = {field: self.read(value[key]) for key, field in keys if key in value}
        return RECORDS[value["is"]][0](**fields, **beside)

    def _items(self, values: dict[str, Any]) -> dict[str, Any]:
        return {key: self.read(item) for key, item in values.items()}

    def _array(self, value: dict[str, Any]) -> np.ndarray:
        # frombuffer refuses a type that holds Python objects.
        flat = np.frombuffer(self._arrays, value["type"], math.prod(value["shape"]), value["start"])
        return flat.reshape(value["shape"]).copy()

    def _table(self, value: dict[str, Any]) -> pd.DataFrame:
        columns = {}
        for name, kind, cells in value["columns"]:
            values = self.read(cells)
            # "str" is a type only since pandas 3; earlier, it would turn blanks into "nan".
            columns[name] = pd.Series(values, dtype=None if kind == "str" else kind)
        return pd.DataFrame(columns, index=pd.RangeIndex(value["rows"]))

    def _message(self, value: dict[str, Any]) -> Message:
        """Worded by today's catalogue; or as it was, if that no longer has the sentence."""
        key, values = value["key"], self._items(value["values"])
        found = sentence(key, values) if key.startswith("findings.") else Message(key, values)
        try:
            if re.fullmatch(r"\w+\..+", key) and str(found):
                return found
        except (KeyError, ValueError, OSError):
            pass
        return message("render.as-stored", **value["text"])


def known_options(stored: Mapping[str, Any]) -> StudyOptions:
    return StudyOptions.parse({k: v for k, v in stored.items() if k in StudyOptions.model_fields})
