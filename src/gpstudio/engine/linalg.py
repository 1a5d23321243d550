"""The only caller of LAPACK.

A symmetric matrix lives in the upper triangle of a C-ordered square buffer, which LAPACK sees as
a Fortran-ordered lower triangle; the other triangle is never read. Calls go through SciPy's
Cython interface since, unlike its Python wrappers, that works in place on a block of a matrix and
lets other threads run meanwhile. Large matrices are halved, which puts nearly all the work in
products that threads can share.
"""

import ctypes
import math
import sys
from collections.abc import Callable
from functools import cache, lru_cache

import numpy as np
import psutil
from scipy.linalg import cython_blas, cython_lapack

from gpstudio.engine.arrays import Array, Matrix, Vector
from gpstudio.engine.threads import parallel_map
from gpstudio.errors import GPStudioError

_PIECE_FLOPS = 1e7  # a smaller piece is not worth waking a thread for
_PIECE_WIDTHS = 128, 512  # narrow pieces are slower, and wide ones leave threads idle
_WHOLE_ROWS = 700  # up to here, halving a factorisation or a product gains nothing
_INVERSE_LEAF = 112
_LARGE_BLOCK = 31 * 2**20
_NUMBERS = int, float
_Address = ctypes.c_void_p
# SciPy can be built with 32- or 64-bit LAPACK integers. On a little-endian machine both read the
# same size from a 64-bit one, and `info` is zero in both or in neither.
_Integer = ctypes.c_int64 if sys.byteorder == "little" else ctypes.c_int


@cache
def keep_freed_memory() -> None:
    """Once glibc has freed a block this large, it keeps a tile's memory for the next one instead
    of handing it back to the system, which would cost up to a third of the time in page faults."""
    np.empty(_LARGE_BLOCK, np.uint8)


def square_buffer(n: int) -> Matrix:
    """Room for one n×n matrix, or a refusal if the machine cannot hold it."""
    keep_freed_memory()
    needed = 8 * n * n
    if needed > 2**28 and needed > (available := psutil.virtual_memory().available):
        raise GPStudioError("model.memory", rows=n, needed=needed / 1e9, free=available / 1e9)
    return np.empty((n, n))


def factorize(K: Matrix) -> bool:
    """Overwrite K with its Cholesky factor. False if it is not positive definite."""
    return _factorize(K.T) and math.isfinite(K.trace())


def _factorize(A: Matrix) -> bool:
    if len(A) <= _WHOLE_ROWS:
        info = _Integer()
        _call("dpotrf", b"L", len(A), A, ctypes.byref(info))
        return info.value == 0
    top, corner, bottom = _halves(A)
    if not _factorize(top):
        return False
    _triangular("dtrsm", b"R", b"T", 1.0, top, corner)
    _add_square(bottom, -1.0, corner, b"N")
    return _factorize(bottom)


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
        for transpose in (b"N", b"T"):
            _call("dtrsv", b"L", transpose, b"N", n, factor.T, x)
    else:
        _call("dpotrs", b"L", n, x.shape[1], factor.T, x, ctypes.byref(_Integer()))
    return x


def solve_transposed(factor: Matrix, b: Array) -> Array:
    """L⁻ᵀb, for b of shape (n,) or (n, k)."""
    x = np.array(b.reshape(len(factor), -1), dtype=float, order="F")
    _triangular("dtrsm", b"L", b"T", 1.0, factor.T, x)
    return x.reshape(b.shape)


def whiten(factor: Matrix, rows: Matrix, inverted: bool = False) -> Matrix:
    """Overwrite each row k of a C-ordered (m, n) matrix with L⁻¹k. If `inverted`, L⁻¹ is given."""
    m, n = rows.shape
    assert n == len(factor)
    if m == 1:
        _call("dtrmv" if inverted else "dtrsv", b"L", b"N", b"N", n, factor.T, rows[0])
    else:
        _triangular("dtrmm" if inverted else "dtrsm", b"L", b"N", 1.0, factor.T, rows.T)
    return rows


