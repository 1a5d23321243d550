"""Where the tiles and the n×n buffer of exact inference live.

Whatever has O(n·d) entries stays in NumPy, and crosses by `put` and `get`. Code that works on
tiles calls `xp` or its device, and so is written once for all of them.
"""

from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any, ClassVar, TypeAlias

import numpy as np
from scipy.sparse import csc_array

from gpstudio.engine import linalg
from gpstudio.engine.arrays import Array, Indices, Matrix, Values, Vector
from gpstudio.errors import GPStudioError

Placed: TypeAlias = Any  # an array on a device, which NumPy's functions must not be given

_TILE_HEIGHT = 96
_ABOVE_DIAGONAL = np.triu(np.ones((_TILE_HEIGHT, _TILE_HEIGHT)), 1)


@dataclass(frozen=True)
class Device:
    """NumPy and LAPACK, with tiles that fit the processor's cache."""

    name: str = "cpu"
    tile_height: int = _TILE_HEIGHT
    tile_entries: int = 2**15
    xp: ClassVar[Any] = np
    lean: ClassVar[bool] = False  # whether to work things out again rather than keep them

    def __reduce__(self) -> tuple[object, ...]:
        return _named_or_cpu, (self.name,)

    def put(self, values: Values) -> Placed:
        return values

    def get(self, placed: Placed) -> Array:
        array: Array = placed
        return array

    def require_room(self, n: int, matrices: int = 1) -> None:
        """Refuse a table that is too long, before any work."""
        linalg.square_buffer(n)

    # See `linalg`. The n×n matrix and the rows to whiten are placed; all else is NumPy's.
    square_buffer = staticmethod(linalg.square_buffer)
    factorize = staticmethod(linalg.factorize)
    log_determinant = staticmethod(linalg.log_determinant)
    solve = staticmethod(linalg.solve)
    whiten = staticmethod(linalg.whiten)
    invert_factor = staticmethod(linalg.invert_factor)
    inverse_diagonal = staticmethod(linalg.inverse_diagonal)
    complete_inverse = staticmethod(linalg.complete_inverse)
    symmetric_times = staticmethod(linalg.symmetric_times)

    # What the array API lacks, or has only in a form that is slow in NumPy.

    def empty(self, shape: tuple[int, ...]) -> Placed:
        return np.empty(shape)

    def zeros(self, shape: tuple[int, ...]) -> Placed:
        return np.zeros(shape)

    def ones(self, shape: tuple[int, ...]) -> Placed:
        return np.ones(shape)

    def thin_product(self, A: Placed, B: Placed) -> Placed:
        """A @ B, where A has few columns."""
        return np.dot(A, B)

    def set_diagonal(self, K: Placed, values: Values) -> None:
        K.flat[:: len(K) + 1] = values

    def keep_above_diagonal(self, tile: Placed) -> None:
        height = len(tile)
        tile[:, :height] *= _ABOVE_DIAGONAL[:height, :height]

    def true_entries(self, mask: Placed) -> tuple[Placed, Placed]:
        """Their rows and their columns."""
        return np.divmod(np.flatnonzero(mask), mask.shape[1])

    def add_pairs(self, sums: Matrix, i: Indices, j: Indices, values: Matrix, by: Vector) -> None:
        """sums[i] += values · by[j], and the reverse, where rows may repeat. All are placed."""
        ends, others = np.column_stack([i, j]).ravel(), np.column_stack([j, i]).ravel()
        starts = np.arange(0, len(ends) + 1, 2)
        by_pair = csc_array((by[others], ends, starts), (len(by), len(i)))
        sums += by_pair @ values  # many times quicker than np.add.at


CPU = Device()


def namespace(array: Placed) -> Any:
    """The `xp` of an array's device."""
    if isinstance(array, np.ndarray):
        return np
    from array_api_compat import array_namespace

    return array_namespace(array)


def device_named(name: str) -> Device:
    """One of `registry.DEVICES`, or a refusal if this machine lacks it."""
    if name == "cpu":
        return CPU
    if not (find_spec("torch") and find_spec("array_api_compat")):
        raise GPStudioError("device.no-torch", name=name)
    from gpstudio.engine.torch_device import torch_device

    return torch_device(name)


def _named_or_cpu(name: str) -> Device:
    """A pickled model holds only NumPy arrays, so it can predict wherever it is opened."""
    try:
        return device_named(name)
    except GPStudioError:
        return CPU
