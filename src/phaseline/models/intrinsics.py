"""Processor operations that Numba has no name for. LLVM lowers each for the machine at hand."""

from __future__ import annotations

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 16
"""The 32-bit words in a cache line."""

_I32, _I64 = ir.IntType(32), ir.IntType(64)
_LINE = ir.VectorType(_I32, LANES)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Of `array[index]`, where these are the first two arguments."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.gep(array.data, [arguments[1]])


def _broadcast(builder: Any, word: Any) -> Any:
    first = builder.insert_element(ir.Constant(_LINE, None), word, _I32(0))
    return builder.shuffle_vector(first, first, ir.Constant(_LINE, None))


@intrinsic
def lanes_equal(_: Any, words: Any, start: Any, value: Any, bits: Any) -> Any:
    """A mask with bit i set where `words[start + i]` equals `value` in the given `bits`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        line = builder.load(builder.bitcast(address, _LINE.as_pointer()), align=4)
        difference = builder.xor(line, _broadcast(builder, arguments[2]))
        masked = builder.and_(difference, _broadcast(builder, arguments[3]))
        equal = builder.icmp_unsigned("==", masked, ir.Constant(_LINE, None))
        return builder.zext(builder.bitcast(equal, ir.IntType(LANES)), _I64)

    return types.int64(words, types.int64, types.uint32, types.uint32), emit


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start to load `array[index]` into the cache."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _I32, _I32, _I32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for_reading, into_every_level, as_data = _I32(0), _I32(3), _I32(1)
        pointer = builder.bitcast(address, cgutils.voidptr_t)
        builder.call(function, [pointer, for_reading, into_every_level, as_data])
        return context.get_dummy_value()

    return types.none(array, types.int64), emit


@intrinsic
def lowest_bit(_: Any, mask: Any) -> Any:
    """The position of the lowest set bit. `mask` must not be zero."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.true_bit)

    return types.int64(types.int64), emit


@intrinsic
def multiply_high(_: Any, first: Any, second: Any) -> Any:
    """The upper half of the 128-bit product."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        wide = ir.IntType(128)
        product = builder.mul(*(builder.zext(factor, wide) for factor in arguments))
        return builder.trunc(builder.lshr(product, wide(64)), _I64)

    return types.int64(types.uint64, types.uint64), emit


@intrinsic(prefer_literal=True)
def scratch(_: Any, length: Any) -> Any:
    """A constant number of uninitialised integers on the stack, or in registers if they fit."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        block = cgutils.alloca_once(builder, ir.ArrayType(_I64, length.literal_value))
        return builder.bitcast(block, _I64.as_pointer())

    return types.CPointer(types.int64)(length), emit
