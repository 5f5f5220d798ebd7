"""Compiled loops, and the vector type that they compute with.

``Lanes`` is 64 bytes of numbers, 8 in double precision or 16 in single, which the processor adds
or multiplies at once. LLVM splits it where registers are narrower, so it runs on any machine. Lanes
never mix, so a row's result does not depend on the rows beside it.
"""

import inspect
import math
import operator
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from gridqml.runtime.fingerprint import digest

DOUBLES, SINGLES = 8, 16

Lanes = Any
"""In compiled code: a vector that takes + − × ÷ with another, or with a number."""

helper = numba.njit(error_model="numpy", forceinline=True, no_cpython_wrapper=True)
"""Compiles a function into each kernel that calls it."""


def kernel(function: Callable) -> Callable:
    """Compile a function at its first call, and keep it on disk if any cache folder is writable."""
    # numba notices an edit only to the function's own file, so name its cache after the helpers'.
    used = (each.py_func for each in function.__globals__.values() if extending.is_jitted(each))
    files = sorted({__file__, *map(inspect.getfile, used)})
    function.__qualname__ += f"_{digest(*map(Path, files))[:8]}"
    try:
        return numba.njit(error_model="numpy", cache=True)(function)
    except RuntimeError:
        return numba.njit(error_model="numpy")(function)


class _Lanes(types.Type):
    def __init__(self, dtype: types.Float) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


def _vector(lanes: _Lanes) -> ir.VectorType:
    double = lanes.dtype == types.float64
    return ir.VectorType(*((ir.DoubleType(), DOUBLES) if double else (ir.FloatType(), SINGLES)))


@extending.register_model(_Lanes)
class _Model(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _Lanes) -> None:
        super().__init__(manager, lanes, _vector(lanes))


def _widened(context: Any, builder: Any, value: Any, own: types.Type, lanes: _Lanes) -> Any:
    """Lanes as they are, and a number in every lane."""
    if own == lanes:
        return value
    empty, index = _vector(lanes)(ir.Undefined), ir.IntType(32)
    one = builder.insert_element(empty, context.cast(builder, value, own, lanes.dtype), index(0))
    return builder.shuffle_vector(one, empty, ir.VectorType(index, empty.type.count)(None))


def _define(function: Callable, emit: Callable) -> None:
    """Let a function of two numbers take lanes for either."""

    @extending.type_callable(function)
    def _(_context: Any) -> Callable:
        return lambda a, b: next((each for each in (a, b) if isinstance(each, _Lanes)), None)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        both = zip(values, signature.args, strict=True)
        return emit(builder, *(_widened(context, builder, *x, signature.return_type) for x in both))

    for pair in (_Lanes, _Lanes), (_Lanes, types.Number), (types.Number, _Lanes):
        extending.lower_builtin(function, *pair)(lower)


def _arithmetic(name: str) -> Callable:
    return lambda builder, a, b: getattr(builder, name)(a, b, flags=["contract"])


def larger(a: Lanes, b: Lanes) -> Lanes:
    """In compiled code: the larger in each lane, or ``b`` where either is NaN."""


def above(a: Lanes, b: Lanes) -> Lanes:
    """In compiled code: 1 in the lanes where ``a`` > ``b``, and 0 in the others."""


for _name, _code in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define(getattr(operator, _name), _arithmetic(_code))
    _define(getattr(operator, f"i{_name}"), _arithmetic(_code))
_define(larger, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
_define(above, lambda builder, a, b: builder.uitofp(builder.fcmp_ordered(">", a, b), a.type))


def _llvm_function(name: str) -> Callable:
    def typed(_context: Any, lanes: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            vector = _vector(lanes)
            full = f"llvm.{name}.v{vector.count}f{lanes.dtype.bitwidth}"
            kind = ir.FunctionType(vector, [vector])
            return builder.call(cgutils.get_or_insert_function(builder.module, kind, full), values)

        return lanes(lanes), emit

    return extending.intrinsic(typed)


absolute, nearest, root = map(_llvm_function, ("fabs", "rint", "sqrt"))


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array, index = signature.args[:2]
    data = context.make_array(array)(context, builder, values[0]).data
    vectors = builder.bitcast(data, _vector(_Lanes(array.dtype)).as_pointer())
    return builder.gep(vectors, [context.cast(builder, values[1], index, types.intp)], True)


@extending.intrinsic
def load(_context: Any, array: Any, index: Any) -> Any:
    """The vector of this number in a contiguous array. Nothing checks its bounds."""

    def emit(context: Any, builder: Any, *call: Any) -> Any:
        return builder.load(_address(context, builder, *call), align=4)

    return (_Lanes(array.dtype)(array, index), emit) if array.layout == "C" else None


@extending.intrinsic
def store(_context: Any, array: Any, index: Any, value: Any) -> Any:
    """Write lanes, or a number into every lane, where ``load`` reads."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        lanes = _widened(context, builder, values[2], value, _Lanes(array.dtype))
        builder.store(lanes, _address(context, builder, signature, values), align=4)

    return (types.void(array, index, value), emit) if array.layout == "C" else None


def _partial(builder: Any, name: str, pointer: Any, count: Any, value: Any) -> Any:
    """LLVM's masked load or store of the first ``count`` lanes."""
    vector, word = value.type, ir.IntType(32)
    places = ir.VectorType(word, vector.count)
    counts = builder.insert_element(places(None), builder.trunc(count, word), word(0))
    counts = builder.shuffle_vector(counts, counts, places(None))
    mask = builder.icmp_signed("<", places(list(range(vector.count))), counts)
    loads = name == "load"
    arguments = [pointer, word(4), mask, value] if loads else [value, pointer, word(4), mask]
    kind = ir.FunctionType(vector if loads else ir.VoidType(), [each.type for each in arguments])
    full = f"llvm.masked.{name}.v{vector.count}f{512 // vector.count}.p0"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, full), arguments)


