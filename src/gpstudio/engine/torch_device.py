"""PyTorch tensors in float64, on a GPU or on the CPU.

torch's own routines copy their matrix. These work in place on strips of it, with nearly all the
work in matrix products. As in `linalg`, the upper triangle holds K, then U = Lᵀ, its inverse and
K⁻¹. From the factor on, the square blocks along the diagonal are whole matrices.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import psutil
import torch
from array_api_compat import torch as array_api

from gpstudio.engine.arrays import Array, Matrix, Values, Vector
from gpstudio.engine.devices import Device, Placed
from gpstudio.errors import GPStudioError

_WORKING_TILES = 32  # room beside the buffers: a kernel's values and derivatives, and a strip


def torch_device(name: str) -> "TorchDevice":
    if name == "torch:cpu":
        return TorchDevice(name, tile_height=128, tile_entries=2**16, strip=256)
    if not torch.cuda.is_available():
        raise GPStudioError("device.no-gpu", version=str(torch.__version__))
    return TorchDevice(name, tile_height=1024, tile_entries=2**23, strip=2048)


@dataclass(frozen=True)
class TorchDevice(Device):
    strip: int = 256  # rows that are factorised or inverted at a time
    xp: ClassVar[Any] = array_api
    lean: ClassVar[bool] = True

    @property
    def _place(self) -> str:
        return self.name.removeprefix("torch:")

    def put(self, values: Values) -> Placed:
        if isinstance(values, torch.Tensor):
            return values
        # The copy makes CPU tensors behave as a GPU's do, and takes any strides.
        return torch.asarray(np.array(values, order="C"), device=self._place)

    def get(self, placed: Placed) -> Array:
        array: Array = placed.to("cpu", copy=True).numpy()
        return array

    def require_room(self, n: int, matrices: int = 1) -> None:
        needed = 8 * (matrices * n * n + _WORKING_TILES * min(self.tile_entries, n * n))
        if needed > (free := self._free_bytes()):
            sizes = {"needed": needed / 1e9, "free": free / 1e9}
            raise GPStudioError("device.memory", name=self.name, rows=n, **sizes)

    def _free_bytes(self) -> int:
        if self._place == "cpu":
            return int(psutil.virtual_memory().available)
        cached = torch.cuda.memory_reserved() - torch.cuda.memory_allocated()
        return int(torch.cuda.mem_get_info()[0] + cached)

    def square_buffer(self, n: int) -> Placed:
        if n > self.strip:  # asking the driver takes longer than a small factorisation
            self.require_room(n)
        return self.empty((n, n))

    def _strips(self, n: int) -> Iterator[tuple[int, slice, int]]:
        for start in range(0, n, self.strip):
            end = min(start + self.strip, n)
            yield start, slice(start, end), end

    def factorize(self, K: Placed) -> bool:
        for start, k, end in self._strips(len(K)):
            K[k, start:].addmm_(K[:start, k].T, K[:start, start:], alpha=-1)
            L, failed = torch.linalg.cholesky_ex(K[k, k].triu().T)
            if failed:
                return False
            K[k, k] = L.T
            K[k, end:] = torch.linalg.solve_triangular(L, K[k, end:], upper=False)
        return math.isfinite(K.diagonal().sum())

    def log_determinant(self, factor: Placed) -> float:
        return 2 * float(factor.diagonal().log().sum())

    def solve(self, factor: Placed, b: Array) -> Array:
        x = self.whiten(factor, self.put(b.reshape(len(b), -1).T.astype(float))).T
        for _, k, end in reversed(list(self._strips(len(factor)))):
            rest = x[k] - factor[k, end:] @ x[end:]
            x[k] = torch.linalg.solve_triangular(factor[k, k], rest, upper=True)
        return self.get(x).reshape(b.shape)

    def whiten(self, factor: Placed, rows: Placed, inverted: bool = False) -> Placed:
        assert not inverted  # a lean device keeps no second matrix
        for start, k, _ in self._strips(len(factor)):
            rest = rows[:, k] - rows[:, :start] @ factor[:start, k]
            rows[:, k] = torch.linalg.solve_triangular(factor[k, k], rest, upper=True, left=False)
        return rows

    def invert_factor(self, factor: Placed) -> None:
        for start, k, end in self._strips(len(factor)):
            identity = self.ones((end - start,)).diag()
            corner = torch.linalg.solve_triangular(factor[k, k], identity, upper=True)
            factor[k, k] = corner
            for top, i, _ in self._strips(start):  # each needs only the strips from itself down
                factor[i, k] = factor[i, top:start] @ factor[top:start, k] @ -corner

    def inverse_diagonal(self, inverse_factor: Placed) -> Vector:
        strips = self._strips(len(inverse_factor))
        norms = [torch.linalg.vector_norm(inverse_factor[k, s:], dim=1) for s, k, _ in strips]
        return self.get(torch.cat(norms) ** 2)

    def complete_inverse(self, inverse_factor: Placed) -> None:
        V = inverse_factor
        for start, k, end in self._strips(len(V)):
            V[:end, k] = V[:end, start:] @ V[k, start:].T

    def symmetric_times(self, S: Placed, B: Matrix) -> Matrix:
        placed, product = self.put(B), self.zeros(B.shape)
        for start, k, end in self._strips(len(S)):
            product[k] += S[k, start:] @ placed[start:]
            product[end:] += S[k, end:].T @ placed[k]
        return self.get(product)

    def empty(self, shape: tuple[int, ...]) -> Placed:
        return torch.empty(shape, dtype=torch.float64, device=self._place)

    def zeros(self, shape: tuple[int, ...]) -> Placed:
        return self.empty(shape).fill_(0.0)

    def ones(self, shape: tuple[int, ...]) -> Placed:
        return self.empty(shape).fill_(1.0)

    def thin_product(self, A: Placed, B: Placed) -> Placed:
        return A @ B

    def set_diagonal(self, K: Placed, values: Values) -> None:
        K.diagonal().copy_(self.put(values))

    def keep_above_diagonal(self, tile: Placed) -> None:
        tile.triu_(1)

    def true_entries(self, mask: Placed) -> tuple[Placed, Placed]:
        rows, columns = mask.nonzero(as_tuple=True)
        return rows, columns

    def add_pairs(self, sums: Placed, i: Placed, j: Placed, values: Placed, by: Placed) -> None:
        for ends, others in ((i, j), (j, i)):  # index_add_ sums in no fixed order on a GPU
            sums.index_put_((ends,), values * by[others, None], accumulate=True)
