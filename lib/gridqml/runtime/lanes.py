"""The vector type that compiled code computes with.

``Lanes`` is 64 bytes of numbers, 8 in double precision or 16 in single, which the processor adds
or multiplies at once. LLVM splits it where registers are narrower, so it runs on any machine. Lanes
never mix, so a row's result does not depend on the rows beside it.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

DOUBLES, SINGLES = 8, 16

Lanes = Any
"""In compiled code: a vector that takes + − × ÷ with another, or with a number."""

_intrinsic: Any = extending.intrinsic  # whose first argument is numba's, and not the caller's


class _Lanes(types.Type):
    def __init__(self, dtype: types.Float, vectors: int = 1) -> None:
        self.dtype, self.count = dtype, vectors * 512 // dtype.bitwidth
        super().__init__(f"Lanes({self.count} x {dtype})")


def _vector(lanes: _Lanes) -> ir.VectorType:
    number = ir.DoubleType() if lanes.dtype == types.float64 else ir.FloatType()
    return ir.VectorType(number, lanes.count)


@extending.register_model(_Lanes)
class _Model(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _Lanes) -> None:
        super().__init__(manager, lanes, _vector(lanes))


def _widened(context: Any, builder: Any, value: Any, kind: types.Type, lanes: _Lanes) -> Any:
    """A value as a vector: a single number is broadcast to every lane."""
    if kind == lanes:
        return value
    empty, index = _vector(lanes)(ir.Undefined), ir.IntType(32)
    one = builder.insert_element(empty, context.cast(builder, value, kind, lanes.dtype), index(0))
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


@_intrinsic
def load(_context: Any, array: Any, index: Any) -> Any:
    """Vector number ``index`` of a contiguous array. Nothing checks its bounds."""

    def emit(context: Any, builder: Any, *call: Any) -> Any:
        return builder.load(_address(context, builder, *call), align=4)

    return (_Lanes(array.dtype)(array, index), emit) if array.layout == "C" else None


@_intrinsic
def store(_context: Any, array: Any, index: Any, value: Any) -> Any:
    """Write lanes, or a number into every lane, where ``load`` reads."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        lanes = _widened(context, builder, values[2], value, _Lanes(array.dtype))
        builder.store(lanes, _address(context, builder, signature, values), align=4)

    return (types.void(array, index, value), emit) if array.layout == "C" else None


def _holds_singles(array: types.Array) -> bool:
    return array.layout == "C" and array.dtype == types.float32


@_intrinsic(prefer_literal=True)
def zero_singles(_context: Any, vectors: Any) -> Any:
    """Zeros in single precision, as wide as a constant number of vectors."""
    lanes = _Lanes(types.float32, vectors.literal_value)
    return lanes(vectors), lambda *_: _vector(lanes)(None)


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
    full = f"llvm.masked.{name}.v{vector.count}f32.p0"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, full), arguments)


@_intrinsic
def load_from(_context: Any, array: Any, place: Any, lanes: Any) -> Any:
    """A vector as wide as ``lanes``, from any place in a float32 array, padded with zeros."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        source, vector = context.make_array(array)(context, builder, values[0]), _vector(lanes)
        pointer = builder.bitcast(builder.gep(source.data, [values[1]]), vector.as_pointer())
        left, result = builder.sub(source.nitems, values[1]), cgutils.alloca_once(builder, vector)
        with builder.if_else(
            builder.icmp_signed(">=", left, left.type(vector.count)), True
        ) as ways:
            with ways[0]:
                builder.store(builder.load(pointer, align=4), result)
            with ways[1]:
                builder.store(_partial(builder, "load", pointer, left, vector(None)), result)
        return builder.load(result)

    return (lanes(array, types.intp, lanes), emit) if _holds_singles(array) else None


@_intrinsic
def store_from(_context: Any, array: Any, place: Any, value: Any, count: Any) -> Any:
    """Write at most the first ``count`` lanes, from any place in a contiguous array."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        data, (place, lanes, count) = (
            context.make_array(array)(context, builder, values[0]).data,
            values[1:],
        )
        pointer = builder.bitcast(builder.gep(data, [place]), lanes.type.as_pointer())
        with builder.if_else(
            builder.icmp_signed(">=", count, count.type(lanes.type.count))
        ) as ways:
            with ways[0]:
                builder.store(lanes, pointer, align=4)
            with ways[1]:
                _partial(builder, "store", pointer, count, lanes)

    return (
        (types.void(array, types.intp, value, types.intp), emit) if _holds_singles(array) else None
    )


@_intrinsic
def filled(_context: Any, number: Any) -> Any:
    """Lanes that all hold this number, in its precision."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _widened(context, builder, values[0], number, signature.return_type)

    return _Lanes(number)(number), emit
