"""The only caller of LAPACK.

A symmetric matrix lives in the upper triangle of a C-ordered square buffer, which LAPACK sees as
a Fortran-ordered lower triangle; the other triangle is never read. Calls go through SciPy's
Cython interface since, unlike its Python wrappers, that works in place on a block of a matrix and
lets other threads run meanwhile.
"""

import ctypes
import math
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import cache

import numpy as np
import psutil
from scipy.linalg import cython_blas, cython_lapack

from gpstudio.engine.arrays import Array, Matrix, Vector
from gpstudio.engine.threads import all_blas_threads
from gpstudio.errors import GPStudioError

_THREADED_FLOPS = 1e8  # below this, waking a second thread costs more than it saves
_THREADED_SOLVE_FLOPS = 5e6  # separate right-hand sides are shared out at less cost
_INVERSE_LEAF = 48
_Address = ctypes.c_void_p
# SciPy can be built with 32- or 64-bit LAPACK integers. On a little-endian machine both read the
# same size from a 64-bit one, and `info` is zero in both or in neither.
_Integer = ctypes.c_int64 if sys.byteorder == "little" else ctypes.c_int


def square_buffer(n: int) -> Matrix:
    """Room for one n×n matrix, or a refusal if the machine cannot hold it."""
    needed = 8 * n * n
    if needed > 2**28 and needed > (available := psutil.virtual_memory().available):
        raise GPStudioError("model.memory", rows=n, needed=needed / 1e9, free=available / 1e9)
    return np.empty((n, n))


def factorize(K: Matrix) -> bool:
    """Overwrite K with its Cholesky factor. False if it is not positive definite."""
    n, info = len(K), _Integer()
    with _threads_for(n**3 / 3):
        _call("dpotrf", b"L", n, _start(K), n, ctypes.byref(info))
    return info.value == 0 and math.isfinite(K.trace())


def log_determinant(factor: Matrix) -> float:
    return 2 * float(np.log(factor.diagonal()).sum())


def lower_triangle(factor: Matrix) -> Matrix:
    """L, with K = L Lᵀ, as an ordinary matrix."""
    return np.triu(factor).T


def solve(factor: Matrix, b: Array) -> Array:
    """K⁻¹b, for b of shape (n,) or (n, k)."""
    n, x = len(factor), np.array(b, dtype=float, order="F")
    assert len(x) == n
    if x.ndim == 1:
        L, X = _start(factor), _start(x)
        for transpose in (b"N", b"T"):
            _call("dtrsv", b"L", transpose, b"N", n, L, n, X, 1)
    else:
        info = ctypes.byref(_Integer())
        _call("dpotrs", b"L", n, x.shape[1], _start(factor), n, _start(x), n, info)
    return x


def solve_transposed(factor: Matrix, b: Array) -> Array:
    """L⁻ᵀb, for b of shape (n,) or (n, k)."""
    n, x = len(factor), np.array(b, dtype=float, order="F")
    _call("dtrsm", b"L", b"L", b"T", b"N", n, x.size // n, 1.0, _start(factor), n, _start(x), n)
    return x


def whiten(factor: Matrix, rows: Matrix, inverted: bool = False) -> Matrix:
    """Overwrite each row k of a C-ordered (m, n) matrix with L⁻¹k. If `inverted`, L⁻¹ is given."""
    m, n = rows.shape
    assert n == len(factor)
    L, B = _start(factor), _start(rows)
    if m == 1:
        _call("dtrmv" if inverted else "dtrsv", b"L", b"N", b"N", n, L, n, B, 1)
    else:
        with _threads_for(m * n * n, _THREADED_SOLVE_FLOPS):
            _call("dtrmm" if inverted else "dtrsm", b"L", b"L", b"N", b"N", n, m, 1.0, L, n, B, n)
    return rows


def invert_factor(factor: Matrix) -> None:
    """Overwrite L with L⁻¹.

    Halving puts nearly all the work in `trmm`, and is 2-3 times as fast as OpenBLAS's `trtri`.
    """
    n, origin = len(factor), factor.ctypes.data
    info = ctypes.byref(_Integer())

    def block(row: int, column: int) -> _Address:
        return _Address(origin + 8 * (row + column * n))

    def invert(first: int, size: int) -> None:
        top = block(first, first)
        if size <= _INVERSE_LEAF:
            _call("dtrtri", b"L", b"N", size, top, n, info)
            return
        half = (size + 8) // 16 * 8
        rest, middle = size - half, first + half
        invert(first, half)
        invert(middle, rest)
        bottom, corner = block(middle, middle), block(middle, first)
        with _threads_for(4 * rest * half * size):
            _call("dtrmm", b"R", b"L", b"N", b"N", rest, half, 1.0, top, n, corner, n)
            _call("dtrmm", b"L", b"L", b"N", b"N", rest, half, -1.0, bottom, n, corner, n)

    invert(0, n)


def inverse_diagonal(inverse_factor: Matrix) -> Vector:
    """diag(K⁻¹) from L⁻¹, without the cost of the whole inverse."""
    n = len(inverse_factor)
    diagonal = np.empty(n)
    for first in range(0, n, 128):
        rows = slice(first, first + 128)
        square, beyond = np.triu(inverse_factor[rows, rows]), inverse_factor[rows, rows.stop :]
        diagonal[rows] = np.vecdot(square, square) + np.vecdot(beyond, beyond)
    return diagonal


def complete_inverse(inverse_factor: Matrix) -> None:
    """Overwrite L⁻¹ with K⁻¹."""
    n = len(inverse_factor)
    with _threads_for(n**3 / 3):
        _call("dlauum", b"L", n, _start(inverse_factor), n, ctypes.byref(_Integer()))


def symmetric_times(S: Matrix, B: Matrix) -> Matrix:
    """S @ B, for B of shape (n, k)."""
    B = np.asfortranarray(B, dtype=float)
    (n, k), product = B.shape, np.empty_like(B)
    with _threads_for(2 * n * n * k):
        _call("dsymm", b"L", b"L", n, k, 1.0, _start(S), n, _start(B), n, 0.0, _start(product), n)
    return product


def _threads_for(flops: float, least: float = _THREADED_FLOPS) -> AbstractContextManager[None]:
    return all_blas_threads() if flops > least else nullcontext()


def _start(array: Array) -> _Address:
    assert array.dtype == np.float64
    assert array.flags.forc
    return _Address(array.ctypes.data)


def _call(name: str, *arguments: object) -> None:
    """Fortran takes every argument by reference."""
    _routine(name)(
        *[
            ctypes.byref(_Integer(argument))
            if type(argument) is int
            else ctypes.byref(ctypes.c_double(argument))
            if type(argument) is float
            else argument
            for argument in arguments
        ]
    )


@cache
def _routine(name: str) -> Callable[..., None]:
    capsule = (cython_blas.__pyx_capi__ | cython_lapack.__pyx_capi__)[name]
    signature_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)
    address_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    signature = signature_of(("PyCapsule_GetName", ctypes.pythonapi))(capsule)
    address = address_of(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, signature)
    return ctypes.CFUNCTYPE(None)(address)
