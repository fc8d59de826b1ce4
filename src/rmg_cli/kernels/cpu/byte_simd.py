"""Products of bytes, four to an int32 lane, by the best instruction that the processor has.

Rows are from 0 to 63 and targets from −32 to 31, so every form gives the same whole numbers.
"""

from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils, config

from rmg_cli.kernels.cpu.simd import FEATURES, LANES, Vector, intrinsic, pick, repeat

_CPU = vars(config)["CPU_NAME"] or binding.get_host_cpu_name()
_BYTE, _SHORT, _INT32 = map(ir.IntType, (8, 16, 32))
_SHORTS, _WORDS = ir.VectorType(_SHORT, 2 * LANES), ir.VectorType(_INT32, LANES)

if "+avx512bw" in FEATURES:
    _BITS, _PAIRS, _WIDEN = 512, "x86.avx512.pmaddubs.w.512", "x86.avx512.pmaddw.d.512"
elif "+avx2" in FEATURES:
    _BITS, _PAIRS, _WIDEN = 256, "x86.avx2.pmadd.ub.sw", "x86.avx2.pmadd.wd"
else:
    _BITS, _PAIRS, _WIDEN = 128, "", ""

# An instruction that adds four products straight into 32 bits, and its operands' type
if _CPU.startswith(("apple-m", "neoverse")):  # LLVM's list of features omits it
    _DOT, _DOT_OPERAND = "aarch64.neon.sdot.v4i32.v16i8", _BYTE
elif {512: "+avx512vnni", 256: "+avxvnni"}.get(_BITS) in FEATURES:
    _DOT, _DOT_OPERAND = f"x86.avx512.vpdpbusd.{_BITS}", _INT32
else:
    _DOT, _DOT_OPERAND = "", None

# The calls of `add_byte_products` that a partial sum can hold. Without _DOT it has 16-bit halves.
RUN = 2**16 if _DOT else 8


def _by_register(builder: Any, name: str, result: Any, *operands: tuple[Any, Any]) -> Any:
    """Call an instruction on each register's worth of the (vector, element type) operands."""
    size = _BITS // 32
    kinds = [ir.VectorType(element, _BITS // element.width) for _, element in operands]
    shape = ir.FunctionType(ir.VectorType(result, _BITS // result.width), kinds)
    function = cgutils.get_or_insert_function(builder.module, shape, f"llvm.{name}")

    parts = []
    for first in range(0, LANES, size):
        registers = [
            pick(builder, vector, vector, range(first, first + size)) for vector, _ in operands
        ]
        called = builder.call(function, list(map(builder.bitcast, registers, kinds)))
        parts.append(builder.bitcast(called, ir.VectorType(_INT32, size)))
    while len(parts) > 1:
        size *= 2
        parts = [
            pick(builder, a, b, range(size)) for a, b in zip(parts[::2], parts[1::2], strict=True)
        ]
    return parts[0]


def _signed_halves(builder: Any, vector: Any) -> tuple[Any, Any]:
    half = repeat(builder, vector.type.element(vector.type.element.width // 2), vector.type)
    return builder.ashr(builder.shl(vector, half), half), builder.ashr(vector, half)


@intrinsic
def add_byte_products(_: Any, rows: Any, targets: Any, partial: Any) -> Any:
    """Add each lane's four products to a partial sum, which only `widen` can read."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        x, t, total = arguments
        if _DOT:
            operands = (total, _INT32), (x, _DOT_OPERAND), (t, _DOT_OPERAND)
            return _by_register(builder, _DOT, _INT32, *operands)
        if _PAIRS:
            pairs = _by_register(builder, _PAIRS, _SHORT, (x, _BYTE), (t, _BYTE))
        else:
            halves = (_signed_halves(builder, builder.bitcast(side, _SHORTS)) for side in (x, t))
            pairs = builder.add(*map(builder.mul, *halves))
        total, pairs = (builder.bitcast(part, _SHORTS) for part in (total, pairs))
        return builder.bitcast(builder.add(total, pairs), _WORDS)

    words = Vector(types.int32)
    return words(words, words, words), generate


@intrinsic
def widen(_: Any, partial: Any, shift: Any) -> Any:
    """A partial sum as int32, times 2 to the power `shift`, which is at most 14."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        total, bits = arguments
        if _WIDEN and not _DOT:
            factor = repeat(builder, builder.shl(_INT32(0x10001), bits), _WORDS)
            return _by_register(builder, _WIDEN, _INT32, (total, _SHORT), (factor, _SHORT))
        if not _DOT:
            total = builder.add(*_signed_halves(builder, total))
        return builder.shl(total, repeat(builder, bits, _WORDS))

    words = Vector(types.int32)
    return words(words, types.int32), generate
