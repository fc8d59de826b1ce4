"""Explicit vectors for Numba, which will not keep a tile of sums in registers by itself.

LLVM splits a vector into as many registers as the processor needs, so this is portable.
"""

import math
import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils, config
from numba.core.codegen import get_host_cpu_features
from numba.extending import lower_builtin, models, register_model, type_callable

_CHOSEN = vars(config)["CPU_FEATURES"]  # by NUMBA_CPU_FEATURES or NUMBA_CPU_NAME
FEATURES = (get_host_cpu_features() if _CHOSEN is None else _CHOSEN).split(",")
# Two registers' worth on AVX-512 and AVX2, four on Arm: six such sums then fit in registers.
LANES = 32 if "+avx512f" in FEATURES else 16  # of float32 or int32
DOUBLE_LANES = 8  # of float64
LINE = 64  # bytes
ALL_DOUBLE_LANES = (1 << DOUBLE_LANES) - 1  # from `lanes_at_most`, when it holds in every lane

_INT32 = ir.IntType(32)
intrinsic: Any = extending.intrinsic  # its annotations do not drop the typing context


def aligned_zeros(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """An array that starts on a cache line, so that no vector in it straddles two."""
    n_bytes = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(n_bytes + LINE, np.uint8)
    return raw[-raw.ctypes.data % LINE :][:n_bytes].view(dtype).reshape(shape)


class Vector(types.Type):
    def __init__(self, dtype: Any, lanes: int | None = None) -> None:
        self.dtype = dtype
        self.lanes = lanes or (DOUBLE_LANES if dtype == types.float64 else LANES)
        super().__init__(name=f"Vector({dtype} x {self.lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def _address(context: Any, builder: Any, signature: Any, arguments: Any, kind: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), kind.as_pointer())


def repeat(builder: Any, value: Any, vector: Any) -> Any:
    first = builder.insert_element(vector(ir.Undefined), value, _INT32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT32, vector.count)(None))


def pick(builder: Any, a: Any, b: Any, lanes: range) -> Any:
    """Some of the lanes of a and b, numbered as if b followed a."""
    return builder.shuffle_vector(a, b, ir.VectorType(_INT32, len(lanes))(list(lanes)))


def _compare(builder: Any, vector: Vector, relation: str, a: Any, b: Any) -> Any:
    compare = builder.icmp_signed if vector.dtype == types.int32 else builder.fcmp_ordered
    return compare(relation, a, b)


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    """The vector that starts `offset` elements into a contiguous array. Bounds are not checked."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = context.get_value_type(signature.return_type)
        return builder.load(_address(context, builder, signature, arguments, vector), align=4)

    return Vector(array.dtype)(array, types.intp), generate


@intrinsic
def load_one(_: Any, array: Any, offset: Any) -> Any:
    """A vector with one element of a contiguous array in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = context.get_value_type(signature.return_type)
        address = _address(context, builder, signature, arguments, vector.element)
        return repeat(builder, builder.load(address), vector)

    return Vector(array.dtype)(array, types.intp), generate


@intrinsic
def store(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments, arguments[2].type)
        builder.store(arguments[2], address, align=4)

    return types.void(array, types.intp, Vector(array.dtype, vector.lanes)), generate


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """A vector with `value` in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return repeat(builder, arguments[0], context.get_value_type(signature.return_type))

    return Vector(value)(value), generate


@intrinsic
def load_line(_: Any, array: Any, row: Any) -> Any:
    """A row of an array whose rows each fill a cache line: 8 of float64, or 16 of float32."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = context.get_value_type(signature.return_type)
        at = arguments[0], builder.mul(arguments[1], arguments[1].type(vector.count))
        return builder.load(_address(context, builder, signature, at, vector), align=4)

    return Vector(array.dtype, 8 * LINE // array.dtype.bitwidth)(array, types.intp), generate


@intrinsic
def splat_like(_: Any, vector: Any, value: Any) -> Any:
    """`splat`, to the type of `vector`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return repeat(builder, arguments[1], arguments[0].type)

    return vector(vector, vector.dtype), generate


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a · b + c"""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = arguments[0].type
        name = f"llvm.fmuladd.v{a.lanes}f{a.dtype.bitwidth}"
        shape = ir.FunctionType(vector, [vector] * 3)
        return builder.call(cgutils.get_or_insert_function(builder.module, shape, name), arguments)

    return a(a, a, a), generate


@intrinsic
def where_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where a < b, and `otherwise` in the rest."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(_compare(builder, a, "<", *arguments[:2]), *arguments[2:])

    return then(a, a, then, then), generate


@intrinsic
def lanes_at_most(_: Any, a: Any, b: Any) -> Any:
    """An integer with one bit set for each lane where a ≤ b."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.bitcast(_compare(builder, a, "<=", *arguments), ir.IntType(a.lanes))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(a, a), generate


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(1))

    return types.int64(types.int64), generate


@intrinsic
def as_integers(_: Any, vector: Any) -> Any:
    """The bits of float32 lanes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], ir.VectorType(_INT32, LANES))

    return Vector(types.int32)(Vector(types.float32)), generate


def _define_reduction(combine: Any) -> Any:
    """A function that folds a vector's lanes into one value, half against half."""

    @intrinsic
    def reduce(_: Any, vector: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            (lanes,) = arguments
            while half := lanes.type.count // 2:
                halves = (pick(builder, lanes, lanes, range(at, at + half)) for at in (0, half))
                lanes = combine(builder, *halves)
            return builder.extract_element(lanes, _INT32(0))

        return vector.dtype(vector), generate

    return reduce


def _define(symbol: Any, on_floats: Any, on_integers: Any) -> None:
    """Give vectors an operation: each form is the name of an instruction, or emits its own."""

    @type_callable(symbol)
    def declare(_: Any) -> Any:
        return lambda a, b: a if isinstance(a, Vector) and a == b else None

    @lower_builtin(symbol, Vector, Vector)
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        form = on_integers if signature.return_type.dtype == types.int32 else on_floats
        return form(builder, *arguments) if callable(form) else getattr(builder, form)(*arguments)


def _choose(comparison: str, relation: str) -> Any:
    return lambda builder, a, b: builder.select(getattr(builder, comparison)(relation, a, b), a, b)


def lesser(a: Any, b: Any) -> Any:
    """The minimum in each lane."""


def greater(a: Any, b: Any) -> Any:
    """The maximum in each lane."""


_define(operator.add, "fadd", "add")
_define(operator.sub, "fsub", "sub")
_define(operator.mul, "fmul", "mul")
_define(operator.truediv, "fdiv", None)
_define(operator.and_, None, "and_")
_define(operator.lshift, None, "shl")
_define(lesser, _choose("fcmp_ordered", "<"), _choose("icmp_signed", "<"))
_define(greater, _choose("fcmp_ordered", ">"), _choose("icmp_signed", ">"))
sum_of_lanes = _define_reduction(ir.IRBuilder.fadd)
least_lane = _define_reduction(_choose("fcmp_ordered", "<"))
greatest_lane = _define_reduction(_choose("fcmp_ordered", ">"))