@extending.intrinsic
def load_from(_context: Any, array: Any, place: Any) -> Any:
    """Lanes from any place in a contiguous array, with zeros past its end."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        own, vector = context.make_array(array)(context, builder, values[0]), _vector(lanes)
        pointer = builder.bitcast(builder.gep(own.data, [values[1]]), vector.as_pointer())
        left, result = builder.sub(own.nitems, values[1]), cgutils.alloca_once(builder, vector)
        with builder.if_else(builder.icmp_signed(">=", left, left.type(vector.count)), True) as ways:
            with ways[0]:
                builder.store(builder.load(pointer, align=4), result)
            with ways[1]:
                builder.store(_partial(builder, "load", pointer, left, vector(None)), result)
        return builder.load(result)

    lanes = _Lanes(array.dtype)
    return (lanes(array, types.intp), emit) if array.layout == "C" else None


@extending.intrinsic
def store_from(_context: Any, array: Any, place: Any, value: Any, count: Any) -> Any:
    """Write at most the first ``count`` lanes, from any place in a contiguous array."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        data, (place, lanes, count) = context.make_array(array)(context, builder, values[0]).data, values[1:]
        pointer = builder.bitcast(builder.gep(data, [place]), lanes.type.as_pointer())
        with builder.if_else(builder.icmp_signed(">=", count, count.type(lanes.type.count))) as ways:
            with ways[0]:
                builder.store(lanes, pointer, align=4)
            with ways[1]:
                _partial(builder, "store", pointer, count, lanes)

    return (types.void(array, types.intp, value, types.intp), emit) if array.layout == "C" else None


@extending.intrinsic
def filled(_context: Any, number: Any) -> Any:
    """Lanes that all hold this number, in its precision."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _widened(context, builder, values[0], number, signature.return_type)

    return _Lanes(number)(number), emit


@numba.njit(no_cpython_wrapper=True)
def vectors(count: int) -> np.ndarray:
    """Zeros (count, ``DOUBLES``), with each vector on one cache line."""
    padded = np.zeros((count + 1) * DOUBLES)
    first = -np.int64(padded.ctypes.data) % 64 // 8
    return padded[first : first + count * DOUBLES].reshape(count, DOUBLES)


@helper
def rows_to_lanes(rows: np.ndarray, first: int, into: np.ndarray) -> None:
    """Put each of the rows from ``first`` on into a lane. Past the last row, lanes hold zeros."""
    for lane in range(into.shape[1]):
        for column in range(rows.shape[1]):
            into[column, lane] = rows[first + lane, column] if first + lane < len(rows) else 0


@helper
def lanes_to_rows(lanes: np.ndarray, first: int, rows: np.ndarray) -> None:
    """The reverse of ``rows_to_lanes``."""
    for lane in range(min(lanes.shape[1], len(rows) - first)):
        for column in range(rows.shape[1]):
            rows[first + lane, column] = lanes[column, lane]


_COS, _SIN = (
    tuple((-1) ** k * math.pi**n / math.factorial(n) for k, n in enumerate(range(odd, 22, 2)))[::-1]
    for odd in (0, 1)
)


@helper
def cos_sin(angle: Lanes) -> tuple[Lanes, Lanes]:
    """Both, to the rounding of the angle itself, from Taylor series at half the angle."""
    turns = angle * (0.5 / math.pi)
    turns -= nearest(turns)
    cos, sin, square = filled(_COS[0]), filled(_SIN[0]), turns * turns
    for k in range(1, len(_COS)):
        cos, sin = cos * square + _COS[k], sin * square + _SIN[k]
    sin *= turns
    return 1 - 2 * sin * sin, 2 * sin * cos