def invert_factor(factor: Matrix) -> None:
    """Overwrite L with L⁻¹. Even on one thread, halving is 2-3 times as fast as OpenBLAS's own."""
    if len(factor) <= _INVERSE_LEAF:
        _call("dtrtri", b"L", b"N", len(factor), factor.T, ctypes.byref(_Integer()))
        return
    top, corner, bottom = _halves(factor.T)
    if len(factor) > _WHOLE_ROWS:
        parallel_map(invert_factor, (top.T, bottom.T))
    else:
        invert_factor(top.T)
        invert_factor(bottom.T)
    _triangular("dtrmm", b"R", b"N", 1.0, top, corner)
    _triangular("dtrmm", b"L", b"N", -1.0, bottom, corner)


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
    if len(inverse_factor) <= _WHOLE_ROWS:
        _call("dlauum", b"L", len(inverse_factor), inverse_factor.T, ctypes.byref(_Integer()))
        return
    top, corner, bottom = _halves(inverse_factor.T)
    complete_inverse(top.T)
    _add_square(top, 1.0, corner, b"T")
    _triangular("dtrmm", b"L", b"T", 1.0, bottom, corner)
    complete_inverse(bottom.T)


def symmetric_times(S: Matrix, B: Matrix) -> Matrix:
    """S @ B, for B of shape (n, k)."""
    B = np.asfortranarray(B, dtype=float)
    product = np.empty_like(B)
    _call("dsymm", b"L", b"L", *B.shape, 1.0, S.T, B, 0.0, product)
    return product


def _halves(A: Matrix) -> tuple[Matrix, Matrix, Matrix]:
    """The three blocks of a lower triangle."""
    half = (len(A) + 8) // 16 * 8
    return A[:half, :half], A[half:, :half], A[half:, half:]


def _triangular(name: str, side: bytes, turn: bytes, scale: float, L: Matrix, B: Matrix) -> None:
    """Multiply or divide B by L, from the left or the right."""

    def apply(piece: slice) -> None:
        part = B[:, piece] if side == b"L" else B[piece]
        _call(name, side, b"L", turn, b"N", *part.shape, scale, L, part)

    _in_pieces(apply, B.shape[side == b"L"], B.size * len(L))


def _add_square(S: Matrix, scale: float, B: Matrix, turn: bytes) -> None:
    """Add a multiple of B Bᵀ, or of Bᵀ B if it is turned, to the lower triangle of S."""
    turned = turn == b"T"
    depth, other = B.shape[not turned], b"N" if turned else b"T"

    def add(piece: slice) -> None:
        below = slice(piece.stop, None)
        own, rest = (B[:, part] if turned else B[part] for part in (piece, below))
        square, strip = S[piece, piece], S[below, piece]
        _call("dsyrk", b"L", turn, len(square), depth, scale, own, 1.0, square)
        _call("dgemm", turn, other, *strip.shape, depth, scale, rest, own, 1.0, strip)

    _in_pieces(add, len(S), S.size * depth)


def _in_pieces(work: Callable[[slice], None], size: int, flops: float) -> None:
    narrow, wide = _PIECE_WIDTHS
    count = int(min(flops / _PIECE_FLOPS, size / narrow, max(4, size / wide)))
    if count < 2:
        work(slice(0, size))
    else:
        width = -(-size // (count // 2 * 16)) * 8  # an even number of pieces, in whole vectors
        parallel_map(work, (slice(first, first + width) for first in range(0, size, width)))


def _call(name: str, *arguments: object) -> None:
    """Fortran takes every argument by reference, and an array's stride after the array."""
    passed: list[object] = []
    for argument in arguments:
        if isinstance(argument, np.ndarray):
            rows, strides = len(argument), argument.strides
            assert argument.dtype == np.float64
            assert strides[0] == 8 or rows < 2 or not argument.size
            stride = max(strides[1] // 8, rows, 1) if argument.ndim == 2 else 1
            passed += _Address(argument.ctypes.data), _reference(stride)
        else:
            passed.append(_reference(argument) if isinstance(argument, _NUMBERS) else argument)
    _routine(name)(*passed)


@lru_cache(maxsize=1024, typed=True)
def _reference(number: float) -> object:
    return ctypes.byref(_Integer(number) if isinstance(number, int) else ctypes.c_double(number))


@cache
def _routine(name: str) -> Callable[..., None]:
    capsule = (cython_blas.__pyx_capi__ | cython_lapack.__pyx_capi__)[name]
    signature_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)
    address_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    signature = signature_of(("PyCapsule_GetName", ctypes.pythonapi))(capsule)
    address = address_of(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, signature)
    return ctypes.CFUNCTYPE(None)(address)
