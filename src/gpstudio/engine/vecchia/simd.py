"""Eight numbers that compiled code treats as one, in the processor's vector registers.

Numba vectorises only long innermost loops, and keeps their sums in memory. With this type a loop
is written once, as for one small matrix, and runs on eight of them. LLVM maps it onto whatever
vector width the processor has. The lanes are an array's last axis.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from gpstudio.engine.arrays import Array
from gpstudio.engine.vecchia.code_cache import writable_cache

LANES = 8
Function = TypeVar("Function", bound=Callable[..., Any])

_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_BYTES = 8 * LANES


def compiled(function: Function) -> Function:
    """Compile on the first call, keep the code on disk, and let other threads run meanwhile."""
    with writable_cache() as cache:
        return cast(Function, numba.njit(cache=cache, nogil=True, error_model="numpy")(function))


def inlined(function: Function) -> Function:
    """For a part of a compiled function, which then costs no call."""
    return cast(Function, numba.njit(forceinline=True, error_model="numpy")(function))


def empty(*shape: int) -> Array:
    """An array of shape (*shape, LANES) in which no vector straddles two cache lines."""
    size = math.prod(shape) * LANES
    room = np.empty(size + LANES)
    first = -room.ctypes.data % _BYTES // 8
    return room[first : first + size].reshape(*shape, LANES)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("gpstudio_lanes")


_lanes = _LanesType()
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, arguments[0])
    index = [
        context.cast(builder, value, kind, types.intp)
        for value, kind in zip(cgutils.unpack_tuple(builder, arguments[1]), index_type, strict=True)
    ]
    index.append(context.get_constant(types.intp, 0))
    first = cgutils.get_item_pointer(context, builder, array_type, array, index)
    vector = ir.VectorType(context.get_data_type(array_type.dtype), LANES)
    return builder.bitcast(first, vector.as_pointer())


def _holds_lanes(array: Any, index: Any, dtype: Any = types.float64) -> bool:
    return bool((array.dtype, array.layout, array.ndim) == (dtype, "C", len(index) + 1))


def _load(typing: Any, array: Any, index: Any) -> Any:
    """array[*index, :]"""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=8)

    return (_lanes(array, index), generate) if _holds_lanes(array, index) else None


def _store(typing: Any, array: Any, index: Any, value: Any) -> Any:
    """array[*index, :] = value"""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=8)

    return (types.none(array, index, _lanes), generate) if _holds_lanes(array, index) else None


def _load_rows(typing: Any, rows: Any, index: Any, table: Any, column: Any) -> Any:
    """table[rows[*index, :], column], for 32-bit rows. A negative row stands for the first."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        chosen = builder.load(_address(context, builder, signature, arguments), align=4)
        array = context.make_array(table)(context, builder, arguments[2])
        vector, zero = ir.Constant(_VECTOR, None), ir.IntType(32)(0)
        for lane in map(ir.IntType(32), range(LANES)):
            row = builder.extract_element(chosen, lane)
            row = builder.select(builder.icmp_signed("<", row, zero), zero, row)
            place = [context.cast(builder, row, types.int32, types.intp), arguments[3]]
            entry = builder.load(cgutils.get_item_pointer(context, builder, table, array, place))
            vector = builder.insert_element(vector, entry, lane)
        return vector

    valid = _holds_lanes(rows, index, types.int32) and table.dtype == types.float64
    return (_lanes(rows, index, table, types.intp), generate) if valid else None


def _spread(typing: Any, number: Any) -> Any:
    """The same number in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.Constant(_VECTOR, None)
        for lane in range(LANES):
            vector = builder.insert_element(vector, arguments[0], ir.IntType(32)(lane))
        return vector

    return _lanes(types.float64), generate


def _root(typing: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind, name = ir.FunctionType(_VECTOR, [_VECTOR]), f"llvm.sqrt.v{LANES}f64"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)

    return _lanes(_lanes), generate


def _larger(typing: Any, first: Any, second: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *arguments), *arguments)

    return _lanes(_lanes, _lanes), generate


def _smaller(typing: Any, first: Any, second: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", *arguments), *arguments)

    return _lanes(_lanes, _lanes), generate


def _shifted(typing: Any, before: Any, value: Any) -> Any:
    """Every lane moved up by one, with the last of `before` coming in."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        places = ir.VectorType(ir.IntType(32), LANES)(list(range(LANES - 1, 2 * LANES - 1)))
        return builder.shuffle_vector(*arguments, places)

    return _lanes(_lanes, _lanes), generate


def _below(typing: Any, first: Any, second: Any) -> Any:
    """One bit per lane, set where first < second."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<", *arguments), ir.IntType(LANES))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(_lanes, _lanes), generate


def _lowest_bit(typing: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.true_bit)

    return types.int64(types.int64), generate


load, load_rows, store = map(intrinsic, (_load, _load_rows, _store))
spread, root, shifted = map(intrinsic, (_spread, _root, _shifted))
larger, smaller, below, lowest_bit = map(intrinsic, (_larger, _smaller, _below, _lowest_bit))


def _define(operation: Callable[..., Any], instruction: str) -> None:
    def typed(typing: Any, first: Any, second: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return getattr(builder, instruction)(*arguments, flags=["contract"])

        return _lanes(_lanes, _lanes), generate

    apply = intrinsic(typed)

    def choose(first, second):  # type: ignore[no-untyped-def]  # Numba compares the signatures
        return (lambda first, second: apply(first, second)) if first == second == _lanes else None

    overload(operation)(choose)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
