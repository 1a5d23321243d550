"""A fitted estimator as JSON and an .npz of plain arrays."""

import dataclasses
import io
import json
import zlib
from collections.abc import Mapping
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.gaussian_process.kernels import Kernel

from gpstudio.engine.terms import Opaque
from gpstudio.errors import GPStudioError
from gpstudio.model_file.classes import STORED_CLASSES

_FITTED = ("_models", "n_features_in_", "feature_names_in_", "annotations_")
_STORED_NAMES = {home: name for name, home in STORED_CLASSES.items()}


def encode_estimator(model: Any) -> tuple[bytes, bytes]:
    if not isinstance(model, BaseEstimator) or _home(model) not in _STORED_NAMES:
        raise GPStudioError("model_file.not-ours", name=type(model).__name__)
    if not model.__sklearn_is_fitted__():
        raise GPStudioError("model_file.not-fitted")
    arguments = model.get_params(deep=False)
    # These steer only a later `fit`, and are code or a generator's state rather than data.
    if callable(arguments["optimizer"]):
        del arguments["optimizer"]
    if isinstance(arguments["random_state"], np.random.RandomState):
        del arguments["random_state"]
    encoder = _Encoder()
    description = {
        "estimator": encoder.instance(model, arguments),
        "fitted": {
            name: encoder.value(vars(model)[name]) for name in _FITTED if name in vars(model)
        },
    }
    arrays = io.BytesIO()
    np.savez(arrays, *encoder.arrays, allow_pickle=False)
    return zlib.compress(json.dumps(description).encode()), arrays.getvalue()


def decode_estimator(description: bytes, arrays: bytes) -> Any:
    """Both parts carry checksums, so damage is noticed rather than predicted from."""
    with np.load(io.BytesIO(arrays), allow_pickle=False) as archive:
        stored = dict(archive)

    def revive(node: dict[str, Any]) -> Any:
        match node:
            case {"$array": int(number)}:
                return stored[f"arr_{number}"]
            case {"$objects": list(items)}:
                return np.array(items, dtype=object)
            case {"$tuple": list(items)}:
                return tuple(items)
            case {"$dict": list(pairs)}:
                return dict(pairs)
            case {"$class": str(name), "fields": dict(fields)}:
                return _stored_class(name)(**fields)
        return node

    parts = json.loads(zlib.decompress(description), object_hook=revive)
    model = parts["estimator"]
    vars(model).update(parts["fitted"])
    return model


class _Encoder:
    def __init__(self) -> None:
        self.arrays: list[Any] = []
        self._numbers: dict[int, int] = {}  # by identity, so that a shared array is stored once

    def value(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            return self.value(value.item())
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, np.ndarray):
            return self._array(value)
        if isinstance(value, list):
            return [self.value(item) for item in value]
        if isinstance(value, tuple | range):
            return {"$tuple": self.value(list(value))}
        if isinstance(value, Mapping):
            return {"$dict": [self.value(list(pair)) for pair in value.items()]}
        if isinstance(value, Opaque):
            raise GPStudioError("model_file.custom", name=type(value.kernel).__name__)
        if isinstance(value, Kernel):
            return self.instance(value, value.get_params(deep=False))
        if dataclasses.is_dataclass(value):
            names = [field.name for field in dataclasses.fields(value) if field.init]
            return self.instance(value, {name: getattr(value, name) for name in names})
        if hasattr(value, "__array__"):
            return self._array(np.asarray(value))
        return self.instance(value, {})

    def instance(self, value: object, fields: dict[str, Any]) -> dict[str, Any]:
        if _home(value) not in _STORED_NAMES:
            raise GPStudioError("model_file.custom", name=type(value).__name__)
        encoded = {name: self.value(field) for name, field in fields.items()}
        return {"$class": _STORED_NAMES[_home(value)], "fields": encoded}

    def _array(self, array: Any) -> dict[str, Any]:
        if array.dtype == object:
            return {"$objects": self.value(array.tolist())}
        if id(array) not in self._numbers:
            self._numbers[id(array)] = len(self.arrays)
            self.arrays.append(array)
        return {"$array": self._numbers[id(array)]}


def _home(value: object) -> str:
    return f"{type(value).__module__}.{type(value).__qualname__}"


@cache
def _stored_class(name: str) -> Any:
    module, _, attribute = STORED_CLASSES[name].rpartition(".")
    return getattr(import_module(module), attribute)
