"""The saved model: a pickle that holds one call to `restore`, with plain bytes.

So `pickle.load` and `joblib.load` open it, no library's internals are stored, and `load_model`
can refuse any other pickle without running it.
"""

import os
import pickle
from pathlib import Path
from typing import Any

from gpstudio.atomic_write import atomic_file
from gpstudio.errors import GPStudioError
from gpstudio.persistence import envelope, format1, schema

FORMAT_VERSION = 2


def save_model(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator, whole or not at all. The file contains the training rows.

    Parameters
    ----------
    model : GaussianProcessRegressor or GaussianProcessClassifier
    path : str or path-like
    """
    content = pickle.dumps(_Call(FORMAT_VERSION, *envelope.pack(schema.write(model))), protocol=4)
    with atomic_file(Path(path)) as draft:
        draft.write_bytes(content)


def load_model(path: str | os.PathLike[str]) -> Any:
    """Open a model that `save_model` wrote. Nothing in the file is run, and nothing is refitted.

    Parameters
    ----------
    path : str or path-like

    Returns
    -------
    GaussianProcessRegressor or GaussianProcessClassifier
    """
    try:
        with Path(path).open("rb") as file:
            stored = _OnlyRestore(file).load()
        return restore(*stored.arguments)
    except FileNotFoundError as error:
        raise GPStudioError("model_file.missing", path=str(path)) from error
    except (PermissionError, IsADirectoryError) as error:
        raise GPStudioError("model_file.unreadable", path=str(path)) from error
    except GPStudioError:
        raise
    except Exception as error:  # damaged bytes can make the unpickler raise nearly anything
        raise GPStudioError("model_file.not-a-model", path=str(path)) from error


def restore(version: int, description: bytes, arrays: bytes) -> Any:
    """Every saved model names this function, so its import path must never change."""
    if version > FORMAT_VERSION:
        raise GPStudioError("model_file.newer", version=version, known=FORMAT_VERSION)
    document = envelope.unpack(description, arrays)
    return schema.read(format1.convert(document) if version == 1 else document)


class _Call:
    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __reduce__(self) -> tuple[Any, ...]:
        return restore, self.arguments


class _OnlyRestore(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) != (__name__, restore.__name__):
            raise pickle.UnpicklingError(f"{module}.{name} is not part of a saved model")
        return lambda *arguments: _Call(*arguments)
