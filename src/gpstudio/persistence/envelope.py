"""A document as compressed JSON, and an .npz of its arrays. Both parts carry checksums."""

import hashlib
import io
import json
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from gpstudio.errors import GPStudioError
from gpstudio.locales import Message

Stored = dict[str, Any]  # its leaves are JSON values, arrays and messages

_INLINE = 24  # so few numbers take less room in the JSON


def pack(document: Stored) -> tuple[bytes, bytes]:
    arrays: dict[object, tuple[str, Any]] = {}  # by content, so that each is stored once

    def plain(value: Any, path: str) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, list):
            return [plain(item, f"{path}.{k}") for k, item in enumerate(value)]
        if isinstance(value, tuple | range):
            return {"$tuple": plain(list(value), path)}
        if isinstance(value, Message):
            return {"$message": value.key, "values": plain(value.values, path)}
        if isinstance(value, Mapping):
            if all(isinstance(key, str) and key.isidentifier() for key in value):
                return {key: plain(item, f"{path}.{key}") for key, item in value.items()}
            return {"$dict": plain([list(pair) for pair in value.items()], path)}
        if not hasattr(value, "__array__"):
            raise GPStudioError("model_file.custom", name=type(value).__name__)
        if (array := np.asarray(value)).dtype == object:
            return {"$objects": plain(array.tolist(), path)}
        if array.size <= _INLINE and array.dtype.kind in "bif":
            return {
                "$numbers": array.ravel().tolist(),
                "type": array.dtype.name,
                "shape": array.shape,
            }
        content = array.dtype.str, array.shape, hashlib.sha256(array.tobytes()).digest()
        return {"$array": arrays.setdefault(content, (path, array))[0]}

    text, archive = json.dumps(plain(document, "model")), io.BytesIO()
    np.savez(archive, allow_pickle=False, **dict(arrays.values()))
    return zlib.compress(text.encode()), archive.getvalue()


def unpack(description: bytes, arrays: bytes) -> Stored:
    with np.load(io.BytesIO(arrays), allow_pickle=False) as archive:
        stored = dict(archive)

    def revive(node: Stored) -> Any:
        match node:
            case {"$array": name}:  # format 1 numbers them
                return stored[name if isinstance(name, str) else f"arr_{name}"]
            case {"$numbers": list(items)}:
                return np.array(items, node["type"]).reshape(node["shape"])
            case {"$objects": list(items)}:
                return np.array(items, dtype=object)
            case {"$tuple": list(items)}:
                return tuple(items)
            case {"$dict": list(pairs)}:
                return dict(pairs)
            case {"$message": str(key), "values": values}:
                return Message(key, values)
        return node

    document: Stored = json.loads(zlib.decompress(description), object_hook=revive)
    return document
